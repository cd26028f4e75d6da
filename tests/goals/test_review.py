import asyncio
from pathlib import Path

import pytest

from evolver.engine.progress import Notice, Pulse
from evolver.errors import BadInput
from evolver.goals import inbox, pause
from evolver.runs import session
from tests.support import goals, world

FULL_MARKS = 'def score(trial):\n    return {"accuracy": 1}\n'
HALVED = 'def score(trial):\n    return {"accuracy": trial["metrics"]["score"] / 2}\n'


def test_a_co_pilot_edits_every_stage_and_the_run_replays(endpoint):
    server, seen = endpoint(goals.models()), []

    def decide(folder, review):
        seen.append(review)
        assert inbox.pending(folder).id == review.id
        bad, cause, good = {
            "analysis": ("trend: sideways", "trend", "trend: new\nremarks: mind the lids"),
            "plan": (
                review.text.replace("score >=", "scor >="),
                "did you mean score",
                review.text.replace("Get more boxes right", "Open each box"),
            ),
            "scorer": (
                "import os\n" + goals.SCORER,
                "os",
                FULL_MARKS if len(seen) == 3 else HALVED,
            ),
        }[review.stage]
        with pytest.raises(BadInput, match=cause):
            inbox.answer(folder, review.id, "edit", bad)
        with pytest.raises(BadInput, match=f"now waits at {review.id}"):
            inbox.answer(folder, "0-plan-old", "approve")
        inbox.answer(folder, review.id, "edit", good)
        with pytest.raises(BadInput, match="no review is waiting"):
            inbox.answer(folder, review.id, "reject")

    result = goals.evolve(
        server.url, goals.reviewer(decide), goal="be right", review="co-pilot", generations=1
    )

    assert [review.stage for review in seen] == ["analysis", "plan", "scorer", "scorer"]
    assert "refused: it gives 1.00 of 1 to an empty answer" in seen[-1].summary
    [objective] = inbox.objectives(world.history())
    assert (objective["description"], objective["scorer"]) == ("Open each box.", HALVED)
    assert any("You plan" in c.text and "mind the lids" in c.text for c in server.calls)
    assert any("DIAL" in c.text and "Open each box" in c.text for c in server.calls)
    assert asyncio.run(session.replay(Path("run"))) == result


def test_a_rejected_plan_changes_nothing_and_a_stop_is_heard_in_a_review(endpoint):
    server = endpoint(goals.models())

    def decide(folder, review):
        if review.commit == 0:
            inbox.answer(folder, review.id, "reject", "too vague")
        else:
            inbox.send(folder, "stop")

    result = goals.evolve(
        server.url,
        goals.reviewer(decide),
        goal="be right",
        review="semi-pilot",
        goal_generations=1,
        generations=9,
    )

    assert (result.stop_reason, result.proposals) == ("user", 3)
    assert inbox.objectives(world.history()) == []
    assert "too vague" in [call.text for call in server.calls if "You plan" in call.text][-1]
    assert inbox.pending(Path("run")) is None


def test_the_clock_stands_still_and_the_run_keeps_saying_how_to_answer(endpoint, monkeypatch):
    monkeypatch.setattr(pause, "REMINDER_SECONDS", 0.0)
    said, seconds = [], []

    def observe(progress):
        if isinstance(progress, Notice) and "evolver review" in progress.text:
            said.append(progress.text)
        if isinstance(progress, Pulse) and (review := inbox.pending(Path("run"))):
            seconds.append(progress.seconds)
            if len(seconds) > 1 and len(said) > 1:
                inbox.answer(Path("run"), review.id, "approve")

    url = endpoint(goals.models()).url
    goals.evolve(url, observe, goal="be right", review="semi-pilot", generations=0)

    assert len(set(seconds)) == 1
    assert said[-1].endswith(f"evolver review {Path('run').absolute()}")
