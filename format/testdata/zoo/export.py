"""What the zoo knows of one exported model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Export:
    file: Path
    example: Sequence[Array]  # one array for each input; only the floating-point ones move
    run: Callable[[Sequence[Array]], Array]  # the framework's own outputs, flattened and joined
    radius: float = 0.01
    flags: Sequence[str] = ()


# A maker exports a model to a path, which lacks its suffix.
Maker = Callable[[Path], Export]
