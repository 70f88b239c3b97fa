"""A user's region and condition as the protocol has them."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ._arrays import Layout, same_layout
from ._errors import InputError
from ._expression import Condition, Expression, group, require
from ._loaded import Loaded, Path, absolute, call
from ._nodes import Node, flatten
from ._region import Region
from ._wire import Message


class Run(NamedTuple):
    """The variables of one run of a model: each an Expression, or a tuple of them for several tensors."""

    x: Any
    y: Any


class Subject(NamedTuple):
    """A model, with the shapes in which its user sees it."""

    loaded: Loaded
    inputs: Layout
    outputs: Layout

    def run(self, number: int) -> Run:
        """Return the variables of a run."""
        return Run(_variables("input", number, self.inputs), _variables("output", number, self.outputs))


# A region, one for each input tensor, or a VNN-LIB file.
Where: TypeAlias = Region | Sequence[Region] | Path
Holds: TypeAlias = Callable[[Any, Any], Condition | Sequence[Condition]]


def _variables(role: str, run: int, layout: Layout) -> Any:
    node = Node(role, layout.size, run=run)
    if len(layout.shapes) == 1:
        return Expression(node, layout.shapes[0], layout.columns)
    return layout.split(Expression(node, (node.size,)))


def _inside(region: Where, layout: Layout, x: Any) -> list[Node]:
    nodes = []
    for part, variables in zip(layout.each(region, "a region"), layout.each(x, "variables"), strict=True):
        if not isinstance(part, Region):
            raise TypeError(f"a region comes from lodestar.box or lodestar.ball, but this is a {type(part).__name__}")
        nodes.append(part._contains(variables))
    return nodes


def _message(subjects: Sequence[Subject], region: list[Node], holds: Node | None) -> Message:
    nodes, places = flatten([group("all", region)] if holds is None else [group("all", region), holds])
    models = tuple(subject.loaded for subject in subjects)
    return {"models": models, "nodes": nodes, **dict(zip(["region", "holds"], places, strict=False))}


def _from_file(subjects: Sequence[Subject], path: Path, *conditions: object) -> Message:
    if any(condition is not None for condition in conditions):
        raise TypeError("a VNN-LIB file holds its own condition; give it alone")
    text = call("read", {"path": absolute(path)})["data"]
    return {"models": tuple(subject.loaded for subject in subjects), "file": os.fspath(path), "text": text}


def _apply(function: Holds | None, what: str, *args: object) -> Node:
    if not callable(function):
        example = "lambda a, b: a.y <= b.y" if isinstance(args[0], Run) else "lambda x, y: y.argmax() == 7"
        raise TypeError(f"give {what} as a function, such as {example}")
    return require(function(*args), what)


def about_one(subject: Subject, region: Where, holds: Holds | None, optional: bool = False) -> Message:
    """Return the question whether holds(x, y) is true throughout a region. If optional, there need be no condition."""
    if isinstance(region, str | os.PathLike):
        return _from_file([subject], region, holds)
    x, y = subject.run(0)
    inside = _inside(region, subject.inputs, x)
    return _message([subject], inside, None if optional and holds is None else _apply(holds, "the condition", x, y))


def about_two(first: Subject, second: Subject, region: Where, holds: Holds | None, given: Holds | None) -> Message:
    """Return the question whether holds(a, b) is true of any two runs from a region of which given(a, b) is."""
    if isinstance(region, str | os.PathLike):
        return _from_file([first, second], region, holds, given)
    a, b = first.run(0), second.run(1)
    inside = _inside(region, first.inputs, a.x) + _inside(region, second.inputs, b.x)
    if given is not None:
        inside.append(_apply(given, "given", a, b))
    elif first.loaded is second.loaded:
        raise TypeError("two runs of one model on one input are the same; name another model, or relate them by given")
    else:
        inside.append(_same_inputs(first, second, a, b))
    return _message([first, second], inside, _apply(holds, "the condition", a, b))


def _same_inputs(first: Subject, second: Subject, a: Run, b: Run) -> Node:
    ours, theirs = first.inputs, second.inputs
    if len(ours.shapes) != len(theirs.shapes) or not all(map(same_layout, ours.shapes, theirs.shapes)):
        raise InputError(f"the models' inputs have the shapes {ours.shapes} and {theirs.shapes}; relate them by given")
    other = b.x[list(ours.columns)] if ours.columns and theirs.columns else b.x
    pairs = zip(ours.each(a.x, "variables"), theirs.each(other, "variables"), strict=True)
    return group("all", [(x.ravel() == z.ravel())._node for x, z in pairs])
