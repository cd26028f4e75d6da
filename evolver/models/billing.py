"""What a call may cost before it is sent, and what it did cost."""

from __future__ import annotations

from collections.abc import Callable

from archive.usage import Usage
from evolver.models.backends import Backend
from evolver.models.outcomes import Answer, Tokens
from evolver.models.prices import Prices
from evolver.models.replies import size
from evolver.models.request import Request
from evolver.settings.models import is_local

_FRAMING = 8  # tokens that a chat template puts around each message, and before the reply
_LONG_PROMPT = 16_000
_MOST_BYTES_PER_TOKEN = 8  # in whole documents; English has about four


def prompt_bound(request: Request) -> int:
    """The most tokens that the prompt can be, whatever its language and the tokenizer."""
    return _FRAMING + sum(_FRAMING + sum(map(size, m.values())) for m in request.messages)


class Billing:
    def __init__(self, prices: Prices, notify: Callable[[str], None]) -> None:
        self._prices = prices
        self._notify = notify

    def most(self, model: str, prompt: int, cap: int) -> Usage:
        return Usage(1, prompt, cap, self._prices.most_usd(model, prompt, cap))

    def bill(self, backend: Backend, prompt: int, cap: int, answer: Answer) -> Usage:
        model, tokens = backend.model, answer.tokens
        if tokens is None:
            self._notify(f"{model} reported no usage, so each byte is counted as a token.")
            tokens = Tokens(prompt, cap if answer.finish == "length" else min(cap, answer.written))
        cut = prompt > _LONG_PROMPT and 0 < tokens.prompt < prompt / _MOST_BYTES_PER_TOKEN
        if cut and not is_local(model):
            self._notify(
                f"{model} counted too few tokens for a long prompt, so its server may be cutting "
                "prompts short. If so, raise the server's context length."
            )
        backend.hidden_prompt = max(backend.hidden_prompt, tokens.prompt - prompt)
        return Usage(1, tokens.prompt, tokens.completion, self._prices.usd(model, *tokens))
