"""The answers to the questions about two runs."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from . import _question
from ._errors import UndecidedError
from ._question import Subject, Where
from ._result import Counterexample, Reported, _counterexamples
from ._wire import Message

# Inputs or outputs, each by its name or its place among the flattened ones.
Names: TypeAlias = str | int | Sequence[str | int]


def _names(names: Names | None) -> list[str] | None:
    if names is None:
        return None
    return [str(name) for name in names] if isinstance(names, list | tuple | range) else [str(names)]


def question(
    kind: str, subjects: Sequence[Subject], region: Where, features: Names | None, scores: Names | None, **more: object
) -> Message:
    """Return a question about one model or two, as the protocol has it."""
    inside = _question.about_one(subjects[0], region, None, optional=True)
    other = {"other": subjects[1].loaded} if len(subjects) > 1 else {}
    return {"kind": kind, "region": inside, "features": _names(features), "scores": _names(scores), **other, **more}


class _Answer(Reported):
    def __init__(self, reply: Message, asked: Message, subjects: Sequence[Subject]) -> None:
        super().__init__(reply["sentence"], "pair.page", {"question": asked, "record": reply["record"]})
        self.seconds: float = reply["seconds"]
        self.nodes: int = reply["nodes"]
        runs = list(_counterexamples(subjects, reply["inputs"], reply["outputs"]))
        self.pairs: list[tuple[Counterexample, Counterexample]] = list(zip(runs[::2], runs[1::2], strict=True))
        self.pair: tuple[Counterexample, Counterexample] | None = next(iter(self.pairs), None)


class Comparison(_Answer):
    """Whether a claim about two runs holds. As a bool it is `holds`, and an error if that is None.

    Attributes:
        holds: True if it is proved, False if a pair of runs breaks it, and None if it is undecided.
        pair: The two runs that break it, or None.
        pairs: That pair; for monotonicity in either direction, one on which the output falls and one on which it rises.
        arithmetic: That of a proof. "float32" and "float64" cover the model's own rounding; "real" does not.
        direction: "rising" or "falling", if monotonicity was proved.
    """

    def __init__(self, reply: Message, asked: Message, subjects: Sequence[Subject]) -> None:
        super().__init__(reply, asked, subjects)
        self.holds: bool | None = {"holds": True, "fails": False}.get(reply["verdict"])
        self.arithmetic: Literal["real", "float32", "float64"] | None = reply["arithmetic"] or None
        self.direction: Literal["rising", "falling"] | None = reply["direction"] or None

    def __bool__(self) -> bool:
        if self.holds is None:
            raise UndecidedError(f"{self._sentence} So the result is neither true nor false: test `result.holds`")
        return self.holds


class Extent(_Answer):
    """A bracket round a largest value.

    Attributes:
        lower: A value that `pair` attains.
        upper: One that is proved in real arithmetic, or infinity.
        closed: Whether the two are within the gap.
        pair: Two runs, or None if lower is 0.
    """

    def __init__(self, reply: Message, asked: Message, subjects: Sequence[Subject]) -> None:
        super().__init__(reply, asked, subjects)
        self.lower: float = float(reply["ends"][0])
        self.upper: float = float(reply["ends"][1])
        self.closed: bool = reply["verdict"] == "bracketed"
