"""Records from JSONL, and from JSON: a list, one list under a key, or SQuAD's nesting."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.record import Record, check_depth, check_size, plain, too_deep
from evolver.text.files import TextFile

_SPACE = re.compile(r"[\s\ufeff]*")
_SEPARATORS = re.compile(r"[\s,:]*")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.60} appears twice in one object")
    return data


_decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


@dataclass(frozen=True)
class _Node:
    """A value, and where in the text it stands."""

    value: Any
    text: str
    start: int
    end: int

    def items(self) -> Iterator[_Node]:
        """The items of a list; of an object, its keys and values in turn."""
        position = self.start + 1
        while (position := _skip(_SEPARATORS, self.text, position)) < self.end - 1:
            value, end = _decoder.raw_decode(self.text, position)
            yield _Node(value, self.text, position, end)
            position = end

    def under(self, key: str) -> Iterator[_Node]:
        values = list(self.items())[1::2]
        return values[list(self.value).index(key)].items()


def line_records(file: TextFile, name: str) -> Iterator[Record]:
    for line, text in enumerate(file.open(), 1):
        where = f"{name}, line {line}"
        check_size(len(text), where)
        for node in _values(text.rstrip().removesuffix(","), name, line):
            yield _record(node, line, where)


def document_records(file: TextFile, name: str, asking: Collection[str]) -> Iterator[Record]:
    """`asking` are the fields that tell a task from an object that wraps a list of tasks."""
    text = file.read()
    line, counted = 1, 0
    for root in _values(text, name, 1):
        for outer in _unwrap(root, name, asking):
            for node in _questions(outer, {}):
                line += text.count("\n", counted, node.start)
                counted = node.start
                column = "" if line > 1 else f", column {node.start + 1}"  # often the only line
                yield _record(node, line, f"{name}, line {line}{column}")


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _values(text: str, name: str, first_line: int) -> Iterator[_Node]:
    position = 0
    while (position := _skip(_SPACE, text, position)) < len(text):
        try:
            value, end = _decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            where = f"{name}, line {first_line + error.lineno - 1}, column {error.colno}"
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            near = text[max(error.pos - 20, 0) : error.pos + 20].strip()
            raise BadInput(f"{where}: not valid JSON: {cause}, near {near!r}") from None
        except (ValueError, RecursionError) as error:
            line = first_line + text.count("\n", 0, position)
            if isinstance(error, RecursionError):
                raise too_deep(f"{name}, line {line}") from None
            raise BadInput(f"{name}, line {line}: {str(error).partition(';')[0]}") from None
        yield _Node(value, text, position, end)
        position = end


def _unwrap(root: _Node, name: str, asking: Collection[str]) -> Iterator[_Node]:
    if isinstance(root.value, list):
        return root.items()
    if not isinstance(root.value, dict):
        return iter([root])
    lists = [key for key, value in root.value.items() if _holds_objects(value)]
    of_tasks = [key for key in lists if any(plain(k) in asking for k in root.value[key][0])]
    if not of_tasks and (any(plain(key) in asking for key in root.value) or not lists):
        return iter([root])
    keys = of_tasks or lists
    if len(keys) > 1:
        raise BadInput(f"{name} holds several lists ({keys!r:.100}); save the tasks as one list")
    return iter([root]) if keys == ["qas"] else root.under(keys[0])


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _questions(node: _Node, inherited: dict[str, Any]) -> Iterator[_Node]:
    """Flatten SQuAD: a question inherits the fields of its paragraph and its article."""
    if not isinstance(node.value, dict):
        yield node
        return
    data = inherited | node.value
    if isinstance(data.get("qas"), list) and "qas" in node.value:
        del data["qas"]
        for question in node.under("qas"):
            is_object = isinstance(question.value, dict)
            yield replace(question, value=data | question.value) if is_object else question
    elif (
        not inherited and _holds_objects(data.get("paragraphs")) and "qas" in data["paragraphs"][0]
    ):
        for paragraph in node.under("paragraphs"):
            yield from _questions(paragraph, {"title": data.get("title")})
    else:
        yield node


def _record(node: _Node, line: int, where: str) -> Record:
    check_size(node.end - node.start, where)
    check_depth(node.value, where)
    if not isinstance(node.value, dict):
        raise BadInput(
            f'{where}: a task must be an object, like {{"question": ..., "answer": ...}}'
        )
    return Record(line, node.value, where)
