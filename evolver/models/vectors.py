"""Embeddings as text, which is how the journal keeps every reply."""

from __future__ import annotations

import base64
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Embedding:
    model: str  # vectors of two models cannot be compared
    packed: str = field(repr=False)

    @property
    def data(self) -> bytes:
        """Little-endian float32, of length one."""
        return base64.b64decode(self.packed)

    @property
    def dimensions(self) -> int:
        return len(self.data) // 4


def pack(vector: Sequence[float]) -> str:
    """Scaled to length one, so that a dot product is a cosine. Raises `ValueError`."""
    length = math.hypot(*vector)
    if not 0 < length < math.inf:
        raise ValueError("a vector needs a finite length above zero")
    data = struct.pack(f"<{len(vector)}f", *(value / length for value in vector))
    return base64.b64encode(data).decode()
