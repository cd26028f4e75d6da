"""The demo's tasks: notes on invented places, which no model can know from its training."""

from __future__ import annotations

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SETTINGS: dict[str, Any] = {
    "initial": "naive",
    "worker_model": "local",
    "architect_model": "offline",
    "generations": 5,
    "tasks_per_eval": 32,
    "lookahead": 4,
}
TASKS = 600

_ONSETS = ("Bar", "Cor", "Dal", "Fen", "Gar", "Hal", "Kel", "Lor", "Mar", "Nor", "Pel", "Tor")
_ENDINGS = ("by", "dale", "ford", "ham", "low", "mont", "ton", "vik", "well", "wick")
_COLOURS = ("red", "green", "blue", "yellow", "black", "white", "purple", "orange")
_GOODS = ("salt", "wool", "timber", "copper", "honey", "rice", "silk", "coal", "cheese", "glass")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_AMENDMENTS = ("Amendment: ", "Update: ", "Correction: ", "From now on, ")


@dataclass(frozen=True)
class _Topic:
    """The ways to state one kind of fact, and to ask for it."""

    statements: tuple[str, ...]
    questions: tuple[str, ...]
    values: tuple[str, ...]


_FACTS = (
    _Topic(
        ("The flag of {name} is {value}.", "{name} flies a {value} flag."),
        ("What colour is the flag of {name}?", "Which colour does the {name} flag have?"),
        _COLOURS,
    ),
    _Topic(
        ("{name} exports {value}.", "The main export of {name} is {value}."),
        ("What does {name} export?", "Which product is the export of {name}?"),
        _GOODS,
    ),
)
_RULES = (
    _Topic(
        ("the {name} market opens on {value}.", "the market in {name} is held on {value}."),
        ("On which day is the {name} market?", "What day is the market in {name}?"),
        _DAYS,
    ),
    _Topic(
        ("boats from {name} must be painted {value}.", "all {name} boats must be {value}."),
        ("What colour must boats from {name} be?", "Which colour is required of {name} boats?"),
        _COLOURS,
    ),
)
_TABLES = (
    _Topic(
        ("{name} | gate {value}", "- {name}: gate {value}", "{name} -> gate {value}"),
        ("What is the gate number for {name}?", "Which gate number does {name} use?"),
        tuple(map(str, range(11, 60))),
    ),
    _Topic(
        ("{name} | delivery day: {value}", "- {name}: delivery on {value}"),
        ("What is the delivery day for {name}?", "On which day does {name} get its delivery?"),
        _DAYS,
    ),
)
_HOMES = ("{person} lives in {name}.", "{person} comes from {name}.", "{person} moved to {name}.")


@dataclass(frozen=True)
class _Puzzle:
    lines: list[str]
    question: str
    answer: str


def write_tasks(path: str | Path, seed: int = 0) -> None:
    """Write the tasks as native JSONL. The same seed gives the same bytes."""
    lines = (json.dumps(record) + "\n" for record in _records(seed))
    Path(path).write_text("".join(lines), encoding="utf-8")


def _records(seed: int) -> Iterator[dict[str, Any]]:
    kinds = list(_KINDS.items())
    for number in range(TASKS):
        category, make = kinds[number % len(kinds)]
        puzzle = make(random.Random(f"{seed}/demo/{number}"))
        yield {
            "messages": [
                {"role": "system", "content": "\n".join(puzzle.lines)},
                {"role": "user", "content": puzzle.question},
            ],
            "answer": puzzle.answer,
            "metadata": {
                "task_id": f"{category}-{number}",
                "context_id": f"notes-{number}",
                "context_category": category,
            },
        }


def _names(rng: random.Random, count: int) -> list[str]:
    return [onset + rng.choice(_ENDINGS) for onset in rng.sample(_ONSETS, count)]


def _state(rng: random.Random, topic: _Topic, values: dict[str, str]) -> list[str]:
    return [rng.choice(topic.statements).format(name=n, value=v) for n, v in values.items()]


def _assign(rng: random.Random, topic: _Topic, names: list[str]) -> dict[str, str]:
    return dict(zip(names, rng.sample(topic.values, len(names)), strict=True))


def _invented_facts(rng: random.Random) -> _Puzzle:
    names = _names(rng, 5)
    facts = {topic: _assign(rng, topic, names) for topic in _FACTS}
    lines = [line for topic, values in facts.items() for line in _state(rng, topic, values)]
    rng.shuffle(lines)
    topic, name = rng.choice(_FACTS), rng.choice(names)
    return _Puzzle(lines, rng.choice(topic.questions).format(name=name), facts[topic][name])


def _amended_rules(rng: random.Random) -> _Puzzle:
    topic, names = rng.choice(_RULES), _names(rng, 5)
    rules = _assign(rng, topic, names)
    amended = {
        name: rng.choice([value for value in topic.values if value != rules[name]])
        for name in rng.sample(names, 3)
    }
    lines = [line[0].upper() + line[1:] for line in _state(rng, topic, rules)]
    lines += [rng.choice(_AMENDMENTS) + line for line in _state(rng, topic, amended)]
    name = rng.choice([*amended, rng.choice(names)])
    return _Puzzle(lines, rng.choice(topic.questions).format(name=name), (rules | amended)[name])


def _two_hops(rng: random.Random) -> _Puzzle:
    topic, names = rng.choice(_FACTS), _names(rng, 8)
    homes = dict(zip(names[:4], names[4:], strict=True))
    facts = _assign(rng, topic, list(homes.values()))
    lines = [rng.choice(_HOMES).format(person=p, name=town) for p, town in homes.items()]
    lines += _state(rng, topic, facts)
    rng.shuffle(lines)
    person = rng.choice(list(homes))
    question = rng.choice(topic.questions).format(name=f"{person}'s town")
    return _Puzzle(lines, question, facts[homes[person]])


def _rule_table(rng: random.Random) -> _Puzzle:
    topic, names = rng.choice(_TABLES), _names(rng, 7)
    rows, layout = _assign(rng, topic, names), rng.choice(topic.statements)
    lines = [layout.format(name=name, value=value) for name, value in rows.items()]
    name = rng.choice(names)
    return _Puzzle(lines, rng.choice(topic.questions).format(name=name), rows[name])


_KINDS: dict[str, Callable[[random.Random], _Puzzle]] = {
    "invented_facts": _invented_facts,
    "amended_rules": _amended_rules,
    "two_hop": _two_hops,
    "rule_table": _rule_table,
}
