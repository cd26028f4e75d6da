import asyncio
import json
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from archive.events import Proposal
from evolver.engine.progress import Pulse
from evolver.errors import BadInput, Diverged, RunInterrupted
from evolver.runs import publish, session
from tests.support import world
from tests.support.endpoint import Raw


def replay(run_dir="run"):
    return asyncio.run(session.replay(Path(run_dir)))


def tamper(sql):
    with closing(sqlite3.connect("run/run.db")) as connection, connection:
        assert connection.execute(sql).rowcount


def test_an_extended_run_has_the_lineage_of_a_longer_one_and_counts_its_tests(endpoint):
    server = endpoint(world.respond)
    straight = world.evolve(server.url, "straight", generations=3)
    world.evolve(server.url, generations=1)
    extended = world.resume(generations=3)

    assert world.lineage() == world.lineage("straight")
    assert extended.holdout == replace(straight.holdout, uses=2)
    assert replay() == extended


def test_a_command_can_take_over_from_proposals_that_were_under_way(endpoint):
    def stop(event):
        if isinstance(event, Proposal) and event.number == 1:
            raise RunInterrupted("stopped")

    # Under a time limit the lookahead opens at once. With a command it is 1.
    limits = {"lookahead": None, "budget_seconds": 10_000, "generations": 1}
    with pytest.raises(RunInterrupted, match="stopped"):
        world.evolve(endpoint(world.respond).url, observe=stop, **limits)

    assert world.resume(architect_command="true").holdout
    assert [made.generator for made in world.history().proposals[2:]] == ["command"] * 2


def test_resuming_a_finished_run_sends_nothing(endpoint):
    server = endpoint(world.respond)
    result = world.evolve(server.url, generations=1)
    sent = len(server.calls)
    for narrower in ({"generations": 0}, {"budget_seconds": 0.01}, {"budget_tokens": 10**6}):
        with pytest.raises(BadInput, match="the run has finished; to go further, raise"):
            world.resume(**narrower)
    assert world.resume().holdout == result.holdout
    assert len(server.calls) == sent


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        (Raw({"error": {"message": "down"}}, 503), "down"),
        (Raw({"error": {"message": "no credit", "type": "insufficient_quota"}}, 429), "credit"),
    ],
)
def test_an_outage_stops_the_run_and_changes_no_score(endpoint, trouble, cause):
    healthy = endpoint(world.respond)
    world.evolve(healthy.url, "unbroken")
    failing = endpoint(lambda call: trouble if len(failing.calls) > 30 else world.respond(call))
    with pytest.raises(RunInterrupted, match=cause):
        world.evolve(failing.url, outage_timeout=0.2)
    assert world.history().finished is None
    assert replay().stop_reason == "unfinished"

    world.resume(base_url=healthy.url)
    assert world.lineage() == world.lineage("unbroken")
    assert world.history().finished == world.history("unbroken").finished


def test_a_stopped_run_leaves_its_latest_champion(endpoint):
    def stop(event):
        if isinstance(event, Proposal) and event.number and event.champion == event.sha:
            raise RunInterrupted("stopped")

    with pytest.raises(RunInterrupted):
        world.evolve(endpoint(world.respond).url, observe=stop)
    history = world.history()
    assert Path("run/best.py").read_text() == history.source(history.champion) != world.source()


def test_the_result_follows_the_cost_of_an_extension_that_may_be_killed(endpoint, monkeypatch):
    def watch(event):
        if isinstance(event, Pulse) and event.phase != "start":
            stored = json.loads(Path("run/evolution_result.json").read_text())
            assert stored["stop_reason"] == "unfinished"
            assert stored["usage"]["tokens"] == event.spent.tokens
            seen.add(event.spent.tokens)

    monkeypatch.setattr(publish, "_PUBLISHING_SHARE", 1)
    world.evolve(endpoint(world.respond).url, generations=0)
    seen = set()
    asyncio.run(session.resume(Path("run"), {"generations": 1}, watch))
    assert len(seen) > 1


def test_resume_says_where_the_key_goes_if_the_environment_names_another_host(
    endpoint, monkeypatch
):
    def warnings(**flags):
        told = []
        asyncio.run(session.resume(Path("run"), flags, told.append))
        return [event.text for event in told if "your key" in getattr(event, "text", "")]

    first, other = endpoint(world.respond), endpoint(world.respond)
    world.evolve(first.url, generations=0, population_size=1)
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    [warning] = warnings(generations=1)
    assert f"names {other.url}, but the run keeps {first.url}" in warning
    assert not other.calls
    assert not warnings(generations=2, base_url=first.url)


def test_passing_errors_change_nothing(endpoint):
    rng = random.Random(0)

    def flaky(call):
        if rng.random() < 0.2:
            return Raw({"error": {"message": "later"}}, rng.choice([429, 500]))
        return world.respond(call)

    calm = world.evolve(endpoint(world.respond).url, "calm", generations=1)
    stormy = world.evolve(endpoint(flaky).url, generations=1)
    assert world.lineage() == world.lineage("calm")
    assert (stormy.holdout, stormy.usage) == (calm.holdout, calm.usage)


def test_changed_tasks_are_refused_by_name_and_missing_ones_are_not_needed(endpoint):
    world.evolve(endpoint(world.respond).url, generations=0)
    records = world.records(60)

    def rewrite(changed):
        Path("tasks.jsonl").write_text("".join(json.dumps(r) + "\n" for r in changed))

    rewrite([{**records[0], "answer": "other"}, *records[1:]])
    with pytest.raises(BadInput, match="task 't0' differs in its answers"):
        world.resume(generations=1)
    rewrite(records[:-2])
    with pytest.raises(BadInput, match=r"task 't5\d' was removed, and 1 more"):
        world.resume(generations=1)
    Path("tasks.jsonl").unlink()
    Path("seed.py").unlink()
    assert world.resume(generations=1).proposals == 3


def test_replay_needs_no_endpoint_and_leaves_the_folder_as_it_was(endpoint):
    server = endpoint(world.respond)
    result = world.evolve(server.url, generations=1)
    sent, stored = len(server.calls), Path("run/run.db").read_bytes()
    assert replay() == result
    assert len(server.calls) == sent
    assert Path("run/run.db").read_bytes() == stored


@pytest.mark.parametrize(
    ("sql", "difference"),
    [
        ("UPDATE trials SET body = json_set(body, '$.metrics.score', 0.5)", "had the score 0.5"),
        ("DELETE FROM calls WHERE role = 'worker'", "no reply to a.* worker call"),
        ("UPDATE calls SET reply = (SELECT min(reply) FROM calls)", "had the answer"),
    ],
)
def test_replay_reports_the_first_difference(endpoint, sql, difference):
    world.evolve(endpoint(world.respond).url, generations=1)
    tamper(sql)
    with pytest.raises(Diverged, match=difference):
        replay()
