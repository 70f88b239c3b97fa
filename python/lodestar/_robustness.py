"""Robustness on a data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Floats, Numbers, floats, to_numpy
from ._errors import InputError
from ._question import Subject
from ._result import Counterexample, Reported
from ._wire import Message


def class_places(labels: Numbers, classes: Sequence[Any] | None) -> Floats:
    """Return the place of each label among a model's outputs. Numbers are places, unless its classes are numbers."""
    given = to_numpy(labels)
    if given.squeeze().ndim > 1:
        raise InputError(f"the labels have shape {given.shape}; give one class for each sample, not a one-hot row")
    names = given.ravel().tolist()
    has_words = any(isinstance(name, str) for name in names)
    if not classes and has_words:
        raise InputError("the labels are names, but the model's classes have none; load it with classes=[...]")
    if not classes or (isinstance(classes[0], str) and not has_words):
        return floats(names, "the labels")
    places = {name: place for place, name in enumerate(classes)}
    for name in names:
        if name not in places:
            raise InputError(f"the label {name!r} is not one of the model's classes, {list(classes)}")
    return np.array([places[name] for name in names], dtype=np.float64)


class Robustness(Reported):
    """What became of each sample. The arrays have an entry for each; classes are places among the outputs.

    Attributes:
        clean_accuracy: The share of the samples that are classified correctly.
        attacked_accuracy: The share that are correct, with no counterexample known.
        certified_accuracy: The share that are proved to have none. The robust accuracy lies between the last two.
        index: The sample's row in the data. With a target, the samples of that class are left out.
        status: "certified", "attacked", "undecided" or "misclassified".
        label, predicted: Its class, and the model's for it.
        rival: The class that its counterexample favours, or -1.
        arithmetic: That of its proof, or "".
        safe_radius, unsafe_radius: With radius=True, the largest radius proved safe and the least found unsafe;
            NaN where there is none.
        counterexamples: Those of the attacked samples, by their index.
        attacks: Likewise, in the user's terms: the features that changed, the patch's place, or the lighting.
        seconds: The time taken in all.
    """

    def __init__(self, reply: Message, study: Message, subject: Subject, row_names: Any) -> None:
        found = {key: reply[key] for key in ("record", "inputs", "outputs")}
        super().__init__(reply["sentence"], "robustness.page", {"study": study, **found})
        report = reply["report"]
        samples = report["samples"]
        self._row_names = row_names
        self.clean_accuracy: float = report["clean_accuracy"]
        self.attacked_accuracy: float = report["attacked_accuracy"]
        self.certified_accuracy: float = report["certified_accuracy"]
        self.seconds: float = report["seconds"]
        self.index: NDArray[np.int_] = np.array([s["index"] for s in samples])
        self.status: NDArray[np.str_] = np.array([s["status"] for s in samples])
        self.label: NDArray[np.int_] = np.array([s["label"] for s in samples])
        self.predicted: NDArray[np.int_] = np.array([s["predicted"] for s in samples])
        self.rival: NDArray[np.int_] = np.array([s["rival"] for s in samples])
        self.arithmetic: NDArray[np.str_] = np.array([s.get("arithmetic", "") for s in samples])
        self.safe_radius: Floats = np.array([s.get("radius", {}).get("safe") for s in samples], dtype=float)
        self.unsafe_radius: Floats = np.array([s.get("radius", {}).get("unsafe") for s in samples], dtype=float)
        self.attacks: dict[int, dict[str, Any]] = {s["index"]: s["attack"] for s in samples if "attack" in s}
        attacked = self.index[self.status == "attacked"].tolist()
        inputs = reply["inputs"].reshape(-1, subject.inputs.size)
        outputs = reply["outputs"].reshape(-1, subject.outputs.size)
        self.counterexamples: dict[int, Counterexample] = {
            index: Counterexample(subject.inputs.values(x), subject.outputs.values(y))
            for index, x, y in zip(attacked, inputs, outputs, strict=True)
        }

    def __bool__(self) -> bool:
        raise TypeError("a study is neither true nor false; compare its certified_accuracy with what you need")

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each sample, under the index of the data if that had one."""
        import pandas

        names = ["label", "predicted", "status", "rival", "arithmetic"]
        if not (np.isnan(self.safe_radius) & np.isnan(self.unsafe_radius)).all():
            names += ["safe_radius", "unsafe_radius"]
        index = self.index if self._row_names is None else self._row_names[self.index]
        return pandas.DataFrame({name: getattr(self, name) for name in names}, index=index)
