"""What the architect is told, in whole runs whose true results are known."""

import re
from types import SimpleNamespace

import pytest

from evolver.architect.likeness import group
from evolver.tasks.task import Task
from evolver.text.fences import fence
from evolver.text.numbers import ratio, score
from tests.support import programs, topics, world
from tests.support.topics import source, train


def prompts(endpoint, children, **flags):
    """The request for each of `children`, and for one more."""
    script = iter([*children, source("last")])

    def architect(call):
        child = next(script)
        return f"INTENT: {topics.KNOWS.search(child)[0]}\n{fence(child)}"

    server = endpoint(topics.models(architect))
    world.start(topics.flags(server.url, len(children) + 1, **{"repairs": 0, **flags}))
    return [call.messages[-1]["content"] for call in server.calls if topics.is_brief(call)]


def shown(prompt):
    return re.findall(r"## Failure on (t\d+)", prompt)


def test_the_history_gives_what_was_measured_and_survives_a_promotion(endpoint):
    children = [
        source("clocks", first="assert 'clocks' in query, 'no clock'"),
        source("apples", "x", first="any(0 for _ in range(10**12 * ('doors' in query)))"),
        source("apples", "x", first="return verdict"),
        source("apples", "boats"),
        source("apples", "boats") + "# the same\n",
        source("boats", "apples"),
    ]
    *_, last = prompts(endpoint, children, protocol_timeout=0.3, tasks=20)
    total, (apples, boats, clocks, doors) = len(train()), (len(train(t)) for t in topics.TOPICS)
    fates = re.findall("=> (.*)", last)
    assert f"#0 on {total} tasks, fixed {clocks} and broke {apples}" in fates[0]
    assert re.search(f"raised an error on {total - clocks} tasks .*no clock", fates[0])
    assert f"timed out on {doors} tasks" in fates[1]
    assert fates[2].startswith("rejected (lint)") and "verdict" in fates[2]
    assert fates[3].startswith("became the champion") and f"fixed {boats}" in fates[3]
    assert fates[4] == "not run: a duplicate of #4"
    assert fates[5].endswith(f"against #4 on {total} tasks, fixed 0 and broke 0")
    assert (
        f"It is #4, the champion. It is right on {apples + boats} of the {total} training" in last
    )
    assert '+ DIAL = "knows: boats apples."' in last


def test_each_failure_has_its_question_passage_and_both_answers(endpoint):
    [prompt] = prompts(endpoint, [])
    failed = {name: n for name, n in train().items() if name not in train("apples")}
    assert sorted(shown(prompt)) == sorted(failed)
    for number in failed.values():
        assert all(
            f"{part}{number}z" in prompt for part in ("question", "context", "guess", "answer")
        )
    assert prompt.count("Worker call 1 of 1") == prompt.count("## Success on") == 2
    assert f"It falls short on {len(failed)} tasks." in prompt
    assert not re.search("cause|repair|Have the worker", prompt.partition("## Your task")[0])
    assert len(prompt) < 10_000 + 600 * len(failed)


def test_like_failures_stand_together_and_siblings_start_from_different_ones(endpoint):
    children = [source("apples", name) for name in "xy"]
    siblings = prompts(endpoint, children, lookahead=3, tasks=120, failure_samples=10)
    starts = set()
    for prompt in siblings:
        [start] = (t for t in topics.TOPICS if set(shown(prompt)[:3]) <= set(train(t)))
        size = len(train(start))
        assert f"{size} failures where the question has '{start}' ({size} of the {size}" in prompt
        starts.add(start)
    assert len(starts) == 3
    assert sum("at the same time" in prompt for prompt in siblings) == 2


@pytest.mark.parametrize(("failing", "named"), [(7, False), (10, True)])
def test_a_word_names_a_group_only_if_luck_cannot_explain_it(failing, named):
    """Ten words, each in ten of 100 questions. A third of the other questions fail."""
    failures, passed = [], []
    for n in range(100):
        task = Task(task_id=str(n), query=f"word{n // 10}", context=str(n), answers=(str(n),))
        trial, evidence = SimpleNamespace(status="answered"), SimpleNamespace(answer=str(-n))
        if n < failing or (n >= 10 and n % 3 == 0):
            failures.append(SimpleNamespace(task=task, trial=trial, evidence=evidence))
        else:
            passed.append(task)
    assert ["word0" in g.shared for g in group(failures, passed) if g.shared] == [True] * named


def test_figures_keep_the_digits_that_matter():
    assert [score(v, bounded=False) for v in (2.6359774, 2.63598308)] == ["2.6359774", "2.63598308"]
    assert [ratio(v) for v in (1.2034, 101.038, 12345.6)] == ["1.203", "101.0", "12,346"]


def test_boldness_rises_on_a_plateau_and_falls_with_a_gain(endpoint):
    children = [*(source("apples", "x" * n) for n in range(1, 7)), source("apples", "boats")]
    asked = prompts(endpoint, children, tasks=12, temp_base=0.9)
    tasks = [prompt.partition("## Your task")[2] for prompt in asked]
    assert ["no gain" in task for task in tasks] == [False] * 3 + [True] * 4 + [False]
    assert "The last 3 attempts" in tasks[3] and "less obvious" in tasks[3]
    assert "another technique" in tasks[6]


def test_a_program_gets_every_digit_its_time_and_its_rivals(endpoint):
    blocks = ["return 2.6359771234 + 1e-13", "a = 2\n    b = 0.6\n    return a + b", "return 1 / 0"]
    script = iter([*blocks, "return 0"])

    def architect(call):
        return fence(programs.program(next(script))) if "EVOLVE" in call.text else "OK"

    server = endpoint(architect)
    evaluator = """
        import runpy
        def evaluate(path):
            return {"combined_score": runpy.run_path(path)["value"]()}
    """
    flags = {"architect_model": "a", "base_url": server.url, "lookahead": 1, "generations": 4}
    seed = programs.program("return 2.6359771234")
    world.start(programs.task(evaluator, seed, population_size=1, **flags))
    last = server.calls[-1].text
    assert re.search(r"Its score is 2\.6359771234", last)
    assert re.search(r"The evaluation took [\d.]+ s", last)
    fates = re.findall("=> (.*)", last)
    assert "a tie with #0" in fates[0] and "score 2.6, -0.036 from" in fates[1]
    assert re.search("no score; raised an error .*ZeroDivisionError", fates[2])
    assert "The last 3 attempts brought no gain" in last
    assert "b = 0.6" in last.partition("## Another approach, #2")[2].partition("##")[0]
