"""What a protocol may ask of its host: options, calls at once, tools and train examples."""

import asyncio
import json
import time
from pathlib import Path

import pytest

import evolver
from evolver.errors import BadInput, RunInterrupted
from evolver.problems import load_problem
from evolver.runs import session
from evolver.settings.merge import resolve
from evolver.tasks.task import Task
from evolver.trials.examples import Examples
from loaders.contract import TaskLimits
from loaders.modes import contract_for
from tests.support import world
from tests.support.applications import trials

SEED = """\
from protocols import BaseProtocol


def said(text):
    return [{{"role": "user", "content": text}}]


class Seed(BaseProtocol):
    def perception(self, context):
        return {{"context": context}}

    def cognition(self, query, perceived_info):
        return str({})

    def verification(self, answer, context):
        return True
"""
TOOLS = '''\
import time, numpy

def add(a: int, b: int = 1):
    """The sum of two numbers."""
    with open("used", "a") as log:
        log.write("x")
    return numpy.int64(a + b)

async def now():
    return time.time()

def down():
    raise ConnectionRefusedError("the index is down")
'''


def flags(url, expression, **more):
    given = world.flags(url, tasks=1)
    Path("seed.py").write_text(SEED.format(expression))
    Path("tools.py").write_text(TOOLS)
    return given | {"tool": ["tools.py:add", "tools.py:now", "tools.py:down"], **more}


def test_options_reach_the_provider(endpoint):
    model = endpoint(lambda call: "{}")
    options = 'model="big", max_tokens=7, response_format={"type": "json_object"}'
    trials(flags(model.url, f"self._call_llm(said('a'), {options})", allow_model=["big"]))
    [call] = model.calls
    assert (call.model, call.body["response_format"]) == ("big", {"type": "json_object"})
    assert 7 in call.body.values()


def test_calls_at_once_overlap_and_are_billed_in_their_given_order(endpoint):
    def last_first(call):
        while call.text == "a" and len(model.calls) < 3:
            time.sleep(0.01)
        time.sleep(0.1 * (call.text == "a"))
        return call.text.upper()

    model = endpoint(last_first)
    [(_, evidence, calls)] = trials(
        flags(model.url, "self._call_many([said(c) for c in 'abb'], 1)")
    )
    assert evidence.answer == "['A', 'B', 'B']"
    assert [call.reply for call in calls] == ["A", "B", "B"]


@pytest.mark.parametrize(
    ("expression", "status", "said"),
    [
        ("self._call_llm(said('a'), model='dear')", "refused", "--allow-model"),
        ("self._call_llm(said('a'), tools=[{'type': 'mcp'}])", "refused", "not passed on"),
        ("self._call_llm(said('a'), max_tokens='9')", "error", "max_tokens must be of type int"),
        ("self._call_many([said('a')], attempt=1)", "error", "no option attempt"),
        ("self._call_many([said('a')] * 21)", "limit", "more than 20 model calls"),
        ("[self._call_tool('now') for _ in range(51)]", "limit", "more than 50 times"),
        ("self._call_tool('sub')", "error", "there are add, now, down"),
        ("self._call_tool('add', 'a')", "error", "add raised TypeError"),
        ("self._examples(33)", "error", "a count up to 32"),
    ],
)
def test_a_bad_request_is_the_candidates_result_and_costs_nothing(
    endpoint, expression, status, said
):
    model = endpoint(lambda call: "")
    [(trial, evidence, _)] = trials(flags(model.url, expression))
    assert (trial.status, model.calls) == (status, [])
    assert said in evidence.feedback


def test_a_tool_is_in_the_contract_and_in_the_trace(endpoint):
    given = flags(endpoint(lambda call: "").url, "self._call_tool('add', 2, b=3)")
    [(_, evidence, _)] = trials(given)
    assert (evidence.answer, dict(evidence.steps)) == ("5", {"tool add": "(2, b=3)\n5"})
    brief = load_problem(resolve(given)).contract.brief()
    assert "add(a: int, b: int = 1)\n        The sum of two numbers." in brief


def test_a_tool_that_is_down_or_absent_is_no_score(endpoint):
    url = endpoint(lambda call: "").url
    with pytest.raises(RunInterrupted, match="the index is down"):
        trials(flags(url, "self._call_tool('down')"))
    for spelt, said in {"tools.py": "FILE.py:NAME", "tools.py:sub": "no function 'sub'"}.items():
        with pytest.raises(BadInput, match=said):
            trials(flags(url, "1", tool=[spelt]))


def test_a_replay_takes_tools_from_the_journal_and_a_served_winner_has_its_host(endpoint):
    asks = "[self._call_tool('now'), self._call_tool('add', 1), self._examples(1)[0]['answer']]"
    given = flags(endpoint(lambda call: call.text).url, f"self._call_llm(said(str({asks})))")
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, world.records(4))))
    world.start(given | {"generations": 0, "allow_failing_seed": True})
    used = Path("used").read_text()
    asyncio.run(session.replay(Path("run")))
    assert Path("used").read_text() == used
    with evolver.load("run/best.py") as winner:
        assert ", 2, 'w" in winner.answer("A box.", "Its word?")
    with pytest.raises(BadInput, match="train examples"):
        evolver.load("seed.py", worker_model="m")


def test_examples_leave_out_the_task_its_twins_and_its_group():
    rows = [("red fox", "a"), ("red hen", "a"), ("red fox", ""), ("red cat", ""), ("old dog", "b")]
    train = [
        Task(task_id="t", query=query, answers=(str(n),), group=group)
        for n, (query, group) in enumerate(rows)
    ]
    examples = Examples(train)
    assert [e["answer"] for e in examples.pick(train[0], 9, "red fox")] == ["3", "4"]
    assert [e["answer"] for e in examples.pick(train[3], 1, "a dog")] == ["4"]


def test_the_identity_of_a_protocol_without_them_is_the_releases():
    identity = contract_for("", TaskLimits()).identity
    limits = {"protocol_timeout", "sandbox_timeout", "model_calls", "memory_mb", "imports"}
    assert identity.keys() == {"mode", *limits}
