"""scikit-learn's estimators, through skl2onnx with its default options."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from export import Array, Export, Maker
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import LinearSVC


def scores(model: Any, x: Any) -> Array:
    method = next(m for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m))
    return np.ravel(getattr(model, method)(x))


def pipeline(load: Any, *steps: Any, radius: float = 0.01) -> Maker:
    def make(path: Path) -> Export:
        x, y = load(return_X_y=True)
        x = x.astype(np.float32)
        model = (make_pipeline(*steps) if len(steps) > 1 else steps[0]).fit(x, y)
        file = path.with_suffix(".onnx")
        inputs = [("X", FloatTensorType([None, x.shape[1]]))]
        file.write_bytes(convert_sklearn(model, initial_types=inputs).SerializeToString())
        return Export(file, [x[70:71]], lambda inputs: scores(model, inputs[0]), radius)

    return make


def named_iris(return_X_y: bool) -> tuple[Array, Array]:
    iris = load_iris()
    return iris.data, iris.target_names[iris.target]


def columns(last: Any, colours: Sequence[Any]) -> Maker:
    """Return a pipeline on a data frame, which is exported with one input for each column."""

    def make(path: Path) -> Export:
        random = np.random.default_rng(0)
        frame = pd.DataFrame({
            "age": random.normal(40, 10, 200).astype(np.float32),
            "income": random.normal(3, 1, 200).astype(np.float32),
            "children": random.integers(0, 4, 200),
            "colour": random.choice(colours, 200),
        })
        y = (frame.age / 10 - frame.income + frame.children + (frame.colour == colours[1]) > 3).astype(int)
        transformer = ColumnTransformer([
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["age", "income"]),
            ("categories", OneHotEncoder(handle_unknown="ignore"), ["children", "colour"]),
        ])
        model = make_pipeline(transformer, last).fit(frame, y)
        file = path.with_suffix(".onnx")
        file.write_bytes(to_onnx(model, frame[:1]).SerializeToString())
        example = [frame[[name]].to_numpy()[:1] for name in frame.columns]
        named = isinstance(colours[0], str)
        if named:  # Lodestar takes a text as its position among the encoder's categories
            example[-1] = np.array([[sorted(colours).index(example[-1].item())]])

        def run(inputs: Sequence[Array]) -> Array:
            row = {name: x.ravel() for name, x in zip(frame.columns, inputs, strict=True)}
            if named:
                row["colour"] = np.array(sorted(colours))[row["colour"]]
            return scores(model, pd.DataFrame(row))

        return Export(file, example, run, 0.1)

    return make


def mlp() -> Any:
    return MLPClassifier((16,), max_iter=100, random_state=0)


MODELS: dict[str, Maker] = {
    "sklearn_logistic": pipeline(load_iris, Normalizer(), StandardScaler(), LogisticRegression()),
    "sklearn_binary_logistic": pipeline(load_breast_cancer, RobustScaler(), SelectKBest(k=8), LogisticRegression()),
    "sklearn_mlp_named_classes": pipeline(named_iris, SimpleImputer(), StandardScaler(), mlp()),
    "sklearn_binary_mlp": pipeline(load_breast_cancer, MinMaxScaler(), PCA(5), mlp(), radius=0.001),
    "sklearn_svm": pipeline(load_iris, LinearSVC()),
    "sklearn_ridge": pipeline(load_diabetes, Normalizer("l1"), Ridge(), radius=0.001),
    "sklearn_mlp_regressor": pipeline(load_iris, Normalizer("max"), MLPRegressor(random_state=0)),
    "sklearn_columns": columns(mlp(), [10, 20, 30]),
    "sklearn_text_columns": columns(LogisticRegression(), ["red", "green", "blue"]),
}
