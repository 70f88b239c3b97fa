"""Messages as bytes. internal/app/serve/doc.go has the format."""

import json
import struct
from typing import IO, Any

import numpy as np

PROTOCOL = 1
PIPE_BUFFER = 1 << 16

Message = dict[str, Any]


def encode(message: Message) -> list[bytes]:
    """Return the pieces of a frame. Each array or bytes in the message becomes a part, and leaves its place behind."""
    parts = [b""]

    def attach(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            value = value.astype("<f8", copy=False).tobytes()
        if not isinstance(value, bytes):
            raise TypeError(f"an option cannot be a {type(value).__name__}; give a number or a string")
        parts.append(value)
        return len(parts) - 1

    parts[0] = json.dumps(message, default=attach, allow_nan=False, check_circular=False).encode()
    return [struct.pack(f"<I{len(parts)}Q", len(parts), *map(len, parts)), *parts]


def write(pipe: IO[bytes], pieces: list[bytes]) -> None:
    """Write a frame to an unbuffered pipe: a small one at once, and a large one without copying it."""
    if sum(map(len, pieces)) <= PIPE_BUFFER:
        pieces = [b"".join(pieces)]
    for piece in pieces:
        rest = memoryview(piece)
        while rest:
            rest = rest[pipe.write(rest) :]


def read(stream: IO[bytes]) -> Message:
    """Return the next message, with its arrays in their places. Raise EOFError if there is no whole one."""

    def exactly(size: int) -> bytes:
        data = stream.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def resolve(value: Message) -> object:
        if isinstance(value.get("$floats"), int):
            return np.frombuffer(parts[value["$floats"]], "<f8")
        if isinstance(value.get("$bytes"), int):
            return parts[value["$bytes"]]
        return value

    (count,) = struct.unpack("<I", exactly(4))
    parts = [exactly(size) for size in struct.unpack(f"<{count}Q", exactly(8 * count))]
    message: Message = json.loads(parts[0], object_hook=resolve)
    return message
