"""What tokens cost: the user's prices first, then the list that genai-prices bundles."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache, lru_cache

from evolver.errors import BadInput
from evolver.settings.models import OFFLINE, is_local


class Prices:
    def __init__(self, given: Iterable[str]) -> None:
        self._given = dict(map(_parse, given))

    def knows(self, model: str) -> bool:
        return model in self._given or _is_free(model) or _listed_name(model) is not None

    def usd(
        self, model: str, prompt: int, completion: int, cache_read: int = 0, cache_write: int = 0
    ) -> float:
        """Zero for a model with no price. The cached tokens are parts of `prompt`."""
        if rates := self._given.get(model):
            return round((prompt * rates[0] + completion * rates[1]) / 1e6, 10)
        if _is_free(model) or (name := _listed_name(model)) is None:
            return 0.0
        cache_read = min(cache_read, prompt)
        return _listed(name, prompt, completion, cache_read, min(cache_write, prompt - cache_read))

    def most_usd(self, model: str, prompt: int, completion: int) -> float:
        """Some providers charge extra for a prompt that they write to their cache."""
        return max(self.usd(model, prompt, completion, 0, written) for written in (0, prompt))


def _is_free(model: str) -> bool:
    return is_local(model) or model == OFFLINE


def _parse(entry: str) -> tuple[str, tuple[float, float]]:
    model, _, rates = entry.rpartition("=")
    try:
        prompt, completion = map(float, rates.split("/"))
    except ValueError:
        prompt = completion = math.nan
    if not (model.strip() and 0 <= prompt < math.inf and 0 <= completion < math.inf):
        raise BadInput(
            f"the price {entry!r} is not MODEL=INPUT/OUTPUT in dollars for a million tokens, "
            "such as my-model=0.5/1.5"
        )
    return model.strip(), (prompt, completion)


@cache
def _listed_name(model: str) -> str | None:
    """Routers put the vendor in front, as in openai/gpt-5."""
    for name in dict.fromkeys((model, model.rpartition("/")[2])):
        try:
            _listed(name, 1, 1, 0, 0)
        except LookupError:
            continue
        return name
    return None


@lru_cache(maxsize=4096)
def _listed(name: str, prompt: int, completion: int, cache_read: int, cache_write: int) -> float:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=prompt,
        output_tokens=completion,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )
    return round(float(calc_price(usage, model_ref=name).total_price), 10)
