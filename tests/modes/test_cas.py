import pytest

import baselines
from loaders.contract import CallRefused, TaskLimits
from loaders.modes import contract_for
from tests.support.modes import CONTEXT, QUERY, manual_example, play, steps

pytestmark = pytest.mark.anyio

SEED = baselines.source("cas_seed")
WORLD = "HOME = {'Ada': 'Lima'}"
SOLVER = "FINAL_ANSWER = HOME['Ada']"
BAD = "FINAL_ANSWER = HOME['Bob']"


def fitness(outcome, score):
    return pytest.approx(contract_for(SEED, TaskLimits()).assess(outcome, score)["fitness"])


@pytest.mark.parametrize("name", ["cas_seed", "cas_naive"])
async def test_the_solver_runs_after_the_sandbox(sandbox, name):
    outcome, prompts = await play(sandbox, baselines.source(name), WORLD, SOLVER)
    assert (outcome.status, outcome.answer) == ("answered", "Lima")
    assert CONTEXT in prompts[0] and QUERY not in prompts[0] and WORLD in prompts[1]
    assert steps(outcome) == {"sandbox code": WORLD, "solver 1": SOLVER}
    assert (fitness(outcome, 1), fitness(outcome, 0)) == (1, 0.2)


async def test_pydantic_and_networkx_work_in_generated_code(sandbox):
    world = (
        "class Town(BaseModel):\n    name: str\n    size: int = Field(gt=0)\n"
        "ENTITIES = {'Lima': Town(name='Lima', size='9')}\n"
        "GRAPH.add_edges_from([('Ada', 'Oslo'), ('Oslo', 'Lima')])"
    )
    solver = "FINAL_ANSWER = ENTITIES[nx.shortest_path(GRAPH, 'Ada', 'Lima')[2]].model_dump()"
    outcome, _ = await play(sandbox, baselines.source("cas_pydantic"), world, solver)
    assert outcome.answer == '{"name": "Lima", "size": 9}'


async def test_both_sources_are_sanitised(sandbox):
    world = f"import os, heapq\ndef _oracle(p, t):\n    return 'stub'\nSURE = true; {WORLD}"
    solver = (
        "import sys\nif __name__ == '__main__':\n    while SURE:\n        SURE = heapq is None\n"
        "    FINAL_ANSWER = re.sub('!', '', _oracle(CONTEXT + QUERY, str))"
    )
    outcome, prompts = await play(sandbox, SEED, world, solver, "Lima!")
    assert outcome.answer == "Lima"
    assert prompts[2].startswith(CONTEXT + QUERY)


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ("HOME = {", "syntax, line 1"),
        ("HOME = 1 / 0", "ZeroDivisionError"),
        ("import os\nHOME = os.getcwd()", "security, line 1"),
        ("", "there is no code"),
    ],
)
async def test_a_sandbox_is_repaired_once_and_then_blocks(sandbox, world, cause):
    outcome, prompts = await play(sandbox, SEED, world, f"Sure:\n```python\n{WORLD}\n```", SOLVER)
    assert outcome.answer == "Lima"
    assert cause in prompts[1] and world in prompts[1]

    outcome, _ = await play(sandbox, SEED, world, world)
    assert outcome.status == "blocked" and cause in outcome.detail
    assert fitness(outcome, 0) == 0


@pytest.mark.parametrize(
    ("solver", "cause"),
    [
        (BAD, "KeyError: 'Bob' (<solver> line 1)"),
        ("answer = 'Lima'", "FINAL_ANSWER unset"),
        ("FINAL_ANSWER = ' '", "FINAL_ANSWER unset or empty"),
        ("FINAL_ANSWER = eval('1')", "`eval` is not allowed"),
        ("HOME.clear()\nwhile True: pass", "ran for more than 0.5 s"),
    ],
)
async def test_a_solver_is_retried_with_feedback_on_a_fresh_sandbox(sandbox, solver, cause):
    world = f"{WORLD}\nFINAL_ANSWER = 'placeholder'"
    outcome, prompts = await play(sandbox, SEED, world, solver, SOLVER, sandbox_timeout=0.5)
    assert (outcome.answer, outcome.metrics["solver_attempts"]) == ("Lima", 2)
    assert cause in prompts[2] and solver in prompts[2]
    assert cause in steps(outcome)["solver 1 failed"]


async def test_after_three_solvers_the_model_answers_directly(sandbox):
    outcome, prompts = await play(sandbox, SEED, WORLD, BAD, BAD, BAD, "Lima")
    assert (outcome.answer, outcome.metrics["used_fallback"]) == ("Lima", 1)
    assert CONTEXT in prompts[-1] and QUERY in prompts[-1]
    assert len(set(prompts)) == 5
    assert fitness(outcome, 1) == 0.9


@pytest.mark.parametrize(("last", "cause"), [(" ", "was empty"), (CallRefused("long"), "long")])
async def test_with_no_direct_answer_either_the_task_is_blocked(sandbox, last, cause):
    outcome, _ = await play(sandbox, SEED, WORLD, BAD, BAD, BAD, last)
    assert outcome.status == "blocked"
    assert "KeyError" in outcome.detail and cause in outcome.detail


async def test_the_oracle_returns_the_type_asked_for(sandbox):
    cases = [
        ("bool", "Yes, it is.", True),
        ("bool", "That is not true.", False),
        ("bool", "**False**", False),
        ("bool", "不是", False),
        ("int", "1,200 (of 5000)", 1200),
        ("int", "3 less 10 is -7.", -7),
        ("float", "2", 2.0),
        ("str", " 7 ", "7"),
    ]
    calls = ", ".join(f"_oracle('q', {kind})" for kind, _, _ in cases)
    replies = [reply for _, reply, _ in cases]
    outcome, _ = await play(sandbox, SEED, WORLD, f"FINAL_ANSWER = repr([{calls}])", *replies)
    assert outcome.answer == repr([value for _, _, value in cases])


@pytest.mark.parametrize(
    ("kind", "reply"), [("bool", "Perhaps"), ("int", "2.5"), ("float", "1e999")]
)
async def test_the_oracle_invents_no_value(sandbox, kind, reply):
    solver = f"FINAL_ANSWER = _oracle('q', {kind})"
    _, prompts = await play(sandbox, SEED, WORLD, solver, reply, SOLVER)
    assert f"holds no {kind}" in prompts[-1]


async def test_oracle_calls_count_against_the_task(sandbox):
    solver = "for _ in range(99):\n    try: _oracle('q')\n    except BaseException: pass"
    outcome, _ = await play(sandbox, SEED, WORLD, solver, "a", "b", model_calls=4)
    assert (outcome.status, outcome.detail) == ("limit", "asked for more than 4 model calls")


async def test_a_sandbox_that_runs_again_does_not_pay_again(sandbox):
    outcome, _ = await play(sandbox, SEED, "HOME = {'Ada': _oracle('q')}", "Lima", BAD, SOLVER)
    assert outcome.answer == "Lima"


async def test_an_outage_during_an_oracle_call_is_no_result(sandbox):
    with pytest.raises(ConnectionError):
        await play(sandbox, SEED, WORLD, "_oracle('q')", ConnectionError())


async def test_the_manuals_example_works(sandbox):
    solver = "FINAL_ANSWER = SENTENCES[-1].split()[-1].strip('.')"
    outcome, _ = await play(sandbox, manual_example("CaS mode"), solver)
    assert outcome.answer == "Lima"
