"""The record of how a condition was computed. The binary does the arithmetic, exactly; see internal/app/serve."""

from collections.abc import Sequence
from typing import Any

from ._arrays import Floats
from ._wire import Message


class Node:
    """A flat array of numbers or truth values."""

    __slots__ = ("args", "fields", "op", "size")

    def __init__(self, op: str, size: int, args: Sequence["Node"] = (), **fields: Any) -> None:
        self.op = op
        self.size = size
        self.args = args
        self.fields = fields


def constant(values: Floats) -> Node:
    """Return the node for numbers that will not change."""
    return Node("constant", values.size, data=values)


def flatten(roots: Sequence[Node]) -> tuple[list[Message], list[int]]:
    """Return each node that the roots read, once and after its arguments, and the places of the roots."""
    nodes: list[Message] = []
    places: dict[Node, int] = {}
    stack = list(roots)  # a sum made in a loop is deeper than Python may recurse
    while stack:
        node = stack[-1]
        due = [arg for arg in node.args if arg not in places]
        if due:
            stack += due
        elif stack.pop() not in places:
            places[node] = len(nodes)
            nodes.append({"op": node.op, "size": node.size, "args": [places[a] for a in node.args], **node.fields})
    return nodes, [places[root] for root in roots]
