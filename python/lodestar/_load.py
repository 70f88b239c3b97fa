"""From what a user has to a Model."""

import math
import os
import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _export
from ._arrays import Layout, Numbers, Shape, column_names, floats
from ._errors import ExportError, InputError
from ._export import Export
from ._loaded import Loaded, Path, absolute, call
from ._model import Model
from ._question import Subject
from ._wire import Message

_NEAR_ZERO = 16  # roundings of 1 that an output may be off by, however small it is


def load(
    source: Any,
    example: Numbers = None,
    *,
    outputs: Sequence[str] | str | None = None,
    columns: Sequence[str] | None = None,
    classes: Sequence[Any] | None = None,
    features: Path | Literal[False] | None = None,
    layers: str | None = None,
    checkpoint_key: str | None = None,
    physical: bool = False,
    ignore_limits: bool = False,
) -> Model:
    """Load a model, which is left as it was.

    Args:
        source: An nn.Module or ExportedProgram, a fitted scikit-learn estimator or pipeline, an onnx.ModelProto,
            or the path or the bytes of any model file that Lodestar reads.
        example: An input, or a tuple of them for several tensors. A framework's model is exported with it, and the
            export must give the same output for it. For a file, it sets the sizes that the file leaves open.
        outputs: The tensors of a file or a ModelProto that y stands for, by name. They may be inner ones.
        columns: Names for the inputs of a model of a table. A DataFrame as the example gives them too.
        classes: The label of each output of a classifier.
        features: A features file, whose ranges and kinds then bound every region; or False to drop the model's own.
        layers, checkpoint_key: The architecture of a PyTorch state dict, and which of a checkpoint's models to take.
        physical: Apply the normalisation in the header of a .nnet file.
        ignore_limits: Allow regions beyond the limits that the model records for its inputs.
    """
    export = None
    if _is(source, "torch.nn", "Module") or _is(source, "torch.export", "ExportedProgram"):
        export = _export.from_torch(source, example)
    elif _is(source, "sklearn.base", "BaseEstimator"):
        export = _export.from_sklearn(source, example)
    if export is not None and outputs is not None:
        raise InputError("outputs= is for a file or a ModelProto; index y instead, or wrap the model in another")
    if export is not None:
        columns = export.columns if columns is None else columns
        classes = export.classes if classes is None else classes
    classes = None if classes is None else np.asarray(classes).tolist()
    args: Message = {
        "columns": None if columns is None else [str(name) for name in columns],
        "classes": None if classes is None else [str(name) for name in classes],
        "features": call("features", {"path": absolute(features)})["features"] if features else None,
        "ignore_features": features is False,
        "outputs": [outputs] if isinstance(outputs, str) else outputs,
        "layers": layers,
        "checkpoint_key": checkpoint_key,
        "physical": physical,
        "ignore_limits": ignore_limits,
    }
    if export is None:
        loaded = Loaded({**args, **_file(source), "shapes": _shapes(example)})
        x, y = _layout(loaded, "inputs"), _layout(loaded, "outputs")
    else:
        loaded = _first_readable(export, {**args, "name": type(source).__name__})
        _compare(loaded, export)
        x = _layout(loaded, "inputs", export.input_shapes)
        y = _layout(loaded, "outputs", export.output_shapes)
    names = loaded.facts["names"]
    table = names.get("features", {})
    known = args["columns"] or [row["name"] for row in table.get("inputs", [])] or names.get("columns")
    classes = classes or [row["name"] for row in table.get("outputs", [])] or names.get("classes")
    return Model(Subject(loaded, _named(x, known or column_names(example)), y), classes)


def _is(source: object, module: str, name: str) -> bool:
    """Tell whether source is of a framework's class, without importing the framework."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _file(source: Any) -> Message:
    if isinstance(source, str | os.PathLike):
        return {"name": os.path.basename(source), "path": absolute(source)}
    if isinstance(source, bytes | bytearray | memoryview):
        return {"name": "model", "data": bytes(source)}
    if _is(source, "onnx", "ModelProto"):
        return {"name": source.graph.name or "model", "data": source.SerializeToString()}
    raise TypeError(
        f"cannot load a {type(source).__name__}; give an nn.Module, a scikit-learn estimator, an onnx.ModelProto "
        "or a path, or export it to ONNX first"
    )


def _shapes(example: Numbers) -> list[Shape]:
    if example is None:
        return []
    if hasattr(example, "keys"):  # any rows of a table stand for one
        return []
    return [floats(part, "the example").shape for part in (example if isinstance(example, tuple) else (example,))]


def _first_readable(export: Export, args: Message) -> Loaded:
    """Load the first form of an export that can be read. If none can, the error tells of each."""
    refusals: list[str] = []
    try:
        for data in export.forms:
            try:
                return Loaded({**args, "data": data})
            except InputError as refusal:
                refusals.append(str(refusal))
    except ExportError as failure:
        if not refusals:
            raise
        refusals.append(str(failure))
    raise InputError("\nIts decomposition has been tried already, and fails too: ".join(dict.fromkeys(refusals)))


def _compare(loaded: Loaded, export: Export) -> None:
    """Refuse an export that does not give what its framework gave, to within half of the digits."""
    name, expected = loaded.args["name"], export.outputs
    sizes = _layout(loaded, "inputs").size, _layout(loaded, "outputs").size
    if sizes != (export.inputs.shape[1], expected.shape[1]):
        raise ExportError(
            f"{name} maps {export.inputs.shape[1]} numbers to {expected.shape[1]}, "
            f"but its export maps {sizes[0]} to {sizes[1]}; export it yourself, and load the file"
        )
    if not np.isfinite(expected).all():
        raise ExportError(
            f"{name} gives NaN or infinity for the example, so its export cannot be checked; give another"
        )
    found = call("run", {"model": loaded, "inputs": export.inputs})["outputs"].reshape(expected.shape)
    tolerance = math.sqrt(export.precision) * np.abs(expected).max() + _NEAR_ZERO * export.precision
    wrong = np.argwhere(~(np.abs(found - expected) <= tolerance))
    if len(wrong):
        row, k = wrong[0]
        raise ExportError(
            f"{name} and its export differ on the example: output {k} is {expected[row, k]:.7g} in the one and "
            f"{found[row, k]:.7g} in the other. A proof would be about another function. "
            "Look for randomness, or for state that changes between calls"
        )


def _layout(loaded: Loaded, side: str, shapes: tuple[Shape, ...] | None = None) -> Layout:
    tensors = loaded.facts[side]
    types = {tensor["type"] for tensor in tensors}
    dtype = types.pop() if len(types) == 1 else "float64"
    return Layout(shapes or tuple(tuple(tensor["shape"]) for tensor in tensors), dtype)


def _named(inputs: Layout, columns: list[str] | None) -> Layout:
    """Return the inputs as one row of a table, if they have names."""
    if columns is None:
        return inputs
    if len(set(columns)) != len(columns) or len(columns) != inputs.size:
        raise InputError(f"the model has {inputs.size} inputs, so it needs as many different columns, not {columns}")
    is_row = len(inputs.shapes) == 1 and inputs.shapes[0][-1:] == (inputs.size,)
    return Layout(inputs.shapes if is_row else ((1, inputs.size),), inputs.dtype, tuple(columns))
