"""Reachable sets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._arrays import Floats, Layout, Numbers, Tensors
from ._errors import InputError
from ._loaded import Path, absolute, call
from ._result import Bounds, Reported
from ._wire import Message


class Star(NamedTuple):
    """The points within radius of center + basis @ a, for lower <= a <= upper with constraints @ a <= limits.

    The first entries of a are the model's input. The points are its outputs, flat.
    """

    center: Floats
    radius: Floats
    basis: Floats
    lower: Floats
    upper: Floats
    constraints: Floats
    limits: Floats


def _unpack(packed: Floats) -> Iterator[Star]:
    while packed.size:
        d, v, c = (int(n) for n in packed[:3])
        ends = np.cumsum([3, d, d, d * v, v, v, c * v, c])
        _, center, radius, basis, lower, upper, constraints, limits, packed = np.split(packed, ends)
        yield Star(center, radius, basis.reshape(d, v), lower, upper, constraints.reshape(c, v), limits)


def _count(packed: Floats) -> int:
    count = start = 0
    while start < packed.size:
        d, v, c = (int(n) for n in packed[start : start + 3])
        count, start = count + 1, start + 3 + (d + 2) * v + 2 * d + c * (v + 1)
    return count


class ReachableSet(Reported):
    """A union of stars that holds every output of a model on a region. Iterating gives each Star."""

    def __init__(self, reply: Message, question: Message, outputs: Layout, plot: tuple[int, int] | None) -> None:
        self._stars = {"stars": reply["stars"]}
        self._outputs = outputs
        self._count = _count(reply["stars"])
        stars = "1 star" if self._count == 1 else f"{self._count:,} stars"
        super().__init__(
            f"Every output on the region lies in a union of {stars} ({reply['seconds']:.3f} s).",
            "reach.page",
            {**self._stars, "question": question, "seconds": reply["seconds"], "plot": plot},
        )

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Star]:
        return _unpack(self._stars["stars"])

    def __contains__(self, output: Numbers) -> bool:
        return self.contains(output)

    def contains(self, output: Numbers, tolerance: float = 1e-6) -> bool:
        """Tell whether an output lies within a tolerance of some star. The stars leave out the model's rounding."""
        point, batch = self._outputs.rows(output, "the output")
        if batch:
            raise InputError("give one output at a time")
        return bool(call("stars.contains", {**self._stars, "point": point, "tolerance": tolerance})["contains"])

    def bounds(self) -> Bounds:
        """Return the least box that holds the set."""
        reply = call("stars.bounds", self._stars, progress=None)
        return Bounds(self._outputs.split(reply["lower"].copy()), self._outputs.split(reply["upper"].copy()))

    def sample(self, count: int, seed: int = 0) -> Tensors:
        """Return a batch of points of the set, each from a star picked with equal odds."""
        points = call("stars.sample", {**self._stars, "count": count, "seed": seed}, progress=None)["points"]
        return self._outputs._replace(dtype="float64").batch(points.reshape(-1, self._outputs.size))

    def save(self, path: Path) -> None:
        """Write the stars as JSON, as `lodestar reach` does."""
        call("stars.save", {**self._stars, "path": absolute(path)}, progress=None)
