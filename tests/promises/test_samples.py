"""A run of every released format opens whole, replays, and goes on without paying twice."""

import asyncio
import contextlib
import json
import sqlite3

import pytest

import evolver
from archive.events import Proposal
from archive.hashing import short
from archive.journal import Journal
from evolver.goals import inbox
from evolver.report.page import write_report
from evolver.runs import session
from tests.promises.samples import SAMPLES, STORED, asks_for_a_child, restore

every_sample = pytest.mark.parametrize(("stored_in", "name"), STORED)


def rows(folder, sql):
    """Straight from the file, past our own readers."""
    with contextlib.closing(sqlite3.connect(folder / "run.db")) as connection:
        return [value for (value,) in connection.execute(sql)]


def stored_proposals(folder):
    sql = "SELECT body FROM events WHERE kind = 'Proposal' ORDER BY seq"
    return [json.loads(body) for body in rows(folder, sql)]


def proposals(folder):
    with Journal.reader(folder) as journal:
        return journal.events(Proposal)


def paid_requests(folder):
    """The journal's calls that must not be sent again, each as its model and its texts.

    A proposal that was under way may draw again at a temperature above 0, and every pass checks
    that its models answer.
    """
    committed = proposals(folder)
    with Journal.reader(folder) as journal:
        keys = {attempt.call for proposal in committed for attempt in proposal.attempts}
        trials = (trial for made in committed if made.sha for trial in journal.trials.of(made.sha))
        keys |= {key for trial in trials for key, _ in trial.bills}
        calls = map(journal.calls.get, rows(folder, "SELECT key FROM calls"))
        return {
            request(call)
            for call in calls
            if call.key in keys or (call.temperature == 0 and call.reply != "OK")
        }


def request(call):
    return call.model, *(m if isinstance(m, str) else m["content"] for m in call.messages)


@every_sample
def test_it_opens_whole_and_reading_changes_nothing(stored_in, name):
    sample, folder = SAMPLES[name], restore(name, stored_in=stored_in)
    before = (folder / "run.db").read_bytes()
    stored, trial_count = stored_proposals(folder), len(rows(folder, "SELECT key FROM trials"))

    with evolver.open_run(folder) as run:
        summary, trials = run.summary(), run.trials(texts=True)
        assert [(row["sha"], row["fate"]) for row in run.proposals()] == [
            (proposal["sha"], proposal["fate"]) for proposal in stored
        ]
        for proposal in stored:
            assert len(run.proposal(proposal["number"])["exchanges"]) == len(proposal["attempts"])
        lineage = [row["sha"] for row in run.lineage("best")]
        assert run.source("seed") == sample.seed
    assert (lineage[0], lineage[-1]) == (stored[0]["sha"], summary["best_sha"])
    assert len(trials) == trial_count and all(row["answer"] or row["feedback"] for row in trials)
    finished = sample.state == "finished"
    assert summary["state"] == ("finished" if finished else "unfinished")
    assert bool(summary["holdout"]) == finished
    assert bool(inbox.pending(folder)) == (sample.state == "review")
    assert short(summary["best_sha"]) in write_report(folder).read_text()
    assert (folder / "run.db").read_bytes() == before


@every_sample
def test_it_replays_with_no_model(stored_in, name, endpoint):
    model = endpoint(SAMPLES[name].respond)
    folder = restore(name, model.url, stored_in)
    before = (folder / "run.db").read_bytes()

    result = asyncio.run(session.replay(folder))

    assert result.seed_sha == stored_proposals(folder)[0]["sha"]
    assert not model.calls
    assert (folder / "run.db").read_bytes() == before


@every_sample
def test_it_goes_on_to_a_verdict_and_pays_for_no_committed_call(stored_in, name, endpoint):
    sample = SAMPLES[name]
    model = endpoint(sample.respond)
    folder = restore(name, model.url, stored_in)
    earlier, paid = proposals(folder), paid_requests(folder)
    tasks = rows(folder, "SELECT split || digest FROM tasks ORDER BY position")
    wider = {"generations": sample.generations + 1} if sample.state == "finished" else {}

    def approve(progress):
        if isinstance(progress, inbox.Asked):
            inbox.answer(folder, progress.review.id, "approve")

    result = evolver.resume(folder, observe=approve, **wider)

    assert bool(result.holdout) == sample.has_test, result.no_verdict
    now = proposals(folder)
    later = now[len(earlier) :]
    assert now[: len(earlier)] == earlier
    assert later or result.stop_reason == "solved"  # which an earlier release did not notice
    # Each new child meets the common tasks, which the earlier release did not have.
    assert all(made.standing.mean is not None for made in later if made.sha == made.champion)
    assert rows(folder, "SELECT split || digest FROM tasks ORDER BY position") == tasks
    assert paid and not paid & set(map(request, model.calls))
    # Under new wording a committed child would be asked for in other words, so count them too.
    asked = [call for call in model.calls if asks_for_a_child(call)]
    assert bool(later) <= len(asked) <= sum(len(proposal.attempts) for proposal in later)
    if sample.hint:
        assert any(sample.hint in call.text for call in asked)
    for order in map(json.loads, rows(folder, "SELECT body FROM inbox")):
        if order["kind"] == "ban":
            assert order["value"] not in (result.best_sha, *later[-1].parents)
