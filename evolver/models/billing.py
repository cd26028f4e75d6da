"""What a call may cost before it is sent, and what it did cost."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

from archive.usage import Usage
from evolver.models.backends import Backend
from evolver.models.messages import size
from evolver.models.outcomes import Answer, Tokens
from evolver.models.prices import Prices
from evolver.models.request import Request
from evolver.settings.models import is_local

_FRAMING = 8  # tokens that a chat template puts around each message, and before the reply
_TOOLS_PREAMBLE = 1024  # the instructions that a provider adds on how to call them
_IMAGE = 16_384  # tokens; an image's bytes say nothing of them, and its URL even less
_MOST_CHOICES = 128  # providers refuse a larger `n`
_LONG_PROMPT = 16_000
_MOST_BYTES_PER_TOKEN = 8  # in whole documents; English has about four


class Bound(NamedTuple):
    """The most tokens that a request can take, whatever its language and the tokenizer."""

    prompt: int
    completion: int

    @classmethod
    def of(cls, request: Request, cap: int) -> Bound:
        if request.plain:
            texts = (_FRAMING + sum(map(size, message.values())) for message in request.messages)
            return cls(_FRAMING + sum(texts), cap)
        preamble = _TOOLS_PREAMBLE if request.fields.get("tools") else 0
        choices = request.fields.get("n")
        return cls(
            preamble + _most_tokens([request.messages, request.fields]),
            cap * (min(max(1, choices), _MOST_CHOICES) if isinstance(choices, int) else 1),
        )


def _most_tokens(value: object) -> int:
    if isinstance(value, Mapping):
        return _FRAMING + sum(
            _IMAGE if name == "image_url" else size(name) + _most_tokens(item)
            for name, item in value.items()
        )
    if isinstance(value, list | tuple):
        return 1 + sum(map(_most_tokens, value))
    return 2 + size(value if isinstance(value, str) else json.dumps(value))


class Billing:
    def __init__(self, prices: Prices, notify: Callable[[str], None]) -> None:
        self._prices = prices
        self._notify = notify

    def most(self, backend: Backend, bound: Bound) -> Usage:
        prompt = bound.prompt + backend.hidden_prompt
        usd = self._prices.most_usd(backend.model, prompt, bound.completion, url=backend.endpoint)
        return Usage(1, prompt, bound.completion, round(usd * backend.markup, 10))

    def bill(self, backend: Backend, request: Request, bound: Bound, answer: Answer) -> Usage:
        model, tokens = backend.model, answer.tokens
        if tokens is None:
            # Reasoning may be hidden, so the reply's length is no bound.
            if answer.status == 200:
                self._notify(
                    f"{model} reported no usage, so such a call is charged the most that it can "
                    "have cost: a token for each byte of the prompt, and the whole output cap."
                )
            tokens = Tokens(
                max(bound.prompt + backend.hidden_prompt, answer.counted_prompt), bound.completion
            )
        elif request.plain and not is_local(model) and _seems_cut(bound, tokens):
            self._notify(
                f"{model} counted too few tokens for a long prompt, so its server may be cutting "
                "prompts short. If so, raise the server's context length."
            )
        backend.hidden_prompt = max(backend.hidden_prompt, tokens.prompt - bound.prompt)
        usd = self._prices.usd(model, *tokens, url=backend.endpoint)
        # A proxy that knows no price reports 0, so that does not overrule the user's.
        if answer.usd or (answer.usd == 0 and not self._prices.is_set(model)):
            backend.markup = max(backend.markup, answer.usd / usd if usd else 1.0)
            usd = round(answer.usd, 10)
        elif doubt := self._prices.doubt(model, backend.endpoint):
            self._notify(doubt)
        return Usage(1, tokens.prompt, tokens.completion, usd)


def _seems_cut(bound: Bound, tokens: Tokens) -> bool:
    return bound.prompt > _LONG_PROMPT and 0 < tokens.prompt < bound.prompt / _MOST_BYTES_PER_TOKEN
