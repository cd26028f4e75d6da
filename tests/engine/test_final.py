from pathlib import Path

import pytest

from archive.events import Standing
from evolver.cli.summary import say_result
from evolver.engine.progress import Forecast, Pulse
from evolver.engine.validation import Finalist, pick
from evolver.errors import BadInput
from evolver.goals import inbox
from evolver.trials.objective import Mark
from tests.support import world
from tests.support.endpoint import completion

SMALL = {"generations": 1, "population_size": 1, "tasks_per_eval": 8}
SPLIT = {"tasks": 40, "validation_share": 0.25, "test_share": 0.25}


def writes(reply):
    return lambda call: completion(reply) if call.model == "architect" else world.respond(call)


perfect_child = writes(f"```python\n{world.source('9999')}```")


def test_seed_and_champion_take_turns(endpoint):
    server = endpoint(perfect_child)
    result = world.evolve(server.url, concurrency=1, **SMALL, **SPLIT)
    history = world.history()
    held_out = [t for _, _, t in history.journal.trials.since()][-40:]
    for split in (held_out[:20], held_out[20:]):
        for start in (0, 10):  # trials end a little out of order
            assert 3 <= sum(t.candidate == result.seed_sha for t in split[start : start + 10]) <= 7


@pytest.mark.parametrize("phase", ["validation", "test"])
def test_a_late_ban_is_honoured_or_refused(endpoint, phase):
    answers = []

    def ban(progress):
        if isinstance(progress, Pulse) and progress.phase == phase and not answers:
            try:
                answers.append(inbox.send(Path("run"), "ban", "best"))
            except BadInput as refusal:
                answers.append(str(refusal))

    result = world.evolve(endpoint(perfect_child).url, observe=ban, **SMALL, **SPLIT)
    child = world.history().proposals[1].sha
    if phase == "validation":
        assert (answers, result.best_sha) == ([child], result.seed_sha)
    else:
        assert "too late" in answers[0] and result.best_sha == child


def test_a_small_test_says_what_it_can_prove_before_and_after(endpoint, capsys):
    told, some = [], writes(f"```python\n{world.source('9900')}```")
    flags = {**SMALL, **SPLIT, "validation_share": 0, "tasks_per_eval": 16}
    result = world.evolve(endpoint(some).url, observe=told.append, **flags)
    [forecast] = [progress for progress in told if isinstance(progress, Forecast)]
    assert "10 tasks: it can prove a gain of 60 points" in forecast.power
    assert (result.holdout.verdict, result.holdout.provable_gain) == ("no_clear_gain", 0.6)
    say_result(result)
    assert "cannot prove a gain below +60.0 points" in capsys.readouterr().out


def test_a_run_with_no_scored_child_says_so_and_shows_no_interval(endpoint, capsys):
    result = world.evolve(endpoint(writes("No idea.")).url, **SMALL, **SPLIT)
    assert (result.holdout.gain, result.holdout.verdict) == (0, "no_clear_gain")
    say_result(result)
    shown = capsys.readouterr().out
    assert "No child was ever scored." in shown and "interval" not in shown


def test_no_test_by_choice_is_not_too_few_tasks(endpoint):
    result = world.evolve(endpoint(perfect_child).url, **SMALL, validation_share=0, test_share=0)
    assert result.no_verdict.startswith("--test-share is 0")


@pytest.mark.parametrize(
    ("others", "winner"),
    [([1, 1, 1, 0, 1, 1, 0, 0], "champion"), ([1] * 8, "other"), ([1] * 7 + [None], "champion")],
)
def test_the_champion_stands_unless_validation_clearly_says_otherwise(others, winner):
    def finalist(sha, values):
        score = None if None in values else sum(values) / len(values)
        marks = [Mark("", value, 0, 0) for value in values]
        return Finalist(Standing(sha=sha, score=score, tasks=len(values)), marks, [])

    champion = finalist("champion", [1, 1, 1, 1, 0, 0, 0, 0])
    assert pick([champion, finalist("other", others)]).standing.sha == winner
