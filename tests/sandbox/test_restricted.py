import pytest

from sandbox.restricted import compile_source
from tests.sandbox.helpers import attempt, seed

pytestmark = pytest.mark.anyio

ORDINARY = """
from __future__ import annotations
import collections.abc, datetime, enum, functools, json, re
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from math import *
from typing import ClassVar, NamedTuple
import typing

class Colour(enum.Enum):
    RED = enum.auto()
    BLUE = enum.auto()

class Pair(NamedTuple):
    left: int
    right: int = 2

@dataclass(frozen=True)
class Box:
    made: typing.ClassVar[list] = []
    size: int
    tags: list[str] = field(default_factory=list)

    def __post_init__(self):
        object.__setattr__(self, "size", self.size * 2)

class Shape(metaclass=type(ABC)):
    def __init__(self):
        self.__hidden = self._n = 1

    def hidden(self):
        return self.__hidden

class Square(Shape):
    def __init__(self):
        super().__init__()
        self._n += 1

def _twice(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)
    return wrapper

@_twice
def _add(a, /, b, *, c=0):
    return a + b + c

def _count():
    total = 0
    def step():
        nonlocal total
        total += 1
    while total < 3:
        step()
        yield total

def _kind(value):
    match value:
        case Colour.RED | None:
            return "red"
        case Pair(left=1, right=right):
            return f"pair {right:>2}"
        case {"k": [first, *_], **_rest} if first:
            return "mapping"
        case collections.abc.Sequence():
            return "sequence"

counts: dict[str, int] = {"a": 0}
counts["a"] += 1
fresh = iter([(1, 2)])
whole = (first, second) = next(fresh)
printed = [
    asdict(Box(2)), Square().hidden(), Square()._n, _add(*[1, 2], **{"c": 1}), [*_count()],
    [_kind(v) for v in (Colour.RED, Pair(1), {"k": [1]}, [])], counts, (n := floor(2.5)) + n,
    datetime.datetime.strptime("2020", "%Y").year, re.sub(r"(a)", r"\\1\\1", "a"), whole,
    Square().__class__.__name__, getattr(Square(), "_n"), "é".encode("cp1252")[0], Box.made,
]
if __name__ == "__main__":
    raise SystemExit

class Seed(BaseProtocol):
    def perception(self, context): return {}
    def cognition(self, query, perceived_info): return json.dumps(printed)
    def verification(self, answer, context): return True
"""


async def test_ordinary_python_means_what_it_always_does(sandbox):
    outcome = await attempt(sandbox, ORDINARY)
    assert outcome.answer == (
        '[{"size": 4, "tags": []}, 1, 2, 8, [1, 2, 3], ["red", "pair  2", "mapping", "sequence"], '
        '{"a": 1}, 4, 2020, "aa", [1, 2], "Square", 2, 233, []]'
    ), outcome.detail


@pytest.mark.parametrize(
    "line",
    [
        "x = ().__class__.__bases__",
        "x = f'{len.__self__}'",
        "x = __builtins__",
        "x = (n for n in ()).gi_frame",
        "x: len.__self__ = 1",
        "x.__globals__ = 1",
        "from json import __builtins__ as b",
        "async def f(): pass",
        "return 1",
        "x = (",
    ],
)
def test_a_fault_has_its_line(line):
    with pytest.raises(SyntaxError) as fault:
        compile_source(f"x = 1\n{line}\n")
    assert fault.value.lineno == 2


def test_a_pattern_cannot_name_a_closed_attribute():
    with pytest.raises(SyntaxError, match="__globals__"):
        compile_source("match f:\n case object(__globals__=g): pass")


def test_compiling_never_runs_the_source():
    assert "SystemExit" in compile_source("raise SystemExit").co_names


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("import os", "module os is not allowed"),
        ("import numpy", "module numpy is not allowed"),
        ("from random import _os", "module os is not allowed"),
        ("import random; random._os", "module os is not allowed"),
        ("import typing; getattr(typing, 'sys')", "module sys is not allowed"),
        ("getattr(self._call_llm, '__glo' + 'bals__')", "reaches into the interpreter"),
        ("open('x')", "'open' is not defined"),
        ("eval('1')", "'eval' is not defined"),
    ],
)
async def test_the_guards_name_the_fault_and_its_line(sandbox, body, cause):
    outcome = await attempt(sandbox, seed(body))
    assert outcome.status == "error"
    assert cause in outcome.detail
    assert outcome.detail.endswith("(<candidate> line 5, in cognition)")


async def test_optional_libraries_work_when_asked_for(sandbox):
    top = """
    import networkx as nx, numpy as np
    from pydantic import BaseModel, Field
    class Row(BaseModel):
        n: int = Field(gt=0)
    """
    body = """
    path = nx.shortest_path(nx.path_graph(3), 0, 2)
    return f"{path} {np.linalg.inv(np.eye(2) * 2).sum()} {Row(n='3').n} {np.random.rand()}"
    """
    source, imports = seed(body, top=top), ("networkx", "numpy", "pydantic")
    first, second = [await attempt(sandbox, source, imports=imports) for _ in range(2)]
    assert first.answer.startswith("[0, 1, 2] 1.0 3 0."), first.detail
    assert first == second
