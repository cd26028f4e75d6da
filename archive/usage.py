"""What model calls cost."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple


class Usage(NamedTuple):
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usd: float = 0.0  # an unpriced model adds nothing

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def to_json(self) -> dict[str, float]:
        return {**self._asdict(), "tokens": self.tokens}

    def plus(self, other: Usage) -> Usage:
        return total((self, other))

    def times(self, factor: float) -> Usage:
        """Rounded up, for estimates."""
        calls, prompt, completion = (math.ceil(count * factor) for count in self[:3])
        return Usage(calls, prompt, completion, round(self.usd * factor, 10))

    def minus(self, other: Usage) -> Usage:
        return total((self, Usage._make(-part for part in other)))


def total(usages: Iterable[Usage]) -> Usage:
    calls = prompt = completion = 0
    usd = 0.0
    for usage in usages:
        calls += usage.calls
        prompt += usage.prompt_tokens
        completion += usage.completion_tokens
        usd += usage.usd
    # Rounded so that the order of the terms cannot show in the sum.
    return Usage(calls, prompt, completion, round(usd, 10))
