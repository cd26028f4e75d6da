"""The example projects. Their verdicts rest on timings, so `benchmarks.folders` has those."""

import shutil

import pytest

from loaders import bundle
from tests.support import ROOT, world
from tests.support.folder_examples import evolve
from tests.support.folders import contents

NO_PLUGINS = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"


@pytest.mark.parametrize(
    ("name", "failure"),
    [("near_duplicates", "test_pairs_agree_with_similarity"), ("word_counts", "Assertion")],
)
def test_a_change_to_two_files_is_scored_and_one_that_breaks_a_test_is_not(
    name, failure, monkeypatch
):
    if name == "word_counts" and not (shutil.which("g++") and shutil.which("make")):
        pytest.skip("needs g++ and make")
    before = contents(ROOT / "examples" / name)
    monkeypatch.setenv(NO_PLUGINS, "1")  # pytest would spend seconds on ours at each start
    evolve(name, "run", "--measurements=1", f"--allow-env={NO_PLUGINS}")
    history = world.history()
    seed, faster, broken = history.proposals
    was, now = (bundle.unpack(history.source(each.sha)) for each in (seed, faster))
    assert sum(now[path] != was[path] for path in was) == 2
    assert history.candidates[faster.sha].score is not None
    assert broken.fault.stage == "run" and failure in broken.fault.message
    assert contents(ROOT / "examples" / name) == before
