"""A scripted architect for the example projects: a speed-up, then one that breaks a test."""

from tests.support import ROOT, cli
from tests.support.endpoint import Endpoint
from tests.support.folders import architect, edit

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


def evolve(name, run_dir, *more):
    """The run's result, from the command line."""
    folder = ROOT / "examples" / name
    with Endpoint(None) as server:

        def serving(respond):
            server.respond = respond
            return server

        settings, _ = architect(serving, FASTER[name], BROKEN[name])
        settings |= {"config": folder / "evolver.yaml", "repairs": 0, "run_dir": run_dir}
        given = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
        return cli.evolver("program", folder, *given, *more, "--json", timeout=900).json
