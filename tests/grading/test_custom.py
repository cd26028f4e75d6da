import asyncio
import sys
from pathlib import Path

import pytest

import evolver
from evolver.errors import BadInput
from evolver.grading.choose import choose_grader
from evolver.runs.replay import replay
from evolver.settings.tasks import TaskSettings
from evolver.tasks.task import Task
from loaders.contract import Outcome
from tests.support import world

pytestmark = pytest.mark.anyio

TASK = Task(task_id="t7", query="Who?", answers=("Ann",))


@pytest.fixture(autouse=True)
def _own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


def load(source, spec="mine.py:grade"):
    Path("mine.py").write_text(source)
    return choose_grader([TASK], TaskSettings(grader=spec))[0]


def returning(expression):
    return load(f"import sys, threading\ndef grade(task, answer):\n    return {expression}")


async def run(grader):
    grade = await grader.grade(TASK, Outcome(status="answered", answer="Ann"), None)
    return grade.score, grade.feedback


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("answer in task.answers", (1, "")),
        ("0.5", (0.5, "expected 'Ann'")),
        ("0, 'too short'", (0, "too short")),
        ("{'score': 0.25, 'feedback': 'close'}", (0.25, "close")),
        ("threading.current_thread() is not threading.main_thread()", (1, "")),
    ],
)
async def test_what_a_function_may_return(expression, result):
    assert await run(returning(expression)) == result


async def test_further_numbers_are_metrics_but_never_the_engines_own():
    grader = returning("{'score': 1, 'recall': 0.5, 'polite': True, 'why': 'x', 'partial': 9}")
    grade = await grader.grade(TASK, Outcome(status="answered", answer="Ann"), None)
    assert grade.metrics == {"recall": 0.5, "polite": 1, "grader_partial": 9}


async def test_it_may_be_async_and_import_its_neighbours():
    Path("my_neighbour.py").write_text("NAME = 'Ann'")
    source = "from my_neighbour import NAME\nasync def grade(answer, task): return answer == NAME"
    assert await run(load(source)) == (1, "")


@pytest.mark.parametrize("expression", ["None", "'1'", "float('nan')", "7", "[1, 2]"])
async def test_nonsense_is_an_error_and_not_a_zero(expression):
    with pytest.raises(BadInput, match=r"mine\.py:grade returned .* on task 't7'"):
        await run(returning(expression))


@pytest.mark.parametrize("expression", ["1 / 0", "sys.exit()", "next(iter([]))"])
async def test_an_exception_names_the_line_and_the_task(expression):
    with pytest.raises(BadInput, match=r"mine\.py, line 3: the grader failed on task 't7'"):
        await run(returning(expression))


@pytest.mark.parametrize(
    ("source", "spec", "cause"),
    [
        ("def grade(:", "mine.py:grade", "while loading: SyntaxError"),
        ("def other(task, answer): ...", "mine.py:grade", "no function 'grade'"),
        ("def grade(answer): ...", "mine.py:grade", r"must take \(task, answer\)"),
        ("", "mine.py", "needs the name of a function"),
        ("", "absent.py:grade", "no such file"),
    ],
)
def test_a_broken_grader_is_refused_beforehand(source, spec, cause):
    with pytest.raises(BadInput, match=cause):
        load(source, spec)


def test_an_edit_changes_the_identity():
    assert returning("1").identity == returning("1").identity != returning("0").identity


def test_the_path_is_saved_absolute():
    assert TaskSettings(grader="mine.py:grade").grader == f"{Path.cwd() / 'mine.py'}:grade"


def test_a_run_with_a_function_from_python_says_how_it_goes_on(endpoint):
    def shouting(task, answer):
        return {"score": answer.upper() == task.answers[0].upper(), "letters": len(answer)}

    server = endpoint(world.respond)
    given = world.flags(server.url, tasks=20, generations=1, population_size=1, tasks_per_eval=4)
    assert evolver.evolve(**given, grader=shouting).grader == "shouting"
    paid = len(server.calls)
    with pytest.raises(BadInput, match=r"evolver\.resume\(FOLDER, grader=shouting\)"):
        evolver.resume("run", generations=2)
    assert len(server.calls) == paid
    evolver.resume("run", generations=2, grader=shouting)
    assert asyncio.run(replay(Path("run"))).grader == "shouting"
    history = world.history()
    assert len(history.proposals) == 3
    assert all("letters" in trial.metrics for _, _, trial in history.journal.trials.since())
