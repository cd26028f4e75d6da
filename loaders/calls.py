"""What a candidate's request to a model may hold."""

import json
from collections.abc import Mapping
from typing import Any

from loaders.contract import Json, Message

_ROLES = ("system", "developer", "user", "assistant", "tool")
_MAX_TEMPERATURE = 2.0
_OPTIONS: dict[str, tuple[type, ...]] = {
    "model": (str,),
    "max_tokens": (int,),
    "response_format": (dict,),
    "tools": (list,),
    "tool_choice": (str, dict),
}


class InvalidCall(ValueError):
    """The message says how to mend it."""


def checked_call(call: Any) -> tuple[list[Message], float, Json]:
    """Its messages, its temperature, and the options that it sets."""
    match call:
        case {"messages": [_, *_] as messages, "temperature": temperature, **options}:
            whole = [_message(message) for message in messages]
        case _:
            raise InvalidCall(
                'messages must be a list such as [{"role": "user", "content": "..."}]'
            )
    if type(temperature) not in (int, float) or not 0 <= temperature <= _MAX_TEMPERATURE:
        raise InvalidCall(f"temperature must be a number from 0 to {_MAX_TEMPERATURE:g}")
    try:
        json.dumps([options, [m for m in whole if not _is_text(m)]], allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise InvalidCall(f"a request must be JSON data: {error}") from None
    return whole, float(temperature), checked_options(options)


def checked_options(given: Mapping[Any, Any]) -> dict[str, Any]:
    """Without those that are None."""
    options = {name: value for name, value in given.items() if value is not None}
    for name, value in options.items():
        if name not in _OPTIONS:
            raise InvalidCall(f"there is no option {name[:80]}; there are {', '.join(_OPTIONS)}")
        if type(value) not in _OPTIONS[name]:
            raise InvalidCall(f"{name} must be of type {_OPTIONS[name][0].__name__}")
    if options.get("max_tokens", 1) < 1:
        raise InvalidCall("max_tokens must be at least 1")
    return options


def _message(message: Any) -> Message:
    if not isinstance(message, dict) or message.get("role") not in _ROLES:
        raise InvalidCall(f"each message must be a dict whose role is one of {', '.join(_ROLES)}")
    if message.get("tool_calls") or message["role"] == "tool":
        return message  # providers want their own fields back
    content = message.get("content")
    parts = content if isinstance(content, list) and content else [None]
    if not (isinstance(content, str) or all(isinstance(p, dict) and "type" in p for p in parts)):
        raise InvalidCall("each message's content must be a str, or a list of text and image parts")
    return {"role": message["role"], "content": content}


def _is_text(message: Message) -> bool:
    return all(isinstance(value, str) for value in message.values())
