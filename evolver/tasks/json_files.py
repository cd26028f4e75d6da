"""Records from JSONL, and from JSON: a list, an object by id or by column, or SQuAD's nesting."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from evolver.errors import BadInput
from evolver.tasks.chat import is_chat
from evolver.tasks.names import Wanted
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
    key: str = ""

    def items(self) -> Iterator[_Node]:
        """The items of a list; of an object, its keys and values in turn."""
        position = self.start + 1
        while (position := _skip(_SEPARATORS, self.text, position)) < self.end - 1:
            value, end = _decoder.raw_decode(self.text, position)
            yield _Node(value, self.text, position, end)
            position = end

    def members(self) -> dict[str, _Node]:
        return dict(zip(self.value, list(self.items())[1::2], strict=True))

    def under(self, key: str) -> Iterator[_Node]:
        return self.members()[key].items()


def line_records(file: TextFile, name: str) -> Iterator[Record]:
    for line, text in enumerate(file.open(), 1):
        where = f"{name}, line {line}"
        check_size(len(text), where)
        for node in _values(text.rstrip().removesuffix(","), name, line):
            yield _record(node, line, where)


def document_records(file: TextFile, name: str, wanted: Wanted) -> Iterator[Record]:
    text = file.read()
    line, counted = 1, 0
    for root in _values(text, name, 1):
        is_alone = counted == 0 and _skip(_SPACE, text, root.end) == len(text)
        if is_alone and (rows := _by_column(root.value, wanted)):
            for number, (key, row) in enumerate(rows.items(), 1):
                node = replace(root, value=row, end=root.start + len(str(row)), key=key)
                yield _record(node, number, f"{name}, row {number}")
            return
        for outer in _unwrap(root, name, wanted):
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


def _unwrap(root: _Node, name: str, wanted: Wanted) -> Iterator[_Node]:
    asking = wanted.asking
    if isinstance(root.value, list):
        return root.items()
    if not isinstance(root.value, dict):
        return iter([root])
    lists = [key for key, value in root.value.items() if _holds_objects(value)]
    of_tasks = [key for key in lists if any(plain(k) in asking for k in root.value[key][0])]
    if not of_tasks and any(plain(key) in asking for key in root.value):
        return iter([root])
    keyed = [key for key, value in root.value.items() if _is_keyed(value, wanted)]
    if _is_keyed(root.value, wanted):
        return _keyed(root)
    keys = of_tasks or keyed or lists
    if len(keys) > 1:
        raise BadInput(
            f"{name} holds several lists ({keys!r:.100}); save the tasks as one list, "
            "with a field `split` if these are splits"
        )
    if keys in ([], ["qas"]):
        return iter([root])
    return _keyed(root.members()[keys[0]]) if keys == keyed else root.under(keys[0])


def _is_keyed(value: Any, wanted: Wanted) -> bool:
    """Whether it is an object of tasks by their ids."""
    if not isinstance(value, dict) or not all(isinstance(item, dict) for item in value.values()):
        return False
    return any(plain(key) in wanted.maybe_asking for item in value.values() for key in item)


def _keyed(node: _Node) -> Iterator[_Node]:
    return (replace(member, key=key) for key, member in node.members().items())


def _by_column(value: Any, wanted: Wanted) -> dict[str, dict[str, Any]]:
    """The rows of a table that was saved column by column, as pandas does; else none."""
    if not isinstance(value, dict):
        return {}
    if {"columns", "data"} <= value.keys() <= {"columns", "data", "index"}:
        with suppress(TypeError, ValueError):
            rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
            return {str(number): row for number, row in enumerate(rows)}
    if not any(plain(key) in wanted.maybe_asking for key in value):
        return {}
    columns = {
        title: {str(n): cell for n, cell in enumerate(cells)} if isinstance(cells, list) else cells
        for title, cells in value.items()
    }
    first = next(iter(columns.values()))
    if not all(isinstance(c, dict) and c.keys() == first.keys() for c in columns.values()):
        return {}
    if len(columns) < 2 or len(first) < 2 or any(map(is_chat, value.values())):
        return {}
    return {key: {title: cells[key] for title, cells in columns.items()} for key in first}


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
    return Record(line, node.value, where, node.key)
