import pytest

import baselines
from loaders.contract import CallRefused, TaskLimits
from loaders.modes import contract_for
from tests.support.modes import CONTEXT, QUERY, manual_example, play, steps

pytestmark = pytest.mark.anyio

SEED = baselines.source("tdg_seed")
TOWN = "def test_town(answer):\n    assert 'Lima' in answer, 'name her last town'\n"
SHORT = "def test_short(answer):\n    return len(answer) < 9\n"


def assess(outcome, score):
    return contract_for(SEED, TaskLimits()).assess(outcome, score)


def counts(outcome):
    names = ("raw_test_count", "sanitized_test_drop_count", "test_pass_rate")
    return tuple(outcome.metrics[name] for name in names)


async def test_an_answer_that_passes_is_kept_and_its_tests_are_measured(sandbox):
    outcome, _ = await play(sandbox, SEED, TOWN + SHORT, "Lima")
    assert (outcome.answer, counts(outcome)) == ("Lima", (2, 0, 1))
    assert outcome.metrics["wrong_answer_pass_rate"] == 0.5
    assert assess(outcome, 1) == pytest.approx({"fitness": 0.9, "false_positive": 0})
    assert assess(outcome, 0) == pytest.approx({"fitness": -0.15, "false_positive": 1})
    assert "test_town passed" in steps(outcome)["tests on the draft answer"]


async def test_a_failing_answer_is_repaired_from_the_tests_messages(sandbox):
    outcome, prompts = await play(sandbox, SEED, TOWN + SHORT, "Rome", "Lima, in Peru", "Lima")
    assert (outcome.answer, outcome.metrics["answer_repairs"]) == ("Lima", 2)
    for part in (CONTEXT, QUERY, "Rome", "test_town failed: AssertionError: name her last town"):
        assert part in prompts[2]
    assert "test_short failed: AssertionError: the test returned False" in prompts[3]


@pytest.mark.parametrize(
    "repairs",
    [["A long way off", "Bern"], ["Rome"], [""], [CallRefused("too long")]],
    ids=["no better", "the same", "empty", "refused"],
)
async def test_a_repair_that_does_not_help_leaves_the_draft(sandbox, repairs):
    outcome, _ = await play(sandbox, SEED, TOWN + SHORT, "Rome", *repairs)
    assert (outcome.answer, counts(outcome)) == ("Rome", (2, 0, 0.5))
    assert assess(outcome, 0)["false_positive"] == 0


async def test_running_out_of_calls_does_not_lose_the_answer(sandbox):
    asks = "def test_asks(answer):\n    assert _oracle(answer, bool)\n"
    outcome, _ = await play(sandbox, SEED, asks + TOWN, "Rome", model_calls=2)
    assert outcome.answer == "Rome"
    assert "test_asks broken: asked for more" in steps(outcome)["tests on the draft answer"]

    outcome, _ = await play(sandbox, SEED, "def (", "Rome", model_calls=2)
    assert outcome.answer == "Rome"


async def test_a_test_may_ask_the_oracle(sandbox):
    asks = "def test_asks(answer):\n    assert _oracle(f'Is {answer} a town?', bool)\n"
    outcome, prompts = await play(sandbox, SEED, asks, "Lima", "Yes", "No")
    assert (counts(outcome), outcome.metrics["wrong_answer_pass_rate"]) == ((1, 0, 1), 0)
    assert "Is Lima a" in prompts[2] and "Is Mjnb a" in prompts[3]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("def test_x(answer):\n    open('f')\n", "`open` is not allowed"),
        ("import os, math\ndef test_x(answer):\n    os.getcwd()\n", "importing `os`"),
        ("def a(): eval('1')\ndef b(): a()\ndef test_x(answer): b()\n", "it needs `b`"),
        ("import pytest\n@pytest.mark.skip\ndef test_x(answer): pass\n", "importing `pytest`"),
        ("def test_x(): pass\ntest_x()\n", "must take one argument"),
        ("async def test_x(answer): pass\n", "`async` is not allowed"),
        ("def test_town(answer): assert False\n", "the same name"),
    ],
)
async def test_an_unusable_test_is_dropped_and_the_rest_are_kept(sandbox, bad, cause):
    outcome, _ = await play(sandbox, SEED, bad + TOWN, "Lima")
    assert counts(outcome) == (2, 1, 1)
    assert cause in steps(outcome)["dropped tests"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("def test_x(answer):\n    while True: pass\n", "ran for more than 0.5 s"),
        ("def test_x(answer):\n    'x' * 2**33\n", "needed more than 1024 MB"),
        ("def test_x(answer):\n    nowhere\n", "NameError"),
        ("def test_x(answer, n=1 / 0): pass\n", "ZeroDivisionError"),
    ],
)
async def test_a_broken_test_neither_stops_the_rest_nor_asks_for_a_repair(sandbox, bad, cause):
    outcome, _ = await play(sandbox, SEED, bad + TOWN, "Lima", sandbox_timeout=0.5)
    assert counts(outcome) == (2, 0, 0.5)
    assert f"test_x broken: {cause}" in steps(outcome)["tests on the draft answer"]


async def test_one_test_cannot_change_anothers_result(sandbox):
    tests = (
        "def test_meddles(answer):\n    global test_town\n    test_town = lambda answer: True\n"
        "    re.search = lambda *_: True\n"
        "def test_town(answer):\n    assert re.search('Lima', answer)\n"
    )
    outcome, _ = await play(sandbox, SEED, tests, "Rome", "Rome")
    assert "test_town failed" in steps(outcome)["tests on the draft answer"]


@pytest.mark.parametrize(
    ("tests", "cause"), [("def test_x(answer:", "syntax"), (f"1 / 0\n{TOWN}", "ZeroDivisionError")]
)
async def test_tests_that_do_not_load_are_repaired_once(sandbox, tests, cause):
    outcome, prompts = await play(sandbox, SEED, tests, f"```python\n{TOWN}```", "Lima")
    assert counts(outcome) == (1, 0, 1) and cause in prompts[1]

    outcome, _ = await play(sandbox, SEED, tests, tests, "Rome")
    assert (outcome.answer, counts(outcome)) == ("Rome", (1, 1, 0))
    assert cause in steps(outcome)["no usable tests"]


async def test_whole_tests_are_salvaged_from_a_file_that_was_cut_off(sandbox):
    cut = f"{TOWN}def test_x(answer):\n    assert (answer"
    outcome, _ = await play(sandbox, SEED, cut, CallRefused("no"), "Lima")
    assert counts(outcome) == (2, 1, 1)


@pytest.mark.parametrize("tests", ["", "def test_x(answer): open('f')", CallRefused("too long")])
async def test_with_no_usable_tests_the_plain_answer_stands(sandbox, tests):
    outcome, _ = await play(sandbox, SEED, tests, "Lima")
    assert (outcome.status, outcome.answer) == ("answered", "Lima")
    assert assess(outcome, 1) == {"fitness": 0.55, "false_positive": 0}


async def test_an_empty_draft_falls_back_on_the_model_and_then_blocks(sandbox):
    outcome, prompts = await play(sandbox, SEED, TOWN, " ", "Lima")
    assert (outcome.answer, outcome.metrics["used_fallback"]) == ("Lima", 1)
    assert CONTEXT in prompts[2]

    outcome, _ = await play(sandbox, SEED, TOWN, "", "")
    assert outcome.status == "blocked"


async def test_the_manuals_example_works(sandbox):
    outcome, _ = await play(sandbox, manual_example("TDG mode"), SHORT, "Rome", "Lima")
    assert (outcome.answer, counts(outcome)) == ("Lima", (2, 0, 1))
