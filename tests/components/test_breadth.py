"""Ways to keep more than one candidate in play."""

from pathlib import Path

import pytest

from evolver.errors import SeedRejected
from tests.support import world
from tests.support.lines import child, scripted, search

WHOLE = {"evaluator": "sample"}  # so that every candidate meets every task


def parents_after(run, first):
    return {run.parents(number)[0] for number in range(first, len(run.view.proposals))}


def test_pareto_breeds_from_specialists_and_not_from_those_that_others_cover(endpoint):
    run = search(endpoint(scripted("abcde", "ab", "h")).url, 24, parents="pareto", **WHOLE)
    assert parents_after(run, 4) == {"abcde", "h"}


def test_map_elites_breeds_from_the_best_of_each_cell(endpoint):
    long, empty = "long" * 40, "```python\nMARK = ''\n```"
    script = scripted("abcd", "ab", child("e", long), child("", long), *[empty] * 30)
    run = search(endpoint(script).url, 30, parents="map-elites", feature=("complexity",), **WHOLE)
    by_cell = parents_after(run, 5)
    assert {"abcd", "e"} <= by_cell and len(by_cell) < 5
    bred = {sha for made in run.view.proposals[5:] for sha in made.parents}
    assert run.view.proposals[4].sha not in bred  # the long one that solves nothing


def test_a_feature_may_be_any_metric(endpoint):
    run = search(
        endpoint(scripted("abcdefg", "a")).url,
        24,
        parents="map-elites",
        feature=("score",),
        **WHOLE,
    )
    assert parents_after(run, 3) == {"abcdefg", "a", ""}


def test_a_long_plateau_starts_a_fresh_line_from_the_seed(endpoint):
    flags = {"checkpoint": "sota-jump", "jump_window": 3}
    run = search(endpoint(scripted("ab", "", "", "", "bcdefg")).url, 6, **flags)
    assert [run.parents(number) for number in (4, 5, 6)] == [["ab"], [""], ["bcdefg"]]
    assert run.solves[run.finished.best] == "bcdefg"


def test_further_seeds_compete_and_each_starts_an_island(endpoint):
    Path("other.py").write_text(world.source("9900"))
    url = endpoint(world.respond).url
    world.evolve(url, extra_seed=("other.py",), traces=2, lookahead=1, merge_share=0, generations=1)
    Path("other.py").unlink()
    world.resume(generations=2)

    history = world.history()
    first, second, *children = history.proposals
    assert (history.source(second.sha), second.parents) == (world.source("9900"), ())
    assert second.champion == second.sha
    roots = {made.trace: made.parents[0] for made in reversed(children)}
    assert roots == {1: first.sha, 2: second.sha}


def test_a_further_seed_that_is_invalid_is_named_before_anything_is_spent(endpoint):
    Path("other.py").write_text("import socket\n" + world.source("9900"))
    server = endpoint(world.respond)
    with pytest.raises(SeedRejected, match=r"other\.py was rejected"):
        world.evolve(server.url, extra_seed=("other.py",))
    assert not server.calls
