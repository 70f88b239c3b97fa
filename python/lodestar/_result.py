"""What the questions answer. All of it can be pickled, and needs no running child until a page is drawn."""

import decimal
import html
import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ._arrays import Floats, Tensors
from ._errors import UndecidedError
from ._loaded import Path, absolute, call
from ._question import Subject
from ._wire import Message


class Reported:
    """An answer that prints as a sentence, and has a report: a web page, which a notebook shows."""

    def __init__(self, sentence: str, page_call: str, page_args: Message) -> None:
        self._sentence = sentence
        self._page_call = page_call
        self._page_args = page_args

    def __repr__(self) -> str:
        return self._sentence

    def report(self) -> str:
        """Return the report as a page of HTML that stands alone."""
        return str(call(self._page_call, self._page_args, progress=None)["page"].decode())

    def save_report(self, path: Path) -> None:
        """Write the report to an HTML file."""
        call("write", {"path": absolute(path), "kind": "page", "data": self.report().encode()})

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles from the notebook's.
        return (
            f"<p>{html.escape(self._sentence)}</p>"
            f'<iframe sandbox title="Report" srcdoc="{html.escape(self.report())}" '
            'style="width: 100%; height: 36em; border: 0; resize: vertical"></iframe>'
        )


class Counterexample(NamedTuple):
    """An input that breaks a condition, and what the model gives for it, in the model's shapes and element type."""

    input: Tensors
    output: Tensors


def _counterexamples(subjects: Sequence[Subject], inputs: Floats, outputs: Floats) -> Iterator[Counterexample]:
    while inputs.size:  # a file may declare more runs than it was given models
        for _, x, y in subjects:
            yield Counterexample(x.values(inputs[: x.size]), y.values(outputs[: y.size]))
            inputs, outputs = inputs[x.size :], outputs[y.size :]


class Approach(NamedTuple):
    """The input that came nearest to breaking a condition, in each run, and the margin by which it missed."""

    inputs: tuple[Tensors, ...]
    margin: float

    @property
    def input(self) -> Tensors:
        """That of the only run, or of the first of two."""
        return self.inputs[0]


def _approach(subjects: Sequence[Subject], nearest: Message) -> Approach:
    joined, inputs = nearest["inputs"], []
    while joined.size:  # a file may declare more runs than it was given models
        for _, x, _ in subjects:
            inputs.append(x.values(joined[: x.size]))
            joined = joined[x.size :]
    return Approach(tuple(inputs), float(nearest["margin"][0]))


class Result(Reported):
    """Whether a condition holds. As a bool it is `holds`, and an error if that is None.

    Attributes:
        holds: True if it is proved, False if there is a counterexample, and None if it is undecided or the region
            is empty.
        counterexample: The run that breaks the condition, or the first of two; else None.
        counterexamples: Each of the runs that together break it.
        arithmetic: That of a proof. "float32" and "float64" cover the model's own rounding; "real" does not.
        verdict: The command line's word: "unsat", "sat", "unknown" or "timed-out".
        margin: Of an undecided result, the best bound proved; one above zero would be a proof.
        proved: Of an undecided result, the share of the problem that was ruled out, if each split halves it.
        nearest: Of an undecided result, the best input found, if any was tried.
        seconds: The time taken to solve.
        nodes: The subproblems bounded.
    """

    def __init__(self, reply: Message, question: Message, subjects: Sequence[Subject]) -> None:
        super().__init__(reply["sentence"], "verify.page", {"question": question, "record": reply["record"]})
        self.holds: bool | None = reply["holds"]
        self.verdict: Literal["unsat", "sat", "unknown", "timed-out"] = reply["verdict"]
        self.arithmetic: Literal["real", "float32", "float64"] | None = reply.get("arithmetic")
        self.seconds: float = reply["seconds"]
        self.nodes: int = reply["nodes"]
        self.margin: float | None = float(reply["margin"][0]) if "margin" in reply else None
        self.proved: float | None = float(reply["proved"]) if "proved" in reply else None
        self.nearest: Approach | None = _approach(subjects, reply["nearest"]) if "nearest" in reply else None
        self.counterexamples: tuple[Counterexample, ...] = ()
        if self.holds is False:
            self.counterexamples = tuple(_counterexamples(subjects, reply["inputs"], reply["outputs"]))
        self.counterexample: Counterexample | None = next(iter(self.counterexamples), None)

    def __bool__(self) -> bool:
        if self.holds is None:
            raise UndecidedError(
                f"{self._sentence} So the result is neither true nor false: write `result.holds is True` "
                "for a proof, `is False` for a counterexample, or `is None` for neither"
            )
        return self.holds

    def save_vnnlib(self, path: Path) -> None:
        """Write the question as VNN-LIB, which states the unwanted case: the opposite of the condition."""
        call("vnnlib", {"question": self._page_args["question"], "path": absolute(path)})

    def check(self, proof: Path) -> "Certificate":
        """Check a certificate against the question. Raise CertificateError unless it is a proof."""
        return check(self._page_args["question"], proof, None)


class Certificate(NamedTuple):
    """A certificate that was accepted."""

    arithmetic: str
    steps: int
    sentence: str

    def __repr__(self) -> str:
        return self.sentence


def check(question: Message, proof: Path, arithmetic: str | None) -> Certificate:
    """Check the certificate in a file."""
    args = {"question": question, "proof": absolute(proof), "arithmetic": arithmetic}
    return Certificate(**call("check", args, progress=None))


class Extreme(NamedTuple):
    """The least or greatest value of an expression: one that an input reaches, and a bound in real arithmetic."""

    value: float
    bound: float
    input: Tensors
    output: Tensors


class Bounds(NamedTuple):
    """Arrays between which a tensor stays, in real arithmetic."""

    lower: Tensors
    upper: Tensors

    def __repr__(self) -> str:
        def spell(tensors: Tensors, outward: int) -> str:
            if isinstance(tensors, tuple):
                return "(" + ", ".join(spell(tensor, outward) for tensor in tensors) + ")"
            formatter = {"float_kind": lambda x: _rounded(x, outward)}
            return np.array2string(tensors, 10**6, separator=", ", threshold=20, formatter=formatter)  # type: ignore[arg-type]

        return f"Between {spell(self.lower, -1)} and {spell(self.upper, 1)}."


def _rounded(x: float, outward: int) -> str:
    """Spell a bound with six digits, so that it is still a bound."""
    if not math.isfinite(x):
        return str(x)
    rounding = decimal.ROUND_CEILING if outward > 0 else decimal.ROUND_FLOOR
    return f"{float(decimal.Context(6, rounding).create_decimal(float(x))):.6g}"
