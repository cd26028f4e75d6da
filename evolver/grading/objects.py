"""Answers that are JSON, compared field by field."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from evolver.grading.final_answer import Answer
from evolver.grading.json_replies import json_values
from evolver.grading.numbers import as_number
from evolver.grading.text import words
from evolver.tasks.task import Task
from evolver.text.strings import truncate

_MISSING = object()
_MOST_SHOWN = 8
_MOST_UNORDERED = 50  # items of a list; pairing more would be slow


def as_object(answer: str) -> Any:
    """Of a gold answer that is a JSON object or a list of them, also in a fence; else None."""
    text = answer.strip().removeprefix("```json").strip("`\n ")
    if text[:1] + text[-1:] not in ("{}", "[]"):
        return None
    value, place = next(json_values(text), (None, slice(0)))
    return value if text[place] == text else None


def compare(answer: Answer, task: Task) -> tuple[float, str]:
    """The share of the gold's fields that the reply's last JSON has right, and the wrong ones."""
    values = [value for value, _ in json_values(answer.whole)]
    if not values:
        return 0.0, "the reply holds no JSON object"
    results = []
    for expected in filter(None, map(as_object, task.answers)):
        fields = list(_fields(expected, _unwrapped(values[-1], expected), ""))
        wrong = list(filter(None, fields))
        listed = "; ".join(wrong[:_MOST_SHOWN])
        said = f"{len(wrong)} of {len(fields)} fields are wrong: {listed}"
        results.append((1 - len(wrong) / len(fields), said))
    return max(results)


def _unwrapped(given: Any, expected: Any) -> Any:
    """What stands under the likes of `{"answer": ...}`."""
    if isinstance(given, dict) and not (isinstance(expected, dict) and given.keys() & expected):
        inner = [value for value in given.values() if type(value) is type(expected)]
        given = inner[0] if len(inner) == 1 else given
    return [given] if isinstance(expected, list) and isinstance(given, dict) else given


def _fields(expected: Any, given: Any, path: str) -> Iterator[str]:
    """For each field what is wrong with it, or an empty text."""
    if isinstance(expected, dict) and expected:
        named = {str(k).casefold(): v for k, v in given.items()} if isinstance(given, dict) else {}
        for key, value in expected.items():
            own = given[key] if named and key in given else named.get(key.casefold(), _MISSING)
            yield from _fields(value, own, f"{path}.{key}" if path else key)
    elif isinstance(expected, list) and expected:
        yield from _items(expected, list(given) if isinstance(given, list) else [], path)
    elif _is_same(expected, given):
        yield ""
    else:
        got = "but it is missing" if given is _MISSING else f"got {_shown(given)}"
        yield f"{path}: expected {_shown(expected)}, {got}"


def _items(expected: list[Any], given: list[Any], path: str) -> Iterator[str]:
    """In any order, unless they are numbers. Each item too many is a wrong field."""
    partners = dict(enumerate(range(min(len(expected), len(given)))))
    if max(len(expected), len(given)) <= _MOST_UNORDERED and not isinstance(
        expected[0], int | float
    ):
        likeness = {
            (i, j): list(_fields(one, other, "")).count("")
            for i, one in enumerate(expected)
            for j, other in enumerate(given)
        }
        partners = {}
        for i, j in sorted(likeness, key=lambda pair: -likeness[pair]):
            if i not in partners and j not in partners.values():
                partners[i] = j
    for i, item in enumerate(expected):
        yield from _fields(item, given[partners[i]] if i in partners else _MISSING, f"{path}[{i}]")
    for j in sorted(set(range(len(given))) - set(partners.values())):
        yield f"{path or 'the list'}: {_shown(given[j])} is one too many"


def _is_same(expected: Any, given: Any) -> bool:
    if expected in (None, "", [], {}):
        return given is _MISSING or given in (None, "", [], {})
    if given is _MISSING or given is None or isinstance(given, dict | list):
        return False
    one, other = as_number(str(expected)), as_number(str(given))
    if one and other and not re.match(r"0\d", str(expected)):  # "007" is a text
        return one.value == other.value and (
            one.unit == other.unit or not one.unit or not other.unit
        )
    return words(str(expected)) == words(str(given))


def _shown(value: Any) -> str:
    return truncate(json.dumps(value, ensure_ascii=False), 80)
