import asyncio
from pathlib import Path

import pytest

from archive.events import Proposal
from archive.journal import Journal
from evolver.engine.clock import Clock
from evolver.errors import BadInput
from evolver.goals import inbox, outcome
from evolver.runs import session
from tests.support import goals, programs, world
from tests.support.endpoint import completion


def dialling(*dials):
    """The architect writes these in turn. A higher dial is more often right, and costs more."""
    waiting = list(dials)

    def respond(call):
        if call.model == "architect" and world.DIAL.search(call.text):
            return f"```python\n{world.source(waiting.pop(0) if waiting else dials[-1])}```"
        reply = world.respond(call)
        if dial := world.DIAL.search(call.text):
            text = reply["choices"][0]["message"]["content"]
            return completion(text, prompt_tokens=99 + 100 * int(dial[1][0]), completion_tokens=1)
        return reply

    return respond


def dial_of(sha):
    return world.DIAL.search(world.history().source(sha))[1]


def test_orders_steer_a_plain_run_which_replays_and_can_be_extended(endpoint):
    server, run = endpoint(dialling("6", "9", "1", "2")), Path("run")

    def observe(progress):
        if isinstance(progress, Proposal) and progress.number == 2:
            inbox.send(run, "ban", "best")
            inbox.send(run, "hint", "look under the lid")
        if isinstance(progress, Proposal) and progress.number == 3:
            inbox.send(run, "pin", progress.sha[:8])
            inbox.send(run, "stop")

    result = goals.evolve(server.url, observe, generations=9, lookahead=1, elite_count=1)

    history = world.history()
    assert [dial_of(p.champion) for p in history.proposals] == ["0000", "6", "9", "6", "6"]
    assert [dial_of(sha) for sha in history.generations[-1].survivors] == ["6", "1"]
    assert {dial_of(sha) for sha in history.finished.validation} >= {"6", "1"}
    assert (dial_of(result.best_sha), result.stop_reason) == ("6", "user")
    assert any("look under the lid" in call.text for call in server.calls)
    with pytest.raises(BadInput, match="has ended already"):
        inbox.send(run, "stop")
    with pytest.raises(BadInput, match="no candidate"):
        inbox.send(run, "ban", "zz")

    inbox.send(run, "unban", history.proposals[2].sha)
    extended = world.resume(generations=3)
    assert dial_of(world.history().proposals[-1].champion) == "9"
    assert extended.stop_reason == "generations"
    assert asyncio.run(session.replay(run)) == extended


def test_a_requirement_outranks_accuracy_without_a_goal(endpoint):
    server = endpoint(dialling("9", "6"))
    result = goals.evolve(server.url, require=("tokens <= 700",), generations=1, lookahead=1)

    assert dial_of(result.best_sha) == "6"
    assert outcome.outcome(world.history())["broken"] == {"tokens <= 700": 0}
    assert any("tokens <= 700" in call.text for call in server.calls)


@pytest.mark.parametrize(("limit", "met"), [(5, False), (7, True)])
def test_a_limit_on_a_minimized_score_is_in_the_users_own_terms(limit, met):
    evaluator = "def evaluate(path):\n    return {'combined_score': 6}\n"
    limits = {"require": [f"score <= {limit}"], "target_score": limit}
    search = {"controller": "early_stopping", "generations": 1, "population_size": 1}
    result = world.start(programs.task(evaluator, minimize=True, **limits, **search))
    assert (result.goal["winner"], result.stop_reason == "target_score") == (met, met)


def test_no_plan_relaxes_a_requirement_and_no_winner_is_named_if_none_meets_it(endpoint):
    plan = goals.PLAN | {"measures": {"tokens": "none"}, "weights": {"tokens": 1}}
    scorer = 'def score(trial):\n    return {"tokens": trial["metrics"]["score"]}\n'
    server = endpoint(goals.models(lambda call: plan, lambda call: scorer, dialling("9")))
    result = goals.evolve(server.url, goal="be right", require=("tokens <= 1",), generations=1)

    history = world.history()
    assert inbox.objectives(history) and history.proposals[-1].champion != result.seed_sha
    assert (result.best_sha, result.holdout) == (result.seed_sha, None)
    assert result.no_verdict.startswith("no candidate meets the requirements")
    assert outcome.closing_lines(history)[-1] == "No candidate meets the requirements: tokens <= 1."


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"require": ("tokns <= 5",)}, "did you mean tokens"),
        ({"require": ("__import__('os').getcwd()",)}, "cannot read the condition"),
        ({"require": ("tokens <= 1e999",)}, "cannot read the condition"),
        ({"require": ("tokens <= seed",)}, "must compare with a number"),
        ({"review": "co-pilot"}, "needs a --goal"),
    ],
)
def test_bad_settings_are_refused_before_any_call(endpoint, settings, cause):
    server = endpoint(world.respond)
    with pytest.raises(BadInput, match=cause):
        goals.evolve(server.url, **settings)
    assert server.calls == []


def test_a_metric_that_the_seeds_trials_lack_is_refused(endpoint):
    with pytest.raises(BadInput, match=r"'latency < 3' names no metric of this run \(answer_chars"):
        goals.evolve(endpoint(world.respond).url, require=("latency < 3",))


@pytest.mark.anyio
async def test_a_deadline_waits_for_a_stopped_clock_and_then_comes():
    clock, outlasted = Clock(Journal.in_memory()), False
    with pytest.raises(TimeoutError):
        async with clock.until(clock.now() + 0.01):
            with clock.stopped():
                await asyncio.sleep(0.05)
            outlasted = True
            await asyncio.Event().wait()
    assert outlasted
