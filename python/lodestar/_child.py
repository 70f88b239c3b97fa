"""The lodestar process that answers this one's calls.

Threads of their own read and write its pipes. Python raises KeyboardInterrupt only in the main thread, so Ctrl-C can
never leave half a message in them. The child ends when its input does, which is at the latest when this process dies.
"""

import atexit
import contextlib
import io
import itertools
import os
import queue
import signal
import subprocess
import sys
import threading
import warnings
from typing import Any

from . import _errors, _wire
from ._errors import CrashError
from ._progress import Display, ProgressOption
from ._wire import Message

_TICK = 0.1  # seconds between looks at the progress, and at Ctrl-C on Windows
_LAST_WORDS = 2000  # bytes of a dead child's standard error that are shown
_PATIENCE = 2.0  # seconds for the child to end by itself


def find_binary() -> str:
    """Return the path of the binary: the one that LODESTAR_BINARY names, or else the package's own."""
    name = "lodestar.exe" if sys.platform == "win32" else "lodestar"
    return os.environ.get("LODESTAR_BINARY") or os.path.join(os.path.dirname(__file__), "bin", name)


class Child:
    """A running `lodestar serve`. Any number of threads may call it at once."""

    def __init__(self) -> None:
        self._binary = find_binary()
        # In a group of its own, it does not get the terminal's Ctrl-C.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
        pipe = subprocess.PIPE
        try:
            # Unbuffered pipes have no locks, so a fork can close them.
            self.process = subprocess.Popen(
                [self._binary, "serve"], stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, **apart
            )
        except OSError as error:
            raise CrashError(
                f"cannot start {self._binary}: {error.strerror}; install the wheel for this platform, "
                "or set LODESTAR_BINARY to a lodestar binary"
            ) from error
        self._pipes: list[Any] = [self.process.stdin, self.process.stdout, self.process.stderr]
        self._ids = itertools.count(1)
        self._outbox: queue.SimpleQueue[list[bytes] | None] = queue.SimpleQueue()
        self._inboxes: dict[int, queue.SimpleQueue[Message]] = {}
        self._last_words = b""
        self.death: str | None = None  # why it answers no more
        self._listener = threading.Thread(target=self._listen, name="lodestar errors", daemon=True)
        self._listener.start()
        threading.Thread(target=self._write, name="lodestar requests", daemon=True).start()
        threading.Thread(target=self._read, name="lodestar replies", daemon=True).start()

    def new_id(self) -> int:
        """Return an ID for a call. That of a load is also the model's handle."""
        return next(self._ids)

    def call(self, name: str, args: Message, progress: ProgressOption = False, call_id: int = 0) -> Message:
        """Return the result of a call. Any exception meanwhile, such as KeyboardInterrupt, stops it."""
        call_id = call_id or self.new_id()
        try:
            request = _wire.encode({"id": call_id, "call": name, "args": args})
        except ValueError:
            raise _errors.InputError("an option is NaN or infinite; give a finite number, or leave it out") from None
        inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        display = Display(name, progress)
        try:
            self._inboxes[call_id] = inbox
            self._outbox.put(request)
            reply, cautions = self._wait(inbox, display)
        except BaseException:
            self.drop(call_id)
            raise
        finally:
            self._inboxes.pop(call_id, None)
            display.close()
        for caution in cautions:
            warnings.warn(caution, RuntimeWarning, stacklevel=_callers_level())
        if "error" in reply:
            raise _errors.from_reply(reply["kind"], reply["error"])
        return reply["result"] or {}

    def _wait(self, inbox: queue.SimpleQueue[Message], display: Display) -> tuple[Message, list[str]]:
        cautions: list[str] = []
        while True:
            if self.death is not None and inbox.empty():
                raise CrashError(self.death)
            try:
                message = inbox.get(timeout=_TICK)
            except queue.Empty:
                message = {}
            if "result" in message or "error" in message:
                return message, cautions
            if "warning" in message:
                cautions.append(message["warning"])
            display.update(message.get("progress"))

    def drop(self, call_id: int) -> None:
        """Stop a call, and free any model that it loaded. It takes no lock, so a finalizer may call it."""
        if self.death is None:
            self._outbox.put(_wire.encode({"id": call_id, "call": "drop"}))

    def _write(self) -> None:
        with self._pipes[0] as pipe, contextlib.suppress(OSError):  # the reader reports a death
            for pieces in iter(self._outbox.get, None):
                _wire.write(pipe, pieces)
                pieces.clear()  # not to hold a large request while idle

    def _listen(self) -> None:
        with self._pipes[2] as pipe:
            while chunk := pipe.read(_wire.PIPE_BUFFER):
                self._last_words = (self._last_words + chunk)[:_LAST_WORDS]

    def _read(self) -> None:
        stream = io.BufferedReader(self._pipes[1], _wire.PIPE_BUFFER)
        try:
            hello = _wire.read(stream)
            if hello["protocol"] == _wire.PROTOCOL:
                while True:
                    self._deliver(_wire.read(stream))
            death = (
                f"{self._binary} speaks version {hello['protocol']} of the protocol, and this package version "
                f"{_wire.PROTOCOL}; unset LODESTAR_BINARY, or install the package that goes with it"
            )
        except EOFError:
            self.close()
            death = self._post_mortem()
        except Exception as error:
            death = f"the answers of {self._binary} cannot be read: {error!r}"
        self.death = death
        for inbox in list(self._inboxes.values()):
            inbox.put({})
        stream.close()
        self.close()

    def _deliver(self, message: Message) -> None:
        inbox = self._inboxes.get(message["id"])
        if inbox is not None:  # or else the call was dropped
            inbox.put(message)

    def _post_mortem(self) -> str:
        self._listener.join(_PATIENCE)
        status = self.process.returncode
        how = f"ended with status {status}" if status >= 0 else f"was ended by a signal ({signal.strsignal(-status)})"
        if status == -9:
            how += ", as happens when memory runs out; if so, set a lower memory="
        said = self._last_words.decode(errors="replace").strip()
        return f"the lodestar process {how}. The next call starts another." + (f" It said:\n{said}" if said else "")

    def close(self) -> None:
        """End the child, and wait for that."""
        self._outbox.put(None)
        try:
            self.process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def disown(self) -> None:
        """Let go of the parent's child in a forked process, which would otherwise keep its input open."""
        self.death = "the call began before this process was forked"
        self.process.returncode = 0  # it is not this process's to wait for
        for pipe in self._pipes:
            pipe.close()


def _callers_level() -> int:
    """Return the stacklevel of the first caller outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


_current: Child | None = None
_starting = threading.RLock()


def current() -> Child:
    """Return this process's child, and start one if none is running."""
    global _current
    with _starting:
        if _current is None or _current.death is not None or _current.process.poll() is not None:
            _current = Child()
        return _current


@atexit.register
def _close() -> None:
    if _current is not None:
        _current.close()


def _after_fork() -> None:
    global _current, _starting
    if _current is not None:
        _current.disown()
    _current, _starting = None, threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _starting.acquire(), after_in_parent=lambda: _starting.release(), after_in_child=_after_fork
    )
