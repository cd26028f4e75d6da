import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import evolver
from archive.journal import Journal
from archive.tasks import TaskLabel
from evolver.inspection.scores import gain_row, score_row


def test_list_keeps_commit_order_unless_told_otherwise(story, command):
    def listed(*flags):
        return command("archive", "list", "run", *flags, "--json").json

    rows = listed()
    assert [row["outcome"] for row in rows] == ["seed", *["promoted"] * 3, "dropped"]
    assert rows[1]["parents"] == [rows[0]["sha"]]
    assert listed("--sort", "score", "--limit", 1) == [rows[2]]
    assert listed("--min-score", rows[3]["score"], "--promoted") == rows[2:4]
    assert listed("--match", "BREVITY") == listed("seed") == listed("--generation", 1) == [rows[1]]
    done = command("archive", "list", "run")
    assert done.stdout.split()[3:7] == ["score", "tasks", "fixed", "broken"]
    assert "4 train tasks that every champion runs" in done.stderr


def test_rejected_and_dropped_proposals_say_why(story, command):
    rejected, dropped = command("archive", "list", "run", "--rejected", "--dropped", "--json").json
    assert (rejected["stage"], rejected["repairs"]) == ("security", 1)
    assert "socket" in rejected["reason"]
    assert f"did not beat {dropped['rival'][:12]}: fixed 0 and broke 4 of 4" in dropped["reason"]
    assert "socket" in command("archive", "list", "run", "--rejected", "--sort", "gain").stdout
    shown = command("archive", "show", "run", "--proposal", rejected["proposal"], "--prompt").stdout
    assert shown.index("HINTS") < shown.index("Use the network") < shown.index("Repair 1")


def test_show_gives_the_source_and_what_was_measured(story, command):
    done = command("archive", "show", "run")
    assert done.stdout == Path("run/best.py").read_text()
    assert "on 8 tasks" in done.stderr
    seed = command("archive", "show", "run", "seed", "--json").json
    assert [(row["split"], row["score"]) for row in seed["scores"]] == [
        ("train", 0),
        ("validation", 0),
        ("test", 0),
    ]
    assert all(row["ci_low"] == 0 < row["ci_high"] < 1 for row in seed["scores"])
    tasks = sum(row["tasks"] for row in seed["scores"])
    assert sum(seed["failure_modes"].values()) == tasks
    assert seed["trials_cost"]["tokens"] == 85 * tasks


def test_diff_sets_the_answers_side_by_side(story, command):
    found = command("archive", "diff", "run", "best", "seed", "--json").json
    assert not found["fixed"]
    assert len(found["broken"]) == sum(row["tasks"] for row in found["splits"])
    task = found["broken"][0]
    assert ([task["before_answer"]], task["after_answer"]) == (task["expected"], "unsure\x1b[2J")
    assert "unsure\\x1b[2J" in command("archive", "diff", "run").stdout
    assert "no parent" in command("archive", "diff", "run", "seed", status=2).stderr


def test_blame_names_the_author_of_each_line(story, command):
    lines = {row["text"].strip(): row for row in command("archive", "blame", "run", "--json").json}
    exact, brief, old = (lines[f'"{hint}",'] for hint in ("Be exact.", "Be brief.", "Answer."))
    assert (exact["intent"], exact["change"], exact["tasks"]) == ("Ask for exactness", 1, 4)
    assert (brief["generation"], brief["change"]) == (1, 0)
    assert (old["generation"], old["change"]) == (0, None)
    assert "+100.0" in command("archive", "blame", "run").stdout


def test_a_reader_follows_the_writer_and_gives_plain_data(story):
    with Journal.writer(Path("run")) as writer, evolver.open_run("run") as run:
        answers = [run.summary(), run.generations(), run.trials(), run.show(), run.lineage()]
        assert json.loads(json.dumps(answers, allow_nan=False)) == answers
        assert not run.refresh()
        rejected = next(p for p in run.history.proposals if p.fault)
        writer.record(replace(rejected, number=6), 9.0)
        assert run.refresh()
        assert run.proposals()[-1]["proposal"] == 6
        with pytest.raises(evolver.BadInput, match="validation"):
            run.trials(split="dev")


def test_unbounded_scores_claim_no_more_than_they_show():
    labels = {"a": TaskLabel("a", "train", "", "")}
    assert score_row({"a": -5.0}, labels, bounded=False)["ci_low"] is None
    one = gain_row({"a": -5.0}, {"a": -3.0}, labels, bounded=False)
    assert (one["gain"], one["ci_low"]) == (2, None)
    crash = gain_row({"a": -5.0}, {"a": None}, labels, bounded=False)
    assert (crash["gain"], crash["broken"]) == (None, 1)


def test_verify_fails_only_for_damage_that_stays(story, command):
    Path("run/best.py").write_text("broken")
    assert "Mended: best.py" in command("archive", "verify", "run").stdout
    assert command("archive", "verify", "run", "--json").json == {"ok": True, "findings": []}
    with closing(sqlite3.connect("run/run.db")) as database, database:
        database.execute("DELETE FROM calls")
    assert "Damaged" in command("archive", "verify", "run", status=1).stdout
