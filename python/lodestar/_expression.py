"""Arrays of variables, and of conditions on them. NumPy works out where each entry goes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._arrays import Numbers, Shape, Table, floats, to_numpy
from ._errors import InputError
from ._nodes import Node, constant

Axis: TypeAlias = int | tuple[int, ...] | None
Places: TypeAlias = NDArray[np.intp]
A = TypeVar("A", bound="_Array")

_MAX_DEGREE = 64
_NOT_A_BOOL = (
    "a condition on variables is neither true nor false in Python. Write a & b for `a and b`, a | b for `a or b`, "
    "~a for `not a`, (lo <= x) & (x <= hi) for `lo <= x <= hi`, a.all() and a.any() for all(a) and any(a), "
    "y.max() for max(y), and ~a | b for `if a` then b"
)
_BRACKETS = "&, | and ~ join conditions, and bind more tightly than comparisons: write (a < b) & (c < d)"


class _Array:
    """What expressions and conditions share: a shape, and the ways to rearrange it."""

    __slots__ = ("_columns", "_node", "shape")
    __pandas_priority__ = 5000  # above a DataFrame's, so that its operators leave the work to these

    def __init__(self, node: Node, shape: Shape, columns: Sequence[str] | None = None) -> None:
        if node.size == 0:
            raise InputError(f"an array of variables cannot be empty, but this has shape {shape}; check its slices")
        self._node = node
        self._columns = columns
        self.shape = shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of entries."""
        return self._node.size

    def __repr__(self) -> str:
        return f"<lodestar.{type(self).__name__} of shape {self.shape}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise TypeError(_NOT_A_BOOL)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("variables have no values to put in an array; join them with np.stack or np.concatenate")

    def _places(self) -> Places:
        return np.arange(self.size).reshape(self.shape)

    def _take(self, places: Places) -> Self:
        taken = type(self)(Node("take", places.size, [self._node], data=places), places.shape)
        if self._columns and places.ndim:
            columns = places.reshape(-1, places.shape[-1]) % len(self._columns)
            if (columns == columns[0]).all():  # the last axis is still one of columns
                taken._columns = [self._columns[k] for k in columns[0]]
        return taken

    def __getitem__(self, key: Any) -> Self:
        """Index as NumPy does, or by the names of a table's columns."""
        if isinstance(key, str):
            key = (..., self._column(key))
        elif isinstance(key, list) and key and all(isinstance(name, str) for name in key):
            key = (..., [self._column(name) for name in key])
        if any(isinstance(part, _Array) for part in (key if isinstance(key, tuple) else (key,))):
            raise TypeError("an index cannot depend on variables; for y[y.argmax()] write y.max()")
        try:
            return self._take(np.array(self._places()[key]))
        except IndexError as error:
            hint = "; the first axis is the batch, so write [0, i]" if self.ndim > 1 and self.shape[0] == 1 else ""
            raise IndexError(f"{error}, in variables of shape {self.shape}{hint}") from None

    def _column(self, name: str) -> int:
        if not self._columns:
            raise KeyError(f"these variables have no names, so none is {name!r}; load the model with columns=[...]")
        if name not in self._columns:
            raise KeyError(f"there is no column {name!r}; the model's are {list(self._columns)}")
        return self._columns.index(name)

    def drop(self, *names: str) -> Self:
        """Return the columns of a table other than those named."""
        dropped = [self._column(name) for name in names]
        return self._take(np.delete(self._places(), dropped, axis=-1))

    def reshape(self, *shape: Any) -> Self:
        """Return the same entries in another shape."""
        return self._reshaped(np.broadcast_to(0, self.shape).reshape(*shape).shape)

    def _reshaped(self, shape: Shape) -> Self:
        return type(self)(self._node, shape, self._columns if shape[-1:] == self.shape[-1:] else None)

    def ravel(self) -> Self:
        """Return the entries along one axis."""
        return self._reshaped((self.size,))

    flatten = ravel

    def squeeze(self, axis: Axis = None) -> Self:
        """Remove axes of length 1."""
        return self._reshaped(np.broadcast_to(0, self.shape).squeeze(axis).shape)

    def transpose(self, *axes: Any) -> Self:
        """Permute the axes."""
        return self._take(self._places().transpose(*axes))

    @property
    def T(self) -> Self:
        """The array with its axes reversed."""
        return self.transpose()

    def _spread(self, shape: Shape) -> Node:
        """Return the node of the array broadcast to a shape. A single entry stays one."""
        if self.size in (1, math.prod(shape)):
            return self._node
        return self._take(np.broadcast_to(self._places(), shape))._node

    def _reduce(self, kind: type[A], op: str, axis: Axis, keepdims: bool) -> A:
        if axis is None:
            return kind(Node(op, 1, [self._node]), (1,) * self.ndim if keepdims else ())
        axes = np.atleast_1d(np.arange(self.ndim)[np.array(axis, dtype=np.intp)]).tolist()
        last = self._take(np.moveaxis(self._places(), axes, range(-len(axes), 0)))
        shape = tuple(1 if k in axes else n for k, n in enumerate(self.shape) if keepdims or k not in axes)
        return kind(Node(op, math.prod(shape), [last._node]), shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        function = _UFUNCS.get(ufunc) if method == "__call__" and not options else None
        if function is None:
            raise TypeError(_unsupported(ufunc.__name__))
        return function(*map(self._operand, inputs))

    def __array_function__(self, function: Any, _: object, args: Sequence[Any], options: dict[str, Any]) -> Any:
        name = {"amax": "max", "amin": "min"}.get(function.__name__, function.__name__)
        if function in _JOINS:
            return _join(type(self), lambda parts: function(parts, *args[1:], **options), args[0])
        if function in _MOVES and args[0] is self:
            return self._take(np.array(function(self._places(), *args[1:], **options)))
        if function in _METHODS and args[0] is self and hasattr(self, name):
            return getattr(self, name)(*args[1:], **options)
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*args, **options)
        raise TypeError(_unsupported(name))

    @classmethod
    def _of(cls, value: Any) -> Self:
        raise NotImplementedError

    def _operand(self, other: Numbers) -> Self:
        """Return the other side of an operator, with any named columns in the order of these."""
        if self._columns and hasattr(other, "keys") and isinstance(self, Expression):
            other = Table.of(other, "a constant in a condition").arranged(self._columns)
        return self._of(other)


