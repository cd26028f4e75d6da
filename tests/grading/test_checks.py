import pytest

import evolver
from evolver.engine.progress import Notice
from evolver.grading import algebra
from evolver.grading.checks import grading_warnings
from evolver.grading.choose import choose_grader
from evolver.grading.lent import lend, lent_name
from evolver.settings.tasks import TaskSettings
from evolver.tasks.task import Task
from tests.support import world

pytestmark = pytest.mark.anyio


async def warnings(*golds, grader=None):
    tasks = [Task(task_id=f"t{n}", query="Well?", answers=(g,)) for n, g in enumerate(golds)]
    with lend(grader):
        named = lent_name(grader) if callable(grader) else grader
        return await grading_warnings(choose_grader(tasks, TaskSettings(grader=named))[0], tasks)


async def test_sound_golds_of_every_kind_get_no_warning():
    assert await warnings("12", "x^2", "yes", '{"a": 1}', "Ann", "So 3.\n#### 3") == []


async def test_a_gold_that_its_grader_fails_is_named():
    (warning,) = await warnings("x^2", "a tall tree", grader="math")
    assert "1 of 2 tasks" in warning and "'t1'" in warning


@pytest.mark.parametrize(
    ("grader", "cause"),
    [
        (lambda task, answer: answer == task.answers, "it scores 0"),
        (lambda task, answer: int(answer) > 0, "ValueError"),
    ],
)
async def test_a_users_function_is_tried_too(grader, cause):
    (warning,) = await warnings("Ann", grader=grader)
    assert cause in warning


async def test_without_the_extra_formulas_say_what_to_install(monkeypatch):
    monkeypatch.setattr(algebra, "version", lambda: None)
    assert await warnings("12", "3/4") == []
    (warning,) = await warnings("12", "\\sqrt{2}")
    assert "evolver[math]" in warning


def test_a_run_warns_before_its_first_call(endpoint):
    server, told = endpoint(world.respond), []

    def observe(event):
        if isinstance(event, Notice) and "gold answer itself" in event.text:
            told.append(len(server.calls))

    given = world.flags(server.url, tasks=8, generations=1, population_size=1)
    evolver.evolve(**given, grader=lambda task, answer: 0.5, observe=observe)
    assert told == [0]
