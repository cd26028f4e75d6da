"""Frames between the engine and a child: four bytes of length, then a JSON `[tag, body]`."""

import json
import re
import socket
from typing import Any

from sandbox.errors import ChildFailed

HEADER_BYTES = 4
CHUNK_BYTES = 1 << 16

Frame = tuple[str, Any]

_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not plain data, so it cannot leave the sandbox")


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain)


def _to_bytes(value: Any) -> bytes:
    # A lone surrogate becomes "?": no database, terminal or endpoint would take it.
    return _ENCODER.encode(value).encode("utf-8", "replace")


def encode(tag: str, body: Any) -> bytes:
    data = _to_bytes([tag, body])
    return len(data).to_bytes(HEADER_BYTES, "big") + data


class Decoder:
    """Turns bytes into frames. Whatever the bytes are, it raises nothing but `ChildFailed`."""

    def __init__(self, max_bytes: int = 1 << 32) -> None:
        self._max_bytes = max_bytes
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> Frame | None:
        """The next frame, if all of it has come. One too large is refused by its header."""
        if len(self._buffer) < HEADER_BYTES:
            return None
        size = int.from_bytes(self._buffer[:HEADER_BYTES], "big")
        if size > self._max_bytes:
            cause = f"sent {size:,} bytes at once, and the limit is {self._max_bytes:,}"
            raise ChildFailed("too large", cause)
        end = HEADER_BYTES + size
        if len(self._buffer) < end:
            return None
        data = self._buffer[HEADER_BYTES:end]
        del self._buffer[:end]
        return _parse(data)


def _parse(data: bytearray) -> Frame:
    try:
        value = json.loads(data.decode())
        if _ESCAPED_SURROGATE.search(data):
            value = json.loads(_to_bytes(value))
    except (ValueError, RecursionError):
        raise ChildFailed("bad frame", "sent a frame that is not readable JSON") from None
    if type(value) is list and len(value) == 2 and type(value[0]) is str:
        return value[0], value[1]
    raise ChildFailed("bad frame", "sent a frame of an unknown shape")


def receive(sock: socket.socket, decoder: Decoder) -> Frame:
    """Block for a frame. Raises `EOFError` when the other end has gone."""
    while (frame := decoder.take()) is None:
        if not (data := sock.recv(CHUNK_BYTES)):
            raise EOFError
        decoder.feed(data)
    return frame
