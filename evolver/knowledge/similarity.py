"""Exact cosine search with numpy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]


def matrix(vectors: Sequence[bytes]) -> Matrix:
    """One row for each. There must be at least one."""
    return np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1)


def nearest(rows: Matrix, queries: Sequence[bytes], limit: int) -> list[tuple[int, float]]:
    """Row numbers, with the similarity of each to the query that it is closest to."""
    # Not BLAS, whose threads cost more than they save here, and whose sums vary with the row.
    scores = np.einsum("rd,qd->rq", rows, matrix(queries)).max(axis=1)
    return [(int(row), float(scores[row])) for row in np.argsort(-scores, kind="stable")[:limit]]
