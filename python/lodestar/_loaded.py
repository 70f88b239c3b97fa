"""A model as the child knows it. Each child loads it when it is first asked about it."""

import os
import weakref
from typing import Any, TypeAlias

from . import _child
from ._errors import InputError
from ._progress import ProgressOption
from ._wire import Message

Path: TypeAlias = str | os.PathLike[str]


def absolute(path: Path) -> str:
    """Return a path that means the same to the child, whose working directory is that of its start."""
    return os.path.join(os.getcwd(), os.fspath(path))


class Loaded:
    """The bytes of a model and how to read them: all that another child needs, after a crash or in another process."""

    def __init__(self, args: Message) -> None:
        self.args = args
        self.facts: Message = {}
        self._place: tuple[_child.Child, int] | None = None
        self.handle(_child.current(), progress=None)

    def handle(self, child: _child.Child, progress: ProgressOption = False) -> int:
        """Return the model's handle in a child. Threads that race here load it twice, which does no harm."""
        place = self._place
        if place is not None and place[0] is child:
            return place[1]
        handle = child.new_id()
        free = weakref.finalize(self, child.drop, handle)
        facts = child.call("load", self.args, progress, handle)
        if "data" in facts:
            self.args = {**self.args, "data": facts.pop("data")}
        if self.facts and facts["external"] != self.facts["external"]:
            free()
            raise InputError(f"the weights beside {self.args['path']} have changed since it was loaded; load it again")
        self.facts, self._place = facts, (child, handle)
        return handle

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_place": None}


def call(name: str, args: Message, progress: ProgressOption = False) -> Message:
    """Ask this process's child. The arguments hold models where the protocol has handles."""
    child = _child.current()

    def handles(value: Any) -> Any:
        if isinstance(value, Loaded):
            return value.handle(child)
        if isinstance(value, tuple):
            return [handles(item) for item in value]
        return {key: handles(item) for key, item in value.items()} if isinstance(value, dict) else value

    return child.call(name, handles(args), progress)
