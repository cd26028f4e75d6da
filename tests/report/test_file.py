import json

import pytest

from archive.events import Attempt, Fault, Leg, Note, Regraded, Standing
from archive.history import History
from archive.journal import Journal
from evolver.cli.report import report as report_command
from evolver.errors import BadInput
from evolver.inspection.run import open_run
from evolver.report import page
from evolver.report.document import embeddable
from evolver.report.overview import headline
from evolver.report.page import write_report
from evolver.report.text import excerpt
from evolver.runs.publish import publish
from tests.support import big_run
from tests.support.cli import evolver
from tests.support.pages import MARKUP, embedded, write_run


def data_of(folder):
    return embedded(write_report(folder))


def test_a_run_writes_its_report_with_the_sealed_result(finished_run):
    data = embedded(finished_run / "report.html")
    result = json.loads((finished_run / "evolution_result.json").read_text())
    holdout, comparison = result["holdout"], data["comparison"]

    assert data["run"]["holdout"] == holdout
    assert data["run"]["usage"] == result["usage"]
    assert (comparison["split"], comparison["tasks"]) == ("test", holdout["tasks"])
    net = comparison["fixed"]["count"] - comparison["broken"]["count"]
    assert net == round(holdout["gain"] * holdout["tasks"]) > 0
    [category] = comparison["categories"]
    assert category["seed"] == pytest.approx(holdout["seed_accuracy"])
    assert category["best"] == pytest.approx(holdout["best_accuracy"])
    assert len(data["details"]) == result["candidates"]
    assert data["left_out"] == []


def test_the_file_names_no_path_or_address_and_holds_no_foreign_markup(finished_run):
    text = (finished_run / "report.html").read_text()

    assert str(finished_run.parent) not in text
    assert "127.0.0.1" not in text
    assert "<img" not in text
    assert text.count("</script>") == 2
    fixed = embedded(finished_run / "report.html")["comparison"]["fixed"]
    assert fixed["shown"][0]["before"]["answer"] == MARKUP


def test_a_local_model_is_named_without_its_folder(own_run):
    with Journal.writer(own_run) as journal:
        journal.settings |= {"worker_model": "local:/home/ada/t5/", "judge_model": "org/judge"}
    models = data_of(own_run)["run"]["models"]
    assert (models["worker"], models["judge"]) == ("local:t5", "org/judge")


def test_a_component_of_the_users_is_named_without_its_folder(tmp_path):
    with open_run(write_run(tmp_path, [])) as run:
        own = {"controller": "/home/ada/stop.py:Early,plateau,/home/ada/more.py:Late"}
        run.history.started.components.update(own)
        assert headline(run)["components"] == {"controller": "stop.py:Early,plateau,more.py:Late"}


def test_any_text_survives_embedding():
    value = {"text": f"{MARKUP} \u2028 \ud800 \\u003c 中"}
    assert json.loads(embeddable(value).encode()) == value


def test_an_excerpt_keeps_both_ends_and_spells_out_what_would_reorder_it():
    assert excerpt("ab" + "-" * 1000 + "\u202ez", 4) == "ab […1,000 characters…] \\u202ez"


def test_trouble_with_the_report_does_not_cost_the_result(own_run, caplog):
    (own_run / "report.html").unlink()
    (own_run / "report.html").mkdir()
    (own_run / "evolution_result.json").unlink()
    with open_run(own_run) as run:
        result = publish(run.history, own_run)

    saved = json.loads((own_run / "evolution_result.json").read_text())
    assert saved["best_sha"] == result.best_sha
    assert "report.html was not written" in caplog.text


def test_the_command_rebuilds_the_same_file(own_run):
    report = own_run / "report.html"
    first = report.read_bytes()
    report.unlink()

    assert evolver("report", own_run, "--json").json == {"path": str(report), "bytes": len(first)}
    assert report.read_bytes() == first


def test_the_command_will_not_write_over_the_journal(own_run):
    with pytest.raises(BadInput, match=r"must name an \.html file"):
        report_command(own_run, own_run / "run.db")


def test_scores_under_different_objectives_are_kept_apart(tmp_path):
    data = {"version": 1, "proposal": 2, "generation": 1, "scorer": ""}
    steps = [{"score": score} for score in (0.2, 0.4, 0.7, 0.9)]
    write_run(tmp_path, steps, notes=[Note(topic="objective", name="1", data=data)])

    stretches = data_of(tmp_path)["progress"]

    drawn = {s["objective"]: [step["score"] for step in s["champions"]] for s in stretches}
    assert drawn == {0: [0.2, 0.4], 1: [0.7, 0.9]}


def test_scores_under_a_new_grader_are_kept_apart_and_follow_its_champion(tmp_path):
    with Journal.writer(write_run(tmp_path, [{"score": 0.2}, {"score": 0.9}], finished=True)) as j:
        seed, child = History(j).candidates
        again = [Standing(sha=sha, score=s, tasks=16) for sha, s in ((seed, 0.5), (child, 0.4))]
        j.record(Leg(number=1, first_proposal=2), 0.0)
        j.record(Regraded(leg=1, grader="g", grading="g", standings=(*again,), champion=seed), 0.0)
    data = data_of(tmp_path)

    drawn = [[step["shown"] for step in stretch["champions"]] for stretch in data["progress"]]
    assert drawn == [["20.0%", "90.0%"], ["50.0%"]]
    assert (data["run"]["best"], data["run"]["leader"]) == (child[:12], seed[:12])
    assert data["run"]["verdict"]["word"].startswith("Earlier verdict")


def test_the_front_admits_neither_the_dominated_nor_the_barely_tried(tmp_path):
    steps = [
        {"score": 0.5, "tokens": 100},
        {"score": 0.4, "tokens": 150},
        {"score": 0.3, "tokens": 50},
        {"score": 0.7, "tokens": 10, "tasks": 4},
        {"score": 0.8, "tokens": 200},
        {"score": None, "tokens": 1},
    ]
    assert data_of(write_run(tmp_path, steps))["front"]["members"] == [2, 0, 4]


def test_rejections_and_repairs_are_counted_by_stage(tmp_path):
    lint, syntax = Fault("lint", 1, "undefined name"), Fault("syntax", 1, "never closed")
    rejected = {"fate": "rejected", "sha": None, "fault": lint, "attempts": (Attempt("a", lint),)}
    repaired = {"fate": "duplicate", "sha": None, "attempts": (Attempt("b", syntax), Attempt("c"))}
    write_run(tmp_path, [{"score": 0.5}, repaired, rejected, rejected])

    assert data_of(tmp_path)["rejections"] == [
        {"stage": "lint", "rejected": 2, "repaired": 0, "example": "undefined name"},
        {"stage": "syntax", "rejected": 0, "repaired": 1, "example": "never closed"},
    ]


def test_a_long_run_keeps_to_its_size_and_says_what_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_MOST_BYTES", 250_000)
    data = data_of(big_run.build(tmp_path, 160))
    with open_run(tmp_path) as run:
        trials = run.trials(split="train")

    assert len(embeddable(data)) < 255_000
    assert len(data["candidates"]) == 160
    assert {c["sha"] for c in data["candidates"] if c["in_line"]} < data["details"].keys()
    assert f"of {160 - len(data['details'])} candidates are not in" in data["left_out"][0]
    bins = data["failures"]["bins"]
    assert len(bins) <= 40
    assert sum(bin["trials"] for bin in bins) == len(trials)
    assert sum(sum(bin["counts"]) for bin in bins) == sum(t["score"] < 1 for t in trials)
