"""What users stored opens whole. The files of `format_1/` are never written again."""

import shutil
from pathlib import Path

import pytest

import evolver
from tests.support import cli, world


@pytest.fixture(autouse=True)
def _stored(_own_folder):
    shutil.copytree(Path(__file__).with_name("format_1"), "old")


def test_a_run_opens_whole():
    with evolver.open_run("old") as run:
        summary = run.summary()
        fates = [row["fate"] for row in run.proposals()]
        assert fates == ["accepted", "accepted", "duplicate", "rejected", "accepted"]
        assert [row["sha"] for row in run.lineage("best")][-1] == summary["best_sha"]
        assert run.source("best") == world.source("9999")
        tested = run.trials("best", split="test", texts=True)
    assert (summary["holdout"]["verdict"], summary["holdout"]["tasks"]) == ("improved", 9)
    assert [row["answer"] for row in tested] == [f"w{row['task_id'][1:]}x" for row in tested]
    assert len(tested) == 9


def test_its_files_are_rebuilt_and_its_winner_answers(endpoint):
    cli.evolver("archive", "verify", "old")
    assert Path("old/report.html").exists() and len(list(Path("old/archive").glob("*.py"))) == 3
    with evolver.load("old/best.py", base_url=endpoint(world.respond).url) as protocol:
        assert protocol.answer("Box 7 is shut.", "Its word?") == "w7x"


def test_a_knowledge_store_opens_whole():
    records = cli.evolver("knowledge", "list", "old/knowledge.db", "--json").json
    assert sorted(record["kind"] for record in records) == ["case", "case", "idea", "skill"]
