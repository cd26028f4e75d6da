"""A run goes on under a release that words its prompts and its messages differently."""

import asyncio
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import evolver
from archive.journal import Journal
from evolver.errors import BadInput, RunInterrupted
from evolver.runs import session
from evolver.text.sections import Section
from loaders.contract import Rejection
from tests.promises.samples import restore
from tests.support import cli, world
from tests.support.endpoint import Raw, completion

WRONG_KEY = Raw({"error": {"message": "wrong key"}}, 401)


def careless(call):
    """Half of the architect's replies fail ruff, so its messages are in prompts and in events."""
    reply = world.respond(call)
    if call.model == "architect" and random.Random(call.text.split()[-1]).random() < 0.5:
        text = reply["choices"][0]["message"]["content"]
        return completion(text.replace("return True", "return verdict"))
    return reply


@pytest.fixture
def upgrade(monkeypatch):
    def reword():
        render, reject = Section.render, Rejection.__init__
        monkeypatch.setattr(Section, "render", lambda *given: "Note:\n" + render(*given))
        monkeypatch.setattr(
            Rejection,
            "__init__",
            lambda r, stage, line, message: reject(r, stage, line, f"{message}!"),
        )
        for module in ("record", "replay"):
            monkeypatch.setattr(f"evolver.runs.{module}.VERSION", "99.0")

    return reword


def children_asked(server):
    return sum(
        call.model == "architect" and bool(world.DIAL.search(call.text)) for call in server.calls
    )


def worker_requests(server):
    return {call.text for call in server.calls if call.model == "worker" and "Box" in call.text}


@pytest.mark.parametrize("finished", [False, True])
def test_a_run_outlives_new_wording_and_pays_for_nothing_committed(endpoint, upgrade, finished):
    def until_stopped(call):
        return careless(call) if finished or children_asked(old) < 12 else WRONG_KEY

    old, new = endpoint(until_stopped), endpoint(careless)
    try:
        world.evolve(old.url, generations=2 if finished else 4)
    except RunInterrupted:
        assert not finished
    before = world.history()
    faults = [a.fault for p in before.proposals for a in p.attempts if a.fault]
    assert bool(before.finished) == finished and faults[0].stage == "lint"
    answered = before.journal.database.query("SELECT key FROM calls WHERE role = 'worker'")
    paid = {before.journal.calls.get(key).messages[0]["content"] for (key,) in answered}

    upgrade()
    asyncio.run(session.replay(Path("run")))
    result = world.resume(base_url=new.url, generations=4)

    after = world.history()
    later = after.proposals[len(before.proposals) :]
    assert result.holdout and after.proposals[: len(before.proposals)] == before.proposals
    assert children_asked(new) == sum(len(proposal.attempts) for proposal in later) > 0
    assert not paid & worker_requests(new)
    assert [leg.version for leg in after.legs] == [before.legs[0].version, "99.0"]
    assert asyncio.run(session.replay(Path("run"))) == result


def test_a_failed_extension_leaves_the_verdict(endpoint):
    first = world.evolve(endpoint(world.respond).url, generations=1)
    with pytest.raises(RunInterrupted, match="wrong key"):
        world.resume(generations=3, base_url=endpoint(lambda call: WRONG_KEY).url)
    assert world.history().finished and len(world.history().legs) == 1

    failing = endpoint(
        lambda call: WRONG_KEY if children_asked(failing) > 3 else world.respond(call)
    )
    with pytest.raises(RunInterrupted, match="wrong key"):
        world.resume(generations=3, base_url=failing.url)
    with evolver.open_run("run") as run:
        summary = run.summary()
    assert (summary["state"], summary["best_sha"]) == ("unfinished", first.best_sha)
    assert summary["holdout"] == first.to_json()["holdout"]
    assert Path("run/best.py").read_text() == world.history().source(first.best_sha)


def format_of(folder):
    with closing(sqlite3.connect(folder / "run.db")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_format_1_is_left_alone_by_a_refusal_and_migrates_whole_or_not_at_all(
    endpoint, monkeypatch
):
    server = endpoint(world.respond)
    folder = restore("protocol_finished", server.url)
    stored = (folder / "run.db").read_bytes()
    with pytest.raises(BadInput, match="the run has finished"):
        evolver.resume(folder, generations=1)
    assert (folder / "run.db").read_bytes() == stored and not server.calls

    def cut_short(journal, position, step, add=Journal.add_step):
        add(journal, position, step)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "add_step", cut_short)
        evolver.resume(folder, generations=3)
    assert format_of(folder) == 1
    assert evolver.resume(folder, generations=3).holdout and format_of(folder) == 2


def test_reading_a_killed_run_does_not_merge_its_log(endpoint):
    world.evolve(endpoint(world.respond).url, generations=0)
    with Journal.writer(Path("run")) as journal:
        journal.set_decision("late", 1)
        shutil.copytree("run", "killed", ignore=shutil.ignore_patterns(".lock", "*-shm"))
    stored = Path("killed/run.db").read_bytes()
    with Journal.reader(Path("killed")) as journal:
        assert journal.decision("late") == 1
    assert Path("killed/run.db").read_bytes() == stored


READ_ONLY = """
import json, os, evolver.inspection.run
with evolver.open_run("run") as run:  # first as ourselves, so that all is imported
    run.summary(), run.trials(texts=True)
os.chdir("run")
if os.geteuid() == 0:  # whom no permission binds
    os.chroot(".")
    os.setuid(65534)
assert not os.access(".", os.W_OK)
with evolver.open_run(".") as run:
    print(run.summary()["best_sha"], len(run.trials(texts=True)))
"""


def test_a_finished_run_in_a_read_only_folder_can_be_inspected(endpoint):
    result = world.evolve(endpoint(world.respond).url, generations=1)
    Path("run").chmod(0o555)
    try:
        shown = subprocess.check_output([sys.executable, "-c", READ_ONLY], env=cli.environment())
    finally:
        Path("run").chmod(0o755)
    assert shown.decode().split() == [result.best_sha, str(world.history().journal.trials.count())]
