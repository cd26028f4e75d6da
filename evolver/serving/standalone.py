"""Legacy mode's runtime on the `openai` SDK alone. `evolver export` copies it into each file."""

import contextlib
import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import openai

from protocols.base import Reply
from protocols.text import extract_code, shorten

_MODEL: str | None = None
_MAX_TOKENS = 0
_FIELDS: dict[str, Any] = {}  # that the run added to each request
_ALIASES: dict[str, str] = {}  # the model that a name in the protocol means


@cache
def _client() -> openai.OpenAI:
    url = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or None
    return openai.OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY") or "none")


def _complete(request: dict[str, Any]) -> Any:
    """Some models refuse `temperature`, or want the output cap under another name."""
    try:
        return _client().chat.completions.create(**request).choices[0]
    except openai.BadRequestError as error:
        if "max_tokens" in request and "max_completion_tokens" in str(error):
            request["max_completion_tokens"] = request.pop("max_tokens")
        elif "temperature" in request and "temperature" in str(error):
            del request["temperature"]
        else:
            raise RuntimeError(f"the model refused the request: {error}") from error
        return _complete(request)


class BaseProtocol:
    context_char_limit = 90_000
    query_char_limit = 24_000
    messages_raw: Sequence[Any] = ()
    _extract_code = staticmethod(extract_code)
    _prepare_prompt_text = staticmethod(shorten)

    def _call_llm(self, messages: Sequence[Any], temperature: float = 0.0, **options: Any) -> str:
        given = {name: value for name, value in options.items() if value is not None}
        named = _ALIASES.get(given.get("model", ""), given.get("model"))
        request = given | {
            "model": named or os.environ.get("WORKER_MODEL") or _MODEL,
            "messages": messages,
            "temperature": temperature,
            "max_tokens": min(given.get("max_tokens", _MAX_TOKENS), _MAX_TOKENS),
        }
        extra = {name: value for name, value in _FIELDS.items() if name not in request}
        choice = _complete({**request, "extra_body": extra})
        if choice.finish_reason == "content_filter" or choice.message.refusal:
            raise RuntimeError(f"the model refused the request: {choice.message.refusal}")
        text = choice.message.content or ""
        if "</think>" in text:
            text = text.partition("</think>")[2].lstrip()
        return Reply(text, choice.message.to_dict())

    def _call_many(
        self, conversations: Sequence[Any], temperature: float = 0.0, **options: Any
    ) -> list[str]:
        def ask(messages: Sequence[Any]) -> str:
            return self._call_llm(messages, temperature, **options)

        with ThreadPoolExecutor() as pool:
            return list(pool.map(ask, conversations))


def _answer(protocol: Any, context: str, query: str, messages: Sequence[Any]) -> str:
    vars(protocol)["messages_raw"] = list(messages)
    perceived = protocol.perception(context)
    for attempt in (1, 2, 3):
        draft = str(protocol.cognition(query, perceived))
        if protocol.verification(draft, context):
            return draft
        feedback = (
            f"Attempt {attempt} failed verification. Check the context and answer again. "
            f"The rejected answer was: {draft[:2000]}"
        )
        if isinstance(perceived, dict):
            perceived["retry_feedback"] = feedback
        elif isinstance(perceived, str):
            perceived += f"\n\n{feedback}"
    raise RuntimeError("verification turned down all 3 answers")


def _main(answer: Any) -> None:
    if not (os.environ.get("WORKER_MODEL") or _MODEL):
        sys.exit("set WORKER_MODEL to the name of a model")
    try:
        task = json.load(sys.stdin.buffer)
        query, context = task["query"], task.get("context") or ""
    except (ValueError, LookupError, TypeError):
        sys.exit('give the task on stdin, as in {"query": "...", "context": "..."}')
    try:
        with contextlib.redirect_stdout(sys.stderr):
            text = answer(context, query, task.get("messages") or ())
    except (RuntimeError, openai.OpenAIError) as error:
        sys.exit(f"no answer: {error}")
    print(text)
