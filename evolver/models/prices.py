"""What tokens cost: the user's prices first, then the host's in the list of genai-prices."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from archive.calls import CallLog
from evolver.errors import BadInput
from evolver.settings.models import OFFLINE, is_local


class Listing(NamedTuple):
    provider: str  # its id in the list
    title: str
    model: str
    assumed: bool  # the host is not in the list, so this is the price of the model's maker


class Prices:
    """`url` is the endpoint that bills the model."""

    def __init__(self, given: Iterable[str]) -> None:
        self._given = dict(map(_parse, given))

    def is_set(self, model: str) -> bool:
        """Its price does not come from the list."""
        return model in self._given or is_local(model) or model == OFFLINE

    def knows(self, model: str, url: str = "") -> bool:
        return self.is_set(model) or _listing(model, url) is not None

    def doubt(self, model: str, url: str) -> str | None:
        """What the user should know of this price."""
        if self.is_set(model) or (listing := _listing(model, url)) is None or not listing.assumed:
            return None
        return (
            f"The prices at {url} are unknown, so {listing.title}'s price for {model} is assumed. "
            f"Give another with --price {model}=INPUT/OUTPUT, or 0/0 if the server is free."
        )

    def usd(
        self,
        model: str,
        prompt: int,
        completion: int,
        cache_read: int = 0,
        cache_write: int = 0,
        *,
        url: str = "",
    ) -> float:
        """Zero for a model with no price. The cached tokens are parts of `prompt`."""
        if rates := self._given.get(model):
            return round((prompt * rates[0] + completion * rates[1]) / 1e6, 10)
        if self.is_set(model) or (listing := _listing(model, url)) is None:
            return 0.0
        read = min(cache_read, prompt)
        return _listed(listing, prompt, completion, read, min(cache_write, prompt - read))

    def most_usd(self, model: str, prompt: int, completion: int, *, url: str = "") -> float:
        """Some providers charge extra for a prompt that they write to their cache."""
        return max(self.usd(model, prompt, completion, 0, new, url=url) for new in (0, prompt))


def unpriced(calls: CallLog, given: Iterable[str]) -> tuple[str, ...]:
    """The models that a total of the journal's dollars leaves out. `given` is `--price`."""
    prices = Prices(given)
    return tuple(model for model in calls.free_models() if not prices.is_set(model))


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
def _listing(model: str, url: str) -> Listing | None:
    """A listed host that lacks the model gives None: its maker's price may be a fifth of it."""
    from genai_prices.data_snapshot import get_snapshot

    listed = get_snapshot()
    try:
        host = listed.find_provider(None, None, url).id
    except LookupError:
        host = None
    for name in dict.fromkeys((model, model.rpartition("/")[2])):  # as in openai/gpt-5
        try:
            provider, _ = listed.find_provider_model(name, None, host, None)
        except LookupError:
            continue
        return Listing(provider.id, provider.name, name, assumed=host is None)
    return None


@lru_cache(maxsize=4096)
def _listed(
    listing: Listing, prompt: int, completion: int, cache_read: int, cache_write: int
) -> float:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=prompt,
        output_tokens=completion,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )
    price = calc_price(usage, model_ref=listing.model, provider_id=listing.provider)
    return round(float(price.total_price), 10)
