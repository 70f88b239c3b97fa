"""The line that a long call shows."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

_DELAY = 0.5  # seconds before a call counts as long
_BAR = 20


class Progress(NamedTuple):
    """How far a call has got. It is for showing, and proves nothing."""

    seconds: float
    done: int = 0
    unit: str = ""  # of done: "subproblems", "samples" or "stars"; empty if the call counts nothing
    share: float | None = None  # of the region that is proved, or of the samples; None if it is not known

    def __str__(self) -> str:
        text = f"{self.seconds:.1f} s"
        if self.share is not None:
            text += f"  [{'=' * int(_BAR * self.share):{_BAR}}] {int(1000 * self.share) / 10:.1f}%"
        return f"{text}  {self.done:,} {self.unit}" if self.unit else text


# None shows a line in a terminal or a notebook, True anywhere, and False nowhere. A function gets each state instead.
ProgressOption: TypeAlias = bool | Callable[[Progress], object] | None

_line = threading.Lock()  # held by the call that draws, since there is only one line


def _is_watched() -> bool:
    stream = sys.stderr
    return stream is not None and (stream.isatty() or "ipykernel" in sys.modules)


class Display:
    """Shows the progress of one call."""

    def __init__(self, title: str, option: ProgressOption) -> None:
        self._title = title
        self._option = option
        self._start = time.monotonic()
        self._news: dict[str, Any] = {}
        self._width = 0  # of what is on the line; while it is not 0, this holds the line

    def update(self, news: dict[str, Any] | None) -> None:
        """Show the time, and any news."""
        self._news = news or self._news
        state = Progress(time.monotonic() - self._start, **self._news)
        if callable(self._option):
            self._option(state)
            return
        wanted = _is_watched() if self._option is None else self._option
        if wanted and state.seconds >= _DELAY and (self._width or _line.acquire(blocking=False)):
            text = f"{self._title}  {state}".ljust(self._width)
            self._width = len(text)
            print("\r" + text, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Clear the line."""
        if self._width:
            _line.release()
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
