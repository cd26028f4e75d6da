"""The two example projects, from the command line, on their real timings."""

import shutil
from pathlib import Path

import pytest

from tests.folders.test_runs import architect, edit
from tests.support import ROOT, cli, world
from tests.support.folders import contents

PAIRS = "        if similarity(texts[i], texts[j]) >= threshold"
FASTER = {
    "near_duplicates": (
        edit(
            "neardup/shingles.py",
            "        if run not in found:\n            found.append(run)\n    return found",
            "        found.append(run)\n    return list(dict.fromkeys(found))",
        )
        + edit(
            "neardup/pairs.py",
            "    return [\n        (i, j)",
            "    sets = [set(shingles(text)) for text in texts]\n    return [\n        (i, j)",
        )
        + edit(
            "neardup/pairs.py",
            PAIRS,
            "        if len(sets[i] & sets[j]) / (len(sets[i] | sets[j]) or 1) >= threshold",
        )
    ),
    "word_counts": (
        edit(
            "src/split.cpp", "word = word + static_cast<char>(std::tolower(c));", "word += c | 32;"
        )
        + edit(
            "src/count.cpp",
            "#include <algorithm>",
            "#include <algorithm>\n#include <unordered_map>",
        )
        + edit(
            "src/count.cpp",
            "std::vector<Count> counts;",
            "std::vector<Count> counts;\nstd::unordered_map<std::string, size_t> places;",
        )
        + edit(
            "src/count.cpp",
            "size_t at = 0;\nwhile (at < counts.size() && counts[at].word != word) at++;",
            "size_t at = places.try_emplace(word, counts.size()).first->second;",
        )
    ),
}
# Faster still, and right on the benchmark's own input.
BROKEN = {
    "near_duplicates": edit(
        "neardup/pairs.py",
        "if len(sets[i] & sets[j]) / (len(sets[i] | sets[j]) or 1) >= threshold",
        "if len(sets[i] & sets[j]) > 40",
    ),
    "word_counts": edit(
        "src/count.cpp",
        "return a.times != b.times ? a.times > b.times : a.word < b.word;",
        "return a.times > b.times;",
    ),
}
FAILING = {"near_duplicates": "test_pairs_agree_with_similarity", "word_counts": "Assertion"}


@pytest.mark.parametrize("name", FASTER)
def test_a_speed_up_across_two_files_wins_and_a_faster_child_that_is_wrong_does_not(endpoint, name):
    if name == "word_counts" and not (shutil.which("g++") and shutil.which("make")):
        pytest.skip("needs g++ and make")
    folder = ROOT / "examples" / name
    before = contents(folder)
    settings, _ = architect(endpoint, FASTER[name], BROKEN[name])
    settings |= {
        "config": folder / "evolver.yaml",
        "repairs": 0,
        "run_dir": "run",
        "measurements": 5,
    }
    given = [
        word for key, value in settings.items() for word in (f"--{key.replace('_', '-')}", value)
    ]
    result = cli.evolver("program", folder, *given, "--json", timeout=280).json
    assert result["holdout"]["verdict"] == "improved"
    _, faster, broken = world.history().proposals
    assert result["best_sha"] == faster.sha
    assert broken.fault.stage == "run" and FAILING[name] in broken.fault.message
    assert Path("run/best.patch").read_text().count("\n+++ b/") == 2
    assert contents(folder) == before
