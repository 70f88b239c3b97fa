"""Keras models on the PyTorch back end, through model.export(format="onnx")."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from export import Export, Maker


def sequential(shape: tuple[int, ...], stack: Callable[[Any], list[Any]]) -> Maker:
    def make(path: Path) -> Export:
        os.environ["KERAS_BACKEND"] = "torch"
        import keras

        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input(shape), *stack(keras.layers)])
        example = np.random.default_rng(0).normal(size=(1, *shape)).astype(np.float32)
        model(example)
        file = path.with_suffix(".onnx")
        model.export(file, format="onnx", verbose=False)
        return Export(file, [example], lambda inputs: np.ravel(model(inputs[0]).detach().numpy()))

    return make


MODELS: dict[str, Maker] = {
    "keras_binary_mlp": sequential((6,), lambda k: [k.Dense(16, "swish"), k.Dropout(0.2), k.Dense(1, "sigmoid")]),
    "keras_cnn": sequential((6, 6, 1), lambda k: [
        k.Rescaling(0.5), k.Conv2D(4, 3, padding="same", activation="relu"), k.BatchNormalization(), k.MaxPooling2D(),
        k.Flatten(), k.Dense(3, "softmax"),
    ]),
    "keras_lstm": sequential((4, 3), lambda k: [k.LSTM(6), k.Dense(2)]),
    "keras_gru": sequential((4, 3), lambda k: [k.GRU(6), k.Dense(2)]),
}
