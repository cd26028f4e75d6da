"""The names that people give to the parts of a task, and those that a user chooses."""

from __future__ import annotations

import re

from evolver.errors import BadInput
from evolver.tasks.record import plain

USUAL_NAMES = {
    "messages": ("messages",),
    "query": ("question", "query", "input", "prompt", "problem", "instruction"),
    "context": ("context", "passage"),
    "choices": ("choices", "options", "question.choices"),
    "answer": ("answer", "answers", "target", "ideal"),
    "rubrics": ("rubrics", "rubric"),
    "task_id": ("metadata.task_id", "task_id", "id", "idx"),
    "group": ("metadata.context_id", "context_id"),
    "category": ("metadata.context_category", "context_category", "metadata.category", "category"),
}

# These can mean something else, so they count only in a file that has no usual name for the part.
# The first that the file has wins.
SPARE_NAMES = {
    "messages": ("conversations", "conversation"),
    "query": ("premise", "sentence1", "question1", "text", "sentence", "inputs"),
    "choices": ("target_scores",),
    "answer": (
        *("correct_answer", "correct_option", "answer_key", "final_answer", "gold_answer", "gold"),
        *("ground_truth", "expected_answer", "expected_output", "expected", "target_scores"),
        *("label_text", "label", "targets", "solution", "output", "completion", "response"),
    ),
}

# A question in two fields: the first, and what follows it.
INSTRUCTED = {
    "instruction": ("input", "question"),
    **dict.fromkeys(("question", "query", "prompt", "problem"), ("input",)),
}
PAIRED = {"premise": "hypothesis", "sentence1": "sentence2", "question1": "question2"}
QUESTION_NAMES = {*USUAL_NAMES["query"], *SPARE_NAMES["query"]}
SYSTEM_NAMES = ("system", "system_prompt", "system_message")

_PARTS = {plain(name): part for part, names in USUAL_NAMES.items() for name in (*names, part)}
_PARTS |= {"anyof": "any_of", "split": "split"}
_RANGE = re.compile(r"(\d{1,3})\s*-\s*(\d{1,3})")


def parse_named(entries: tuple[str, ...]) -> dict[str, str]:
    """`--field` options as a name by part. An empty name leaves the part out."""
    named: dict[str, str] = {}
    for entry in entries:
        given, equals, name = entry.partition("=")
        part = _PARTS.get(plain(given))
        if part is None or not equals:
            parts = ", ".join(dict.fromkeys(_PARTS.values()))
            raise BadInput(f"--field {entry!r} is not PART=NAME; parts: {parts}")
        if named.setdefault(part, name.strip()) != name.strip():
            raise BadInput(f"--field names two fields for the {part}")
    if "any_of" in named and named.setdefault("answer", named["any_of"]) != named["any_of"]:
        raise BadInput("--field names two fields for the answer")
    return named


def several(name: str) -> list[str]:
    """The fields that one name lists, as `title,body` and `2-5` do."""
    names: list[str] = []
    for item in filter(None, map(str.strip, name.split(","))):
        span = _RANGE.fullmatch(item)
        names += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [item]
    return names


class Wanted:
    """What to look for in a file, to find its header or to tell a task from its wrapping."""

    def __init__(self, entries: tuple[str, ...] = ()) -> None:
        named = parse_named(entries)

        def names(*parts: str, spare: bool = True) -> set[str]:
            found: list[str] = []
            for part in parts:
                if part in named:
                    found += [named[part], *several(named[part])]
                else:
                    found += [*USUAL_NAMES[part], *(SPARE_NAMES.get(part, ()) if spare else ())]
            return {plain(name) for name in found if name}

        self.names = names(*USUAL_NAMES)
        asking = names("query", spare=False) | names("messages")
        self.asking = {name.partition(".")[0] for name in asking}
        self.maybe_asking = self.asking | names("query")
        self.positions = {
            int(item)
            for name in named.values()
            for item in several(name)
            if item.isdecimal() and len(item) < 4
        }
        self.query_by_position = any(name.isdecimal() for name in self.asking)
