"""A loaded model, and the questions that it answers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from . import _pairs, _question
from ._arrays import Numbers, Shape, Tensors, to_numpy
from ._errors import InputError
from ._loaded import Path, absolute, call
from ._pairs import Comparison, Extent, Names
from ._progress import ProgressOption
from ._question import Holds, Subject, Where
from ._reach import ReachableSet
from ._region import Norm, norm_name
from ._result import Bounds, Certificate, Extreme, Result, check
from ._robustness import Robustness, class_places
from ._wire import Message

Arithmetic = Literal["real", "float32", "float64"]


class Limits(TypedDict, total=False):
    """The options of every long question."""

    threads: int  # all cores by default
    memory: int  # in bytes
    progress: ProgressOption
    refine: int  # for star sets: how many neurons of each layer split a star


class SearchOptions(Limits, total=False):
    """The options of the questions that search. They mean what the command line's flags do; none is needed."""

    arithmetic: Arithmetic  # by default, the strongest that can be proved
    seed: int
    device: Literal["auto", "cpu", "cuda"]
    method: Literal["input", "bab", "star", "interval", "zonotope", "deeppoly"]
    bound: Literal["lp", "dual"]
    branch: Literal["fixed", "score", "trial"]
    order: Literal["bfs", "greedy", "anneal", "mcts"]
    no_attack: bool


class VerifyOptions(SearchOptions, total=False):
    """The options of a single verification."""

    proof: Path  # the file for a certificate, which is written if the condition holds
    save_tree: Path
    from_tree: Path


class BoundsOptions(Limits, total=False):
    """The options of bounds."""

    domain: Literal["interval", "zonotope", "deeppoly", "optimised", "star", "exact"]
    gap: float  # for the domain "exact": the most by which a bound may pass a value that is reached


class ExtremeOptions(TypedDict, total=False):
    """The options of minimise and maximise."""

    gap: float  # the most by which the bound may pass the value that is reached
    timeout: float  # in seconds
    threads: int
    memory: int


def _ask(name: str, options: Mapping[str, Any], **args: Any) -> Message:
    given = {key: value for key, value in options.items() if value is not None}
    progress = given.pop("progress", None)
    paths: Message = {key: absolute(given[key]) for key in ("proof", "save_tree", "from_tree") if key in given}
    return call(name, {**given, **paths, **args}, progress)


