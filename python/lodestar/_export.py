"""Models of other frameworks as bytes that the binary reads. A framework is imported only if it made the model."""

import copy
import io
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Floats, Numbers, Shape, Table, column_names, floats
from ._errors import ExportError

_CHECKED_ROWS = 32  # of a table that is given as the example


class Export(NamedTuple):
    """A model in the forms to try, and what its framework makes of some inputs."""

    forms: Iterator[bytes]
    inputs: Floats  # a row for each sample, with its tensors joined
    outputs: Floats  # likewise
    precision: float  # the relative rounding error of the framework's element type
    input_shapes: tuple[Shape, ...] | None = None  # None to take the export's
    output_shapes: tuple[Shape, ...] | None = None
    columns: list[str] | None = None
    classes: list[Any] | None = None


_locks: dict[int, threading.Lock] = {}


def _exporting() -> threading.Lock:
    """Return the lock on torch.export, which has global state. A forked process gets one that nobody holds."""
    return _locks.setdefault(os.getpid(), threading.Lock())


def _attempt(what: str, step: Callable[[], Any]) -> Any:
    try:
        return step()
    except Exception as error:
        summary = str(error).strip().split("\n")[0]
        raise ExportError(f"{what}: {type(error).__name__}: {summary}") from error


def _copy_of(module: Any) -> Any:
    """Return a module's own copy, on the CPU and in inference mode."""
    import torch

    # deepcopy refuses a tensor that was computed from parameters, as weight_norm leaves one.
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    return copy.deepcopy(module, computed).cpu().eval()


def _row(tensors: list[Any]) -> Floats:
    return np.concatenate([floats(tensor, "each tensor").ravel() for tensor in tensors])[None]


def _tensors_in(value: Any) -> list[Any]:
    """Return the tensors of a module's result, in the order that export gives them."""
    from torch.utils import _pytree

    return list(_pytree.tree_leaves(value))


def from_torch(source: Any, example: Numbers) -> Export:
    """Export an nn.Module, or take an ExportedProgram. Only a copy of a module is ever run."""
    import torch

    is_program = isinstance(source, torch.export.ExportedProgram)
    if example is None and is_program and source.example_inputs:
        example = tuple(source.example_inputs[0])
    if example is None:
        raise ExportError("a module is exported by running it; give example=, one input in the shape that it takes")
    module = source.module() if is_program else _attempt("the module cannot be copied", lambda: _copy_of(source))
    weights = [t for t in (*module.parameters(), *module.buffers()) if t.is_floating_point()]

    def tensor(value: Numbers) -> Any:
        if isinstance(value, torch.Tensor):
            return value.detach().cpu().clone(memory_format=torch.contiguous_format)
        dtype = weights[0].dtype if weights else torch.get_default_dtype()
        return torch.tensor(floats(value, "the example"), dtype=dtype)

    args = tuple(map(tensor, example if isinstance(example, tuple) else (example,)))

    def on_example(step: Callable[[tuple[Any, ...]], Any]) -> Any:
        with _exporting(), torch.random.fork_rng(devices=[]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about an export that the user never sees, and that is checked
            return step(tuple(arg.clone() for arg in args))  # forward may change them in place

    def saved(program: Any) -> bytes:
        data = io.BytesIO()
        torch.export.save(program, data)
        return data.getvalue()

    def forms() -> Iterator[bytes]:
        failed = "torch.export cannot export the module"
        program = (
            source if is_program else _attempt(failed, lambda: on_example(lambda a: torch.export.export(module, a)))
        )
        yield _attempt(failed, lambda: saved(program))
        yield _attempt(failed, lambda: on_example(lambda _: saved(program.run_decompositions())))

    with torch.no_grad():
        outputs = _tensors_in(_attempt("the module fails on the example", lambda: on_example(lambda a: module(*a))))
    return Export(
        forms(),
        _row(list(args)),
        _row(outputs),
        max((torch.finfo(t.dtype).eps for t in (*outputs, *args) if t.is_floating_point()), default=0.0),
        tuple(tuple(arg.shape) for arg in args),
        tuple(tuple(output.shape) for output in outputs),
        column_names(example),
    )


def from_sklearn(estimator: Any, example: Numbers) -> Export:
    """Export a fitted estimator or pipeline. A classifier's outputs are its probabilities, or else its scores."""
    try:
        import skl2onnx
    except ImportError:
        raise ExportError("scikit-learn's models are exported by skl2onnx; install that") from None
    from sklearn.base import is_classifier

    if example is None:
        raise ExportError("an export is checked by running it; give example=, one or more rows of the data")
    fitted_names = getattr(estimator, "feature_names_in_", None)
    table = Table.of(example, "the example")
    columns = table.columns if fitted_names is None else [str(name) for name in fitted_names]
    rows = np.atleast_2d(table.arranged(columns))[:_CHECKED_ROWS].astype(np.float32).astype(np.float64)
    samples: Any = rows
    if fitted_names is not None:
        import pandas

        samples = pandas.DataFrame(rows, columns=columns)
    methods = ["predict_proba", "decision_function"] if is_classifier(estimator) else ["predict", "transform"]
    method = next((name for name in methods if hasattr(estimator, name)), methods[0])
    outputs = _attempt("the model fails on the example", lambda: getattr(estimator, method)(samples))

    def convert() -> Any:
        try:
            return skl2onnx.to_onnx(estimator, rows[:1].astype(np.float32))
        except (RuntimeError, ValueError):
            if fitted_names is None:
                raise
        # A step picks its columns by name, so each must be a tensor of its own.
        return skl2onnx.to_onnx(estimator, samples[:1].astype(np.float32))

    def forms() -> Iterator[bytes]:
        yield _attempt("skl2onnx cannot export the model", convert).SerializeToString()

    return Export(
        forms(),
        rows,
        floats(outputs, "the model's output").reshape(len(rows), -1),
        float(np.finfo(np.float32).eps),
        ((1, rows.shape[1]),),
        columns=columns,
        classes=estimator.classes_.tolist() if is_classifier(estimator) else None,
    )
