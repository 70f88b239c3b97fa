"""Users' arrays, tensors and tables as NumPy arrays in a model's shapes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Shape: TypeAlias = tuple[int, ...]
# Whatever np.asarray takes, a PyTorch tensor, or a DataFrame, Series or dict that names its columns.
Numbers: TypeAlias = Any
# One array, or a tuple of them for a model with several tensors.
Tensors: TypeAlias = Any


def to_numpy(value: Numbers) -> NDArray[Any]:
    """Return a value as an array, which may share its memory."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value  # NumPy has no bfloat16
    return np.asarray(value)


def floats(value: Numbers, what: str) -> Floats:
    """Return a copy of a value's numbers, so that later changes to it change no question."""
    try:
        array = to_numpy(value)
        if array.dtype.kind not in "biufO" or value is None:
            raise TypeError(f"it holds {'None' if value is None else array.dtype}")
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers, but {error}") from None


def column_names(value: Numbers) -> list[str] | None:
    """Return the names of the columns of a DataFrame, a Series or a dict, if they are strings."""
    names = list(value.keys()) if hasattr(value, "keys") else []
    return names if names and all(isinstance(name, str) for name in names) else None


class Table(NamedTuple):
    """Numbers as a user gave them, with the names of their last axis if it had any."""

    values: Floats
    columns: list[str] | None
    what: str  # for messages
    ordered: bool = True  # the order of the columns means something

    @staticmethod
    def of(value: Numbers, what: str) -> "Table":
        """Copy a value."""
        if isinstance(value, Mapping):
            return Table(floats(list(value.values()), what).T, [str(name) for name in value], what, ordered=False)
        return Table(floats(value, what), column_names(value), what)

    def arranged(self, columns: Sequence[str] | None) -> Floats:
        """Return the numbers in the order of a model's columns."""
        if not columns and not self.ordered:
            raise InputError(f"{self.what} names its columns, but the model does not; load it with columns=[...]")
        if not columns or self.columns is None:
            return self.values
        if sorted(self.columns) != sorted(columns):
            missing = [name for name in columns if name not in self.columns]
            extra = [name for name in self.columns if name not in columns]
            fault = f"lacks {missing}" if missing else f"also has {extra}" if extra else "has a column twice"
            raise InputError(f"{self.what} {fault}; the model's columns are {list(columns)}")
        places = {name: i for i, name in enumerate(self.columns)}
        return self.values[..., [places[name] for name in columns]]


def _squeezed(shape: Shape) -> Shape:
    return tuple(n for n in shape if n != 1)


def same_layout(a: Shape, b: Shape) -> bool:
    """Tell whether two shapes number their entries alike: they differ in axes of 1, or one is flat."""
    a, b = _squeezed(a), _squeezed(b)
    return a == b or (math.prod(a) == math.prod(b) and min(len(a), len(b)) <= 1)


def fit(values: Floats, shape: Shape, what: str, broadcast: bool = False) -> Floats:
    """Return the values flat, one for each entry of the shape; or with broadcast, perhaps one for them all."""
    if values.shape == shape or (broadcast and values.size == 1) or same_layout(values.shape, shape):
        return values.ravel()
    try:
        if broadcast:
            return np.broadcast_to(values, shape).ravel()
    except ValueError:
        pass
    raise InputError(f"{what} has shape {values.shape}, but the model's is {shape}; give one sample in that shape")


class Layout(NamedTuple):
    """The tensors on one side of a model. The protocol has them flat and joined."""

    shapes: tuple[Shape, ...]
    dtype: str
    columns: tuple[str, ...] | None = None  # of the last axis of a single tensor

    @property
    def size(self) -> int:
        """The number of entries in all."""
        return sum(map(math.prod, self.shapes))

    def split(self, joined: Any) -> Tensors:
        """Return the tensors in a flat array of numbers or of variables."""
        if len(self.shapes) == 1:
            return joined.reshape(self.shapes[0])
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        return tuple(joined[end - math.prod(s) : end].reshape(s) for s, end in zip(self.shapes, ends, strict=True))

    def values(self, joined: Floats) -> Tensors:
        """Return the tensors in the model's own element type, in which they are exact."""
        return self.split(joined.astype(self.dtype))

    def each(self, value: Any, what: str) -> Sequence[Any]:
        """Return the part of a value for each tensor."""
        if len(self.shapes) == 1:
            return [value]
        if not isinstance(value, tuple | list) or len(value) != len(self.shapes):
            raise InputError(f"the model has {len(self.shapes)} input tensors; give a tuple with {what} for each")
        return value

    def rows(self, value: Numbers, what: str) -> tuple[Floats, bool]:
        """Return a row of numbers for each sample in a value, and whether it is a batch and not a single sample."""
        parts, batch = [], False
        for shape, part in zip(self.shapes, self.each(value, "an array"), strict=True):
            values = Table.of(part, what).arranged(self.columns)
            if same_layout(values.shape, shape):
                parts.append(values.reshape(1, -1))
            elif values.ndim and same_layout(values.shape[1:], shape):
                parts.append(values.reshape(len(values), math.prod(shape)))
                batch = True
            else:
                raise InputError(
                    f"{what} has shape {values.shape}, but the model's is {shape}; give that, or a batch of such"
                )
        if len({len(part) for part in parts}) > 1:
            raise InputError(f"the tensors of {what} differ in their number of samples")
        return (parts[0] if len(parts) == 1 else np.hstack(parts)), batch

    def batch(self, rows: Floats) -> Tensors:
        """Return the tensors of many samples, in the model's own element type."""
        return self.split_batch(rows.astype(self.dtype))

    def split_batch(self, rows: Any) -> Tensors:
        """Return the tensors of many samples, which take the place of a first axis of 1."""
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        tensors = tuple(
            part.reshape(len(rows), *(shape[1:] if shape[:1] == (1,) else shape))
            for shape, part in zip(self.shapes, np.split(rows, ends[:-1], axis=1), strict=True)
        )
        return tensors[0] if len(tensors) == 1 else tensors