class Model:
    """A network that is ready for questions. It comes from load().

    It is a snapshot: later changes to what it was loaded from do not reach it. Any number of threads may ask at once,
    and it can be pickled.
    """

    def __init__(self, subject: Subject, classes: Sequence[Any] | None) -> None:
        self._subject = subject
        self._loaded = subject.loaded
        self.classes = None if classes is None else tuple(classes)  # the label of each output, if known

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of the inputs, for a model of a table."""
        return self._subject.inputs.columns

    @property
    def input_shape(self) -> Shape | tuple[Shape, ...]:
        """The shape of x, or of each of its tensors if there are several."""
        shapes = self._subject.inputs.shapes
        return shapes[0] if len(shapes) == 1 else shapes

    @property
    def output_shape(self) -> Shape | tuple[Shape, ...]:
        """The shape of y, or of each of its tensors if there are several."""
        shapes = self._subject.outputs.shapes
        return shapes[0] if len(shapes) == 1 else shapes

    def __repr__(self) -> str:
        name, totals = self._loaded.args["name"], self._loaded.facts["totals"]
        return f"<lodestar.Model {name} from {self.input_shape} to {self.output_shape}: {totals}>"

    def summary(self) -> str:
        """Return a table of the layers, as they were read."""
        return str(call("describe", {"model": self._loaded})["text"])

    def __call__(self, *x: Numbers) -> Tensors:
        """Run the model on one sample or on a batch, exactly as a counterexample is replayed."""
        _, inputs, outputs = self._subject
        rows, batch = inputs.rows(x[0] if len(x) == 1 else x, "the input")
        y = call("run", {"model": self._loaded, "inputs": rows}, progress=None)["outputs"]
        return outputs.batch(y.reshape(-1, outputs.size)) if batch else outputs.values(y)

    def verify(
        self,
        region: Where,
        holds: Holds | None = None,
        *,
        timeout: float | None = None,
        **options: Unpack[VerifyOptions],
    ) -> Result:
        """Prove that a condition holds for every input of a region, or find one for which it fails.

        Args:
            region: From box() or ball(); a tuple of those for several input tensors; or the path of a VNN-LIB file,
                which holds its own condition.
            holds: A function of the variables x and y, in the model's shapes, that returns what must hold. Of an
                array or a list of conditions, all must.
            timeout: In seconds. When it runs out the result is undecided.
        """
        question = _question.about_one(self._subject, region, holds)
        return Result(_ask("verify", options, question=question, timeout=timeout), question, [self._subject])

    def compare(
        self,
        region: Where,
        holds: Holds | None = None,
        *,
        other: "Model | None" = None,
        given: Holds | None = None,
        timeout: float | None = None,
        **options: Unpack[VerifyOptions],
    ) -> Result:
        """Verify a condition on two runs, a and b, whose inputs both lie in a region.

        Args:
            holds: A function of the two Runs, such as lambda a, b: abs(a.y - b.y) <= 0.1.
            other: The model of run b, if it is not this one.
            given: A like function that relates the inputs a.x and b.x. Without it they are the same.
        """
        subjects = [self._subject, (other or self)._subject]
        question = _question.about_two(subjects[0], subjects[1], region, holds, given)
        return Result(_ask("verify", options, question=question, timeout=timeout), question, subjects)

    def equivalent(
        self,
        other: "Model",
        region: Where,
        *,
        within: float | None = None,
        scores: Names | None = None,
        timeout: float | None = None,
        **options: Unpack[SearchOptions],
    ) -> Comparison:
        """Decide whether another model gives the same class on a region or, if set, scores within a tolerance."""
        subjects = [self._subject, other._subject]
        asked = _pairs.question("equivalent", subjects, region, None, scores, within=within, sameclass=within is None)
        return Comparison(_ask("pair", options, question=asked, timeout=timeout), asked, subjects)

    def difference(
        self,
        other: "Model",
        region: Where,
        *,
        scores: Names | None = None,
        gap: float = 0.01,
        timeout: float | None = 60,
        **options: Unpack[Limits],
    ) -> Extent:
        """Bracket the largest difference from another model's scores on a region, to within a share of it."""
        subjects = [self._subject, other._subject]
        asked = _pairs.question("equivalent", subjects, region, None, scores, gap=gap)
        return Extent(_ask("pair", options, question=asked, timeout=timeout), asked, subjects)

    def monotone(
        self,
        region: Where,
        feature: str | int,
        *,
        score: str | int | None = None,
        direction: Literal["rising", "falling"] | None = None,
        within: float | None = None,
        timeout: float | None = None,
        **options: Unpack[SearchOptions],
    ) -> Comparison:
        """Decide whether a score keeps to a direction, by default either, as a feature grows and the others stay."""
        subjects = [self._subject]
        asked = _pairs.question("monotone", subjects, region, feature, score, within=within, direction=direction)
        return Comparison(_ask("pair", options, question=asked, timeout=timeout), asked, subjects)

    def fair(
        self,
        region: Where,
        protected: Names,
        *,
        within: float | None = None,
        scores: Names | None = None,
        timeout: float | None = None,
        **options: Unpack[SearchOptions],
    ) -> Comparison:
        """Decide whether changing only some features keeps the class or, if set, the scores within a tolerance."""
        subjects = [self._subject]
        asked = _pairs.question("fair", subjects, region, protected, scores, within=within)
        return Comparison(_ask("pair", options, question=asked, timeout=timeout), asked, subjects)

    def lipschitz(
        self,
        region: Where,
        *,
        norm: float = np.inf,
        scores: Names | None = None,
        gap: float = 0.01,
        timeout: float | None = 60,
        **options: Unpack[Limits],
    ) -> Extent:
        """Bracket the most that a score changes for each unit of distance, in the norm 1, 2 or inf, on a box."""
        if norm not in (1, 2, np.inf):
            raise InputError(f"there is no norm {norm!r}; choose 1, 2 or numpy.inf")
        subjects = [self._subject]
        asked = _pairs.question("lipschitz", subjects, region, None, scores, norm=f"{norm:g}", gap=gap)
        return Extent(_ask("pair", options, question=asked, timeout=timeout), asked, subjects)

    def bounds(self, region: Where, *, timeout: float | None = None, **options: Unpack[BoundsOptions]) -> Bounds:
        """Return arrays between which the outputs stay on a region, in real arithmetic."""
        (outputs,) = self._ranges(region, options, timeout, neurons=False)
        split = self._subject.outputs.split
        return Bounds(split(outputs["lower"].copy()), split(outputs["upper"].copy()))

    def neuron_bounds(
        self, region: Where, *, timeout: float | None = None, **options: Unpack[BoundsOptions]
    ) -> list[tuple[str, Bounds]]:
        """Return the name of each nonlinear layer, in order, with flat bounds on what enters it."""
        layers = self._ranges(region, options, timeout, neurons=True)[:-1]
        return [(layer["name"], Bounds(layer["lower"].copy(), layer["upper"].copy())) for layer in layers]

    def _ranges(self, region: Where, options: BoundsOptions, timeout: float | None, neurons: bool) -> list[Message]:
        question = _question.about_one(self._subject, region, None, optional=True)
        return list(_ask("bounds", options, question=question, timeout=timeout, neurons=neurons)["ranges"])

    def minimise(self, region: Where, expression: str, **options: Unpack[ExtremeOptions]) -> Extreme:
        """Find the least value on a region of an expression, such as "Y_0 - max(Y_1, Y_2)", to within a gap."""
        return self._extreme(region, expression, options, greatest=False)

    def maximise(self, region: Where, expression: str, **options: Unpack[ExtremeOptions]) -> Extreme:
        """Find the greatest value on a region of an expression, to within a gap."""
        return self._extreme(region, expression, options, greatest=True)

    def _extreme(self, region: Where, expression: str, options: ExtremeOptions, greatest: bool) -> Extreme:
        question = _question.about_one(self._subject, region, None, optional=True)
        reply = _ask("bounds.extreme", options, question=question, expression=expression, greatest=greatest)
        _, inputs, outputs = self._subject
        value, bound = reply["ends"].tolist()
        return Extreme(value, bound, inputs.values(reply["inputs"]), outputs.values(reply["outputs"]))

    def sample_bounds(
        self,
        data: Numbers,
        epsilon: float | None = None,
        *,
        norm: Norm = "inf",
        patch: int = 0,
        brightness: float = 0,
        contrast: float = 0,
        clip: tuple[float, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[BoundsOptions],
    ) -> Bounds:
        """Return batches between which the outputs stay around each sample. The arguments are as in robustness."""
        change = {"norm": norm_name(norm), "patch": patch, "brightness": brightness, "contrast": contrast}
        reply = _ask("bounds.samples", options, study=self._study(data, None, epsilon, clip) | change, timeout=timeout)
        outputs = self._subject.outputs
        lower, upper = (reply[end].reshape(-1, outputs.size).copy() for end in ("lower", "upper"))
        return Bounds(outputs.split_batch(lower), outputs.split_batch(upper))

    def reach(
        self,
        region: Where,
        holds: Holds | None = None,
        *,
        plot: tuple[int, int] | None = None,
        max_size: int = 1 << 30,
        timeout: float | None = None,
        **options: Unpack[Limits],
    ) -> ReachableSet:
        """Return a union of stars that holds every output on a region. For ReLUs it is exact, unless refine is set.

        Args:
            holds: A condition for the report, which shades where it fails.
            plot: The two outputs that the report draws.
            max_size: The most bytes for the stars, of which there can be very many.
        """
        question = _question.about_one(self._subject, region, holds, optional=True)
        reply = _ask("reach", options, question=question, timeout=timeout, max_size=max_size)
        return ReachableSet(reply, question, self._subject.outputs, plot)

    def robustness(
        self,
        data: Numbers,
        labels: Numbers,
        epsilon: float | None = None,
        *,
        norm: Norm = "inf",
        patch: int = 0,
        brightness: float = 0,
        contrast: float = 0,
        clip: tuple[float, float] | None = None,
        target: Any = None,
        radius: bool = False,
        precision: float | None = None,
        timeout: float | None = 10,
        **options: Unpack[SearchOptions],
    ) -> Robustness:
        """Ask of each sample whether a classifier keeps its label when every input may move by epsilon.

        Args:
            data: A batch of samples, or a DataFrame.
            labels: The class of each, or the name of the DataFrame's column that holds them.
            norm: With 2 or 1, epsilon limits that norm of all the changes together.
            patch: In place of epsilon, the side of a square of pixels that may lie anywhere and hold anything.
            brightness, contrast: Or else each pixel x becomes (1 + c) * x + b, for one b and one c within these.
            clip: (0, 1) for pixels, which then stay in that range.
            target: Ask only whether this class can be brought to the top.
            radius: Bracket each sample's largest safe epsilon too, up to epsilon and to within precision.
            timeout: For each query, in seconds.
        """
        if isinstance(labels, str):
            if labels not in getattr(data, "columns", ()):
                raise InputError(f"the data has no column {labels!r} to take the labels from")
            data, labels = data.drop(columns=labels), data[labels]
        study = self._study(data, labels, epsilon, clip) | {
            "norm": norm_name(norm),
            "patch": patch,
            "brightness": brightness,
            "contrast": contrast,
            "target": None if target is None else int(class_places(target, self.classes)[0]),
        }
        reply = _ask("robustness", options, study=study, radius=radius, precision=precision, timeout=timeout)
        return Robustness(reply, study, self._subject, data.index if hasattr(data, "columns") else None)

    def _study(
        self, data: Numbers, labels: Numbers | None, epsilon: float | None, clip: tuple[float, float] | None
    ) -> Message:
        if clip is not None and tuple(clip) != (0, 1):
            raise InputError(f"clip is {clip}, but a study can clip only to (0, 1); verify a ball() round each sample")
        rows, _ = self._subject.inputs.rows(data, "the data")
        if not len(rows):
            raise InputError("the data has no samples")
        return {
            "model": self._loaded,
            "inputs": rows,
            "labels": np.zeros(len(rows)) if labels is None else class_places(labels, self.classes),
            "pixels": clip is not None,
            "columns": self.columns,
            "classes": self.classes and [str(name) for name in self.classes],
            "shape": () if hasattr(data, "keys") or isinstance(data, tuple) else to_numpy(data[0]).shape,
            "epsilon": None if epsilon is None else float(epsilon),
        }

    def check(
        self, region: Where, holds: Holds | None = None, *, proof: Path, arithmetic: Arithmetic | None = None
    ) -> Certificate:
        """Check a certificate that verify wrote, without trusting the search. Raise CertificateError if it fails."""
        return check(_question.about_one(self._subject, region, holds), proof, arithmetic)

    def save_vnnlib(self, path: Path, region: Where, holds: Holds | None = None) -> None:
        """Write a question as VNN-LIB, which states the unwanted case: the opposite of the condition."""
        question = _question.about_one(self._subject, region, holds, optional=True)
        call("vnnlib", {"question": question, "path": absolute(path)})

    def save(self, path: Path) -> None:
        """Write the model as it was loaded, which is what a certificate is bound to. A module's is a .pt2 file."""
        if self._loaded.facts["external"]:
            raise InputError("the model keeps its weights in other files; copy those, or use save_onnx")
        call("write", {"path": absolute(path), "kind": "model", "data": self._loaded.args["data"]})

    def save_onnx(self, path: Path) -> None:
        """Write the model as ONNX, with fixed shapes."""
        call("write", {"path": absolute(path), "kind": "model", **call("onnx", {"model": self._loaded})})