def _unsupported(name: str) -> str:
    return (
        f"np.{name} cannot be used like this on variables. A condition may use + - * / @ **, abs, sum, mean, max, "
        "min, argmax and argmin; put anything else in the model"
    )


def _pairwise(kind: type[A], op: str, a: _Array, b: _Array) -> A:
    shape = a.shape if a.shape == b.shape or not b.shape else np.broadcast_shapes(a.shape, b.shape)
    return kind(Node(op, math.prod(shape), [a._spread(shape), b._spread(shape)]), shape)


def _join(kind: type[A], arrange: Callable[[list[Places]], Places], values: Sequence[Any]) -> A:
    """Return the entries of several arrays where arrange puts their places."""
    arrays = [kind._of(value) for value in values]
    starts = np.cumsum([0] + [array.size for array in arrays])
    places = arrange([array._places() + start for array, start in zip(arrays, starts, strict=False)])
    return kind(Node("take", places.size, [array._node for array in arrays], data=places), places.shape)


def _across(kind: type[A], op: str, a: Any, b: Any) -> A:
    """Reduce each pair of entries of two arrays."""
    pairs = _join(kind, lambda parts: np.stack(np.broadcast_arrays(*parts), axis=-1), [a, b])
    return kind(Node(op, pairs.size // 2, [pairs._node]), pairs.shape[:-1])


def _holds_variables(value: object) -> bool:
    return isinstance(value, _Array) or (isinstance(value, list | tuple) and any(map(_holds_variables, value)))


class Expression(_Array):
    """An array of numbers that depend on a model's inputs and outputs. Comparing it gives a Condition."""

    __slots__ = ()

    @classmethod
    def _of(cls, value: Any) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, Condition):
            raise TypeError(f"a condition is not a number. {_BRACKETS}")
        if _holds_variables(value):
            return _join(cls, np.stack, value)
        values = floats(value, "a constant in a condition")
        return cls(constant(values), values.shape)

    def _apply(self, op: str, other: Numbers, reflected: bool = False) -> Expression:
        operands = (self._operand(other), self) if reflected else (self, self._operand(other))
        result = _pairwise(Expression, op, *operands)
        result._columns = self._columns if result.shape == self.shape else None
        return result

    def __add__(self, other: Numbers) -> Expression:
        return self._apply("+", other)

    def __sub__(self, other: Numbers) -> Expression:
        return self._apply("-", other)

    def __rsub__(self, other: Numbers) -> Expression:
        return self._apply("-", other, reflected=True)

    def __mul__(self, other: Numbers) -> Expression:
        return self._apply("*", other)

    def __truediv__(self, other: Numbers) -> Expression:
        return self._apply("/", other)

    def __rtruediv__(self, other: Numbers) -> Expression:
        return self._apply("/", other, reflected=True)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expression:
        return self * -1

    def __pos__(self) -> Expression:
        return self

    def __abs__(self) -> Expression:
        result = _across(Expression, "max", self, -self)
        result._columns = self._columns
        return result

    abs = __abs__

    def __pow__(self, power: int) -> Expression:
        if not isinstance(power, int | float | np.number) or not 1 <= power <= _MAX_DEGREE or power != int(power):
            raise TypeError(f"a power must be a whole number from 1 to {_MAX_DEGREE}; for a root, square both sides")
        if power == 1:
            return self
        half = self ** (int(power) // 2)
        return half * half * self if int(power) % 2 else half * half

    def __matmul__(self, other: Numbers) -> Expression:
        if hasattr(other, "columns"):  # it is a DataFrame's rows that meet these columns
            return _matmul(self, self._operand(other.T).T)
        return _matmul(self, self._operand(other))

    def __rmatmul__(self, other: Numbers) -> Expression:
        return _matmul(Expression._of(other), self)

    def __lt__(self, other: Numbers) -> Condition:
        return _pairwise(Condition, "<", self, self._operand(other))

    def __le__(self, other: Numbers) -> Condition:
        return _pairwise(Condition, "<=", self, self._operand(other))

    def __gt__(self, other: Numbers) -> Condition:
        return _pairwise(Condition, ">", self, self._operand(other))

    def __ge__(self, other: Numbers) -> Condition:
        return _pairwise(Condition, ">=", self, self._operand(other))

    def __eq__(self, other: Numbers) -> Condition:  # type: ignore[override]
        return _pairwise(Condition, "==", self, self._operand(other))

    def __ne__(self, other: Numbers) -> Condition:  # type: ignore[override]
        return _pairwise(Condition, "!=", self, self._operand(other))

    def __and__(self, other: object = None) -> NoReturn:
        raise TypeError(_BRACKETS)

    __rand__ = __or__ = __ror__ = __invert__ = __and__

    def __float__(self) -> NoReturn:
        raise TypeError("a variable has no value in Python; compare it, and return the condition")

    def sum(self, axis: Axis = None, *, keepdims: bool = False) -> Expression:
        """Return the sum along the axes."""
        return self._reduce(Expression, "sum", axis, keepdims)

    def mean(self, axis: Axis = None, *, keepdims: bool = False) -> Expression:
        """Return the mean along the axes."""
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // total.size)

    def max(self, axis: Axis = None, *, keepdims: bool = False) -> Expression:
        """Return the greatest entry along the axes."""
        return self._reduce(Expression, "max", axis, keepdims)

    def min(self, axis: Axis = None, *, keepdims: bool = False) -> Expression:
        """Return the least entry along the axes."""
        return self._reduce(Expression, "min", axis, keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Expression:
        """Return the place of the first greatest entry, to be compared with a number or with another such place."""
        return self._reduce(Expression, "argmax", axis, keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Expression:
        """Return the place of the first least entry, to be compared with a number or with another such place."""
        return (-self).argmax(axis, keepdims=keepdims)

    def clip(self, lower: Numbers, upper: Numbers) -> Expression:
        """Return the entries, moved into an interval. An end that is None is open."""
        raised = self if lower is None else _across(Expression, "max", self, self._operand(lower))
        return raised if upper is None else _across(Expression, "min", raised, self._operand(upper))


def _matmul(a: Expression, b: Expression) -> Expression:
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise InputError(f"@ cannot multiply the shapes {a.shape} and {b.shape}")
    if b.ndim == 1:
        return (a * b).sum(-1)
    if a.ndim == 1:
        return (a[:, None] * b).sum(-2)
    return (a[..., None] * b[..., None, :, :]).sum(-2)


def _dot(a: Numbers, b: Numbers) -> Expression:
    left, right = Expression._of(a), Expression._of(b)
    if right.ndim > 2:
        raise TypeError(_unsupported("dot"))
    return left @ right if left.ndim and right.ndim else left * right


def _diff(a: Expression, n: int = 1, axis: int = -1) -> Expression:
    for _ in range(n):
        a = a._take(np.delete(a._places(), 0, axis)) - a._take(np.delete(a._places(), -1, axis))
    return a


class Condition(_Array):
    """An array of statements about a model's inputs and outputs. Join them with &, | and ~."""

    __slots__ = ()

    @classmethod
    def _of(cls, value: Any) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, list | tuple) and _holds_variables(value):
            return _join(cls, np.stack, value)
        if isinstance(value, Expression) or to_numpy(value).dtype != bool:
            raise TypeError(f"a number is not a condition. {_BRACKETS}")
        truths = floats(value, "a condition")
        return cls(constant(truths), truths.shape)

    def __and__(self, other: Any) -> Condition:
        return _across(Condition, "all", self, other)

    def __or__(self, other: Any) -> Condition:
        return _across(Condition, "any", self, other)

    def __xor__(self, other: Any) -> Condition:
        that = Condition._of(other)
        return (self | that) & ~(self & that)

    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__

    def __invert__(self) -> Condition:
        return Condition(Node("not", self.size, [self._node]), self.shape)

    def __eq__(self, other: Any) -> Condition:  # type: ignore[override]
        return ~self.__xor__(other)

    def __ne__(self, other: Any) -> Condition:  # type: ignore[override]
        return self.__xor__(other)

    def all(self, axis: Axis = None, *, keepdims: bool = False) -> Condition:
        """Return the condition that every entry along the axes holds."""
        return self._reduce(Condition, "all", axis, keepdims)

    def any(self, axis: Axis = None, *, keepdims: bool = False) -> Condition:
        """Return the condition that some entry along the axes holds."""
        return self._reduce(Condition, "any", axis, keepdims)


def require(returned: object, what: str) -> Node:
    """Return the node which says that all holds of what a user's function returned: a condition, or a list of them."""
    parts = list(returned) if isinstance(returned, list | tuple) else [returned]
    nodes = [part._node for part in parts if isinstance(part, Condition)]
    if not parts or len(nodes) < len(parts):
        raise TypeError(f"{what} must return a comparison of its arguments, such as y[0, 1] > 0, not {returned!r}")
    return group("all", nodes)


def group(op: str, nodes: Sequence[Node]) -> Node:
    """Return the node which says that "all" or "any" of the entries of the nodes hold."""
    size = sum(node.size for node in nodes)
    if size == 1:
        return nodes[0]
    return Node(op, 1, nodes if len(nodes) == 1 else [Node("take", size, nodes, data=np.arange(size))])


_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.true_divide: operator.truediv,
    np.matmul: operator.matmul,
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.absolute: operator.abs,
    np.square: lambda a: a * a,
    np.maximum: lambda a, b: _across(Expression, "max", a, b),
    np.minimum: lambda a, b: _across(Expression, "min", a, b),
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.bitwise_and: operator.and_,
    np.logical_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.logical_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.logical_xor: operator.xor,
    np.invert: operator.invert,
    np.logical_not: operator.invert,
}
_JOINS = {np.concatenate, np.stack, np.hstack, np.vstack}
_MOVES = {
    *(np.reshape, np.ravel, np.squeeze, np.expand_dims, np.transpose, np.moveaxis, np.swapaxes, np.broadcast_to),
    *(np.take, np.delete, np.flip, np.roll, np.tile, np.repeat, np.diagonal),
}
_METHODS = {np.sum, np.mean, np.max, np.min, np.amax, np.amin, np.argmax, np.argmin, np.clip, np.all, np.any}
_FUNCTIONS: dict[object, Callable[..., Any]] = {np.dot: _dot, np.diff: _diff}
