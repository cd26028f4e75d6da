import dataclasses
import subprocess
import sys
from types import SimpleNamespace

import pytest

from protocols import BaseProtocol
from protocols.base import attach


class Echo(BaseProtocol):
    def perception(self, context):
        return {}

    def cognition(self, query, perceived_info):
        return self._call_llm([{"role": "user", "content": query}], temperature=0.5)

    def verification(self, answer, context):
        return True


class WithSuper(Echo):
    def __init__(self):
        super().__init__()


class WithoutSuper(Echo):
    def __init__(self):
        self.notes = []


@dataclasses.dataclass(frozen=True)
class Frozen(Echo):
    votes: int = 3


@pytest.mark.parametrize("seed", [Echo, WithSuper, WithoutSuper, Frozen])
def test_any_constructor_leaves_the_helpers_working(seed):
    instance, task = seed(), [{"role": "user", "content": "task"}]

    def ask(calls):
        return [f"{call['messages'][0]['content']} at {call['temperature']}" for call in calls]

    attach(instance, SimpleNamespace(ask=ask), task)
    assert instance.cognition("hello", {}) == "hello at 0.5"
    assert instance.messages_raw == task


def test_a_model_call_outside_a_task_says_so():
    with pytest.raises(RuntimeError, match="only during a task"):
        Echo().cognition("hello", {})


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (" x = 1\n", "x = 1"),
        ("Here:\n```python\nx = 1\n```\nDone.", "x = 1"),
        ("```\r\nx = 1\r\n```", "x = 1"),
        ("```text\na long line of output\n```\n```py\nx = 1\n```", "x = 1"),
        ("```python\nx = 1\n```\n```python\nx = 1 + 1\n```", "x = 1 + 1"),
        ("1. Run:\n   ```python\n   if x:\n       y()\n   ```", "if x:\n    y()"),
        ("````python\ns = '''\n```\n'''\n````", "s = '''\n```\n'''"),
        ("```python\nx = 1", "x = 1"),
        ("Nothing:\n```python\n```", ""),
    ],
)
def test_code_is_found_in_a_reply(reply, code):
    assert Echo()._extract_code(reply) == code


@pytest.mark.parametrize("limit", [0, 1, 15, 16, 17, 18, 49, 50, 51])
@pytest.mark.parametrize("text", ["", "short", "words" * 10])
def test_prepared_text_fits_and_is_cut_only_when_needed(text, limit):
    prepared = Echo()._prepare_prompt_text(text, limit)
    assert len(prepared) == min(len(text), limit)
    assert prepared == text or len(text) > limit


def test_a_cut_keeps_both_ends():
    prepared = Echo()._prepare_prompt_text("RULES" + "." * 1000 + "QUESTION", 60)
    assert prepared.startswith("RULES") and prepared.endswith("QUESTION")


def test_the_package_loads_nothing_but_the_standard_library():
    script = "import sys; old = {*sys.modules}; import protocols; print(*{*sys.modules} - old)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"protocols"}
