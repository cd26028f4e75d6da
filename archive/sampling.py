"""Choosing a parent: good ones more often, well-tried ones less."""

from __future__ import annotations

import random
from collections.abc import Mapping


def select(
    scores: Mapping[str, float | None],
    visits: Mapping[str, int],
    rng: random.Random,
    tau: float = 0.5,
    alpha: float = 0.5,
) -> str:
    """Draw a hash from a softmax over `score - alpha * log(1 + visits)`; `tau` 0 takes the top.

    Scores are standardised first. Unscaled, one visit would outweigh a ten-point lead, and the
    same settings could not serve both accuracies and unbounded scores.
    """
    import numpy as np  # slow to import, and readers of an archive never sample

    shas = [sha for sha, score in scores.items() if score is not None] or list(scores)
    values = np.array([scores[sha] or 0.0 for sha in shas])
    values /= np.abs(values).max() or 1.0  # so that squaring cannot overflow
    spread = values.std()
    scaled = (values - values.mean()) / spread if spread > 1e-12 else np.zeros(len(shas))
    merit = scaled - alpha * np.log1p([visits.get(sha, 0) for sha in shas])
    if tau == 0:
        return shas[int(merit.argmax())]
    return rng.choices(shas, np.exp((merit - merit.max()) / tau).tolist())[0]
