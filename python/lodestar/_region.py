"""Sets of inputs. A region belongs to no model: it takes the shape of the one that it is used with."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, NoReturn

from ._arrays import Numbers, Table, fit
from ._errors import InputError
from ._expression import Condition, Expression, group, require
from ._nodes import Node, constant

Norm = Literal["inf", "2", "1"] | float


class Region:
    """A set of inputs, from box() or ball(). a | b is the union of two, and a & b their intersection."""

    def _contains(self, x: Expression) -> Node:
        """Return the condition that x is in the region."""
        raise NotImplementedError

    def where(self, condition: Callable[[Any], Condition | list[Condition]]) -> Region:
        """Return the inputs x of the region of which condition(x) holds, such as lambda x: x.sum() <= 1."""
        return _Where(self, condition)

    def __or__(self, other: Region) -> Region:
        return _Group("any", self, other) if isinstance(other, Region) else NotImplemented

    def __and__(self, other: Region) -> Region:
        return _Group("all", self, other) if isinstance(other, Region) else NotImplemented

    def __bool__(self) -> NoReturn:
        raise TypeError("a region is neither true nor false; write a & b for `a and b`, and a | b for `a or b`")


def _numbers(table: Table, x: Expression, broadcast: bool = True) -> Node:
    return constant(fit(table.arranged(x._columns), x.shape, table.what, broadcast))


class _Box(Region):
    def __init__(self, lower: Numbers, upper: Numbers) -> None:
        self._ends = Table.of(lower, "the lower bound"), Table.of(upper, "the upper bound")

    def _contains(self, x: Expression) -> Node:
        return Node("box", 1, [x._node, *(_numbers(end, x) for end in self._ends)])

    def __repr__(self) -> str:
        return f"<lodestar.box from {_brief(self._ends[0])} to {_brief(self._ends[1])}>"


class _Ball(Region):
    def __init__(self, center: Numbers, radius: Numbers, norm: str, lower: Numbers, upper: Numbers) -> None:
        self._center = Table.of(center, "the centre")
        self._radius = Table.of(radius, "the radius")
        self._ends = Table.of(lower, "the lower end of clip"), Table.of(upper, "the upper end of clip")
        self._norm = norm

    def _contains(self, x: Expression) -> Node:
        sizes = [_numbers(table, x) for table in (self._radius, *self._ends)]
        return Node("ball", 1, [x._node, _numbers(self._center, x, broadcast=False), *sizes], norm=self._norm)

    def __repr__(self) -> str:
        return f"<lodestar.ball of radius {_brief(self._radius)} in the norm {self._norm} round {_brief(self._center)}>"


def _brief(table: Table) -> str:
    few = 6
    values = table.values
    return str(values.squeeze()) if values.size <= few else f"an array of shape {values.shape}"


class _Where(Region):
    def __init__(self, region: Region, condition: Callable[[Any], object]) -> None:
        self._region = region
        self._condition = condition

    def _contains(self, x: Expression) -> Node:
        return group("all", [self._region._contains(x), require(self._condition(x), "the function given to where")])

    def __repr__(self) -> str:
        return f"{self._region!r}.where(...)"


class _Group(Region):
    def __init__(self, op: str, *regions: Region) -> None:
        self._op = op
        self._parts: list[Region] = []
        for region in regions:
            self._parts += region._parts if isinstance(region, _Group) and region._op == op else [region]

    def _contains(self, x: Expression) -> Node:
        return group(self._op, [part._contains(x) for part in self._parts])

    def __repr__(self) -> str:
        return "(" + (" & " if self._op == "all" else " | ").join(map(repr, self._parts)) + ")"


class _Features(Region):
    def _contains(self, x: Expression) -> Node:
        return Node("features", 1, [x._node])

    def __repr__(self) -> str:
        return "<lodestar.valid_inputs>"


def valid_inputs() -> Region:
    """Return the inputs that keep to the model's features: their ranges, whole numbers and one-hot groups."""
    return _Features()


def box(lower: Numbers, upper: Numbers) -> Region:
    """Return the inputs x with lower <= x <= upper.

    Each end is a number, an array that broadcasts to the model's input, or a Series or dict by column.
    """
    return _Box(lower, upper)


def norm_name(norm: Norm) -> str:
    """Return what the server calls a norm."""
    return norm if isinstance(norm, str) else f"{norm:g}"


def ball(
    center: Numbers,
    radius: Numbers,
    norm: Norm = "inf",
    clip: tuple[Numbers, Numbers] | None = None,
) -> Region:
    """Return the inputs within a radius of one sample, and between the two ends of clip.

    The radius and the ends are numbers, or arrays that broadcast to the model's input. The norm is "inf", 2 or 1.
    With a radius for each input, each change counts as a share of its radius, and the norm of the shares is at most 1.
    """
    if clip is not None and len(clip) != 2:
        raise InputError(f"clip is the least and the greatest valid input, such as (0, 1), not {clip!r}")
    lower, upper = (None, None) if clip is None else clip
    name = norm_name(norm)
    return _Ball(center, radius, name, -math.inf if lower is None else lower, math.inf if upper is None else upper)
