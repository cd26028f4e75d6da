"""The clock's part in a task that runs generated code."""

import asyncio
from pathlib import Path

import pytest

import baselines
from evolver.runs import session
from sandbox import Sandbox
from tests.support import world
from tests.support.modes import play

SPIN = "while True:\n    pass"


@pytest.mark.anyio
async def test_all_generated_code_shares_the_tasks_timeout():
    async with Sandbox() as sandbox:
        limits = {"sandbox_timeout": 0.3, "protocol_timeout": 0.5}
        outcome, _ = await play(
            sandbox, baselines.source("cas_seed"), "A = 1", SPIN, SPIN, **limits
        )
    assert outcome.status == "timeout"
    assert outcome.detail == "its generated code ran for more than 0.5 s in all"


def test_a_replay_takes_a_timeout_inside_an_answered_trial_from_the_journal(endpoint, monkeypatch):
    def respond(call):
        if "Solver 1 failed" in call.text:
            return "FINAL_ANSWER = 'late'"
        return SPIN if "FINAL_ANSWER" in call.text else "A = 1"

    flags = {"initial": None, "mode": "cas", "tasks": 3, "generations": 0, "sandbox_timeout": 0.2}
    world.evolve(endpoint(respond).url, **flags)
    trials = [trial for _, _, trial in world.history().journal.trials.since()]
    assert {(trial.status, trial.metrics["code_timeouts"]) for trial in trials} == {("answered", 1)}

    monkeypatch.setattr(Sandbox, "child", lambda *_, **__: pytest.fail("a trial was run again"))
    asyncio.run(session.replay(Path("run")))
