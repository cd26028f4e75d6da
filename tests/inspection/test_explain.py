import json
import socket
from pathlib import Path

import evolver
from archive.journal import Journal
from tests.support import world


def _added(edit):
    return "".join(line for line in edit["diff"].splitlines()[2:] if line.startswith("+"))


def test_explain_names_the_models_that_its_cost_leaves_out(story, command):
    with Journal.writer(Path("run")) as journal:
        journal.settings = journal.settings | {"price": []}
    assert "no dollars are counted for worker" in command("explain", "run").stdout


def test_explain_finds_the_useful_edit_among_idle_ones(story, command):
    with evolver.open_run("run") as run:
        before, tested = run.summary(), run.trials(split="test", texts=True)
        assert run.ablation() is None
    report = Path("run/report.html").read_bytes()

    found = command("explain", "run", "--json").json
    brief, exact, calm = found["edits"]
    assert (found["split"], found["tasks"]) == ("validation", 8)
    assert _added(exact) == '+    "Be exact.",'
    assert (exact["verdict"], exact["worth"], exact["intent"]) == ("helps", 1, "Ask for exactness")
    assert 0 < exact["ci_low"] < 1
    for idle in (brief, calm):
        assert (idle["verdict"], idle["worth"], idle["kept"]) == ("idle", 0, False)
        assert idle["ci_low"] < 0 < idle["ci_high"]

    assert Path("run/report.html").read_bytes() != report
    minimal = Path("run/minimal.py").read_text()
    assert minimal.count("Be ") == minimal.count("Be exact.") == 1
    assert found["minimal"]["after"] == 1
    assert any("Answer. Be exact. Box" in call.text for call in story.calls)  # it was scored
    sealed = [f"Box {trial['task_id'][1:]} " for trial in tested]
    assert sealed
    assert not any(box in call.text for box in sealed for call in story.calls)
    assert found["usage"]["calls"] == len(story.calls)

    story.calls.clear()
    again = command("explain", "run")
    assert "1 of 3 edits" in again.stdout
    with evolver.open_run("run") as run:
        assert run.ablation() == found
        assert len(run.history.notes) == 1
        assert run.summary() == before
    assert world.resume().to_json() == command("replay", "run", "--json").json
    assert not story.calls


def test_a_small_budget_holds_and_is_spread_over_every_edit(story, command):
    found = command("explain", "run", "--budget-tokens", 1500, "--json").json
    assert 0 < found["tasks"] < 8
    assert 0 < found["usage"]["tokens"] <= 1500
    assert [edit["worth"] for edit in found["edits"]] == [0, 1, 0]


def test_what_the_budget_does_not_reach_is_neither_judged_nor_removed(story, command):
    found = command("explain", "run", "--budget-tokens", 1, "--json").json
    assert not story.calls
    assert "--budget-tokens" in found["cut"]
    brief, exact, _ = found["edits"]
    assert {(edit["verdict"], edit["kept"]) for edit in (brief, exact)} == {("unmeasured", True)}


def test_explain_leaves_a_running_journal_to_its_writer(story, command):
    with Journal.writer(Path("run")):
        done = command("explain", "run", "--max-samples", 1, "--json")
    assert "going on" in done.stderr
    assert json.loads(done.stdout)["minimal"]["edits"] == [2]
    with evolver.open_run("run") as run:
        assert run.ablation() is None


def test_the_minimal_source_keeps_the_hard_requirements(story, command):
    with Journal.writer(Path("run")) as journal:  # each hint saves 20 of 85 tokens
        journal.settings |= {"require": ["tokens <= 45"]}
    found = command("explain", "run", "--max-samples", 2, "--json").json
    assert found["minimal"]["source"].count("Be ") == 2


def test_explain_needs_no_cluster_that_the_run_once_had(story, command):
    with socket.socket() as gone, Journal.writer(Path("run")) as journal:
        gone.bind(("127.0.0.1", 0))
        journal.settings |= {"cluster": "{}:{}".format(*gone.getsockname()), "cluster_timeout": 0.1}
    assert command("explain", "run", "--max-samples", 1, "--json").json["minimal"]["edits"] == [2]
