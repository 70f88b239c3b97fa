"""Prove properties of neural networks, or find inputs that break them.

model = lodestar.load(module, example=x)
near = lodestar.ball(x, 0.03, clip=(0, 1))
result = model.verify(near, lambda x, y: y.argmax() == 7, timeout=10)
"""

from ._errors import (
    CertificateError,
    CrashError,
    ExportError,
    InputError,
    LodestarError,
    TimeLimitError,
    UndecidedError,
)
from ._expression import Condition, Expression
from ._load import load
from ._model import Model
from ._pairs import Comparison, Extent
from ._progress import Progress
from ._question import Run
from ._reach import ReachableSet, Star
from ._region import Region, ball, box, valid_inputs
from ._result import Approach, Bounds, Certificate, Counterexample, Extreme, Result
from ._robustness import Robustness

__all__ = [
    "Approach",
    "Bounds",
    "Certificate",
    "CertificateError",
    "Comparison",
    "Condition",
    "Counterexample",
    "CrashError",
    "ExportError",
    "Expression",
    "Extent",
    "Extreme",
    "InputError",
    "LodestarError",
    "Model",
    "Progress",
    "ReachableSet",
    "Region",
    "Result",
    "Robustness",
    "Run",
    "Star",
    "TimeLimitError",
    "UndecidedError",
    "ball",
    "box",
    "load",
    "valid_inputs",
]
