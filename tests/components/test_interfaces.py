"""One suite for each interface. Whatever is in the registry joins it."""

import functools
import itertools
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from archive.events import Standing
from evolver.runs import registry
from evolver.settings.groups import Settings
from tests.support import prompts, world
from tests.support.endpoint import Endpoint

FLAGS = {kind: kind for kind in ("evaluator", "selector", "parents", "controller")}
FLAGS["generator"] = "generators"
PROTOCOLS_ONLY = {"offline"}
NEED_EARLIER_RUNS = {"knowledge"}  # so here they have no child to offer, and must say why
SMALL = {"population_size": 2, "lookahead": 2}
NEEDS = {  # what a component cannot run without, or would not act without
    "knowledge": {"knowledge": "knowledge.db"},
    "budget": {"max_trials": 1000},
    "approximate": {"probe_tasks": 2},
    "two_phase": {"probe_tasks": 2},
}


def each(*kinds):
    cases = [(kind, name) for kind in kinds for name in registry.names(kind)]
    return pytest.mark.parametrize(("kind", "name"), cases)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The histories of an unbroken run and of a restarted one, made once for a component.

    They are runs of a prompt, which is quickest, unless the component edits only protocols.
    """

    def run(kind, name, folder, generations):
        flags = {FLAGS[kind]: name, "generations": generations, **SMALL, **NEEDS.get(name, {})}
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            if name not in PROTOCOLS_ONLY:
                resume = Path("run").exists()
                prompts.optimize(model.url, agent=prompts.solve, tasks=6, resume=resume, **flags)
            elif Path("run").exists():
                world.resume(generations=generations)
            else:
                world.evolve(model.url, tasks=2, **flags)
        return world.history(folder / "run")

    @functools.cache
    def both(kind, name):
        unbroken, restarted = (tmp_path_factory.mktemp(name) for _ in range(2))
        run(kind, name, restarted, 1)
        return run(kind, name, unbroken, 2), run(kind, name, restarted, 2)

    with Endpoint(prompts.respond) as model:
        yield both


@each(*FLAGS)
def test_restart_does_not_change_the_lineage(runs, kind, name):
    unbroken, restarted = runs(kind, name)
    assert name in unbroken.started.components[kind].split(",")
    assert len(unbroken.generations) == 2
    assert restarted.proposals == unbroken.proposals
    assert restarted.generations == unbroken.generations


@each("generator", "parents")
def test_children_are_new_and_come_from_earlier_candidates(runs, kind, name):
    history = runs(kind, name)[0]
    seed, *children = history.candidates.values()
    assert children or name in NEED_EARLIER_RUNS
    assert all(p.fault.message for p in history.proposals if p.fate == "rejected")
    for child in children:
        assert history.source(child.sha) != history.source(seed.sha)
        assert child.proposal.generator
        assert child.proposal.intent
        made = [history.candidates[sha].proposal.number for sha in child.parents]
        assert max(made) < child.proposal.number


@each("evaluator")
def test_scores_rest_on_trials_and_only_exact_ones_win(runs, kind, name):
    history = runs(kind, name)[0]
    for sha, candidate in history.candidates.items():
        assert 0 <= candidate.score <= 1
        assert 0 < candidate.standing.tasks <= len(history.journal.trials.of(sha))
    champions = [history.candidates[p.champion].standing for p in history.proposals]
    assert all(champion.exact for champion in champions)
    assert champions[-1].score >= champions[0].score


@each("controller")
def test_a_controller_lets_a_young_run_go_on(runs, kind, name):
    assert runs(kind, name)[0].finished.stop_reason == "generations"


_SHAS = itertools.count()
STANDINGS = st.builds(
    lambda score, tokens, variance, exact: Standing(
        sha=str(next(_SHAS)), score=score, tasks=1, tokens=tokens, variance=variance, exact=exact
    ),
    st.sampled_from([None, -5.0, 0.0, 0.5, 1.0]),
    st.sampled_from([0.0, 10.0, 900.0]),
    st.sampled_from([0.0, 0.25]),
    st.booleans(),
)


@each("selector")
@examples(max_examples=40)
@given(pool=st.lists(STANDINGS, max_size=9), count=st.integers(1, 4))
def test_survivors_are_some_of_the_pool_and_exact_ones_first(kind, name, pool, count):
    pool = sorted(pool, key=lambda standing: standing.rank, reverse=True)
    selector = registry.build(kind, name, Settings())
    chosen = list(selector.survivors(tuple(pool), count))
    assert chosen == list(selector.survivors(tuple(pool), count))
    assert len(set(chosen)) == len(chosen)
    assert set(chosen) <= set(pool)
    assert min(1, len(pool)) <= len(chosen) <= max(count, len(pool) // 2)
    if any(not standing.exact for standing in chosen):
        assert {s for s in pool if s.exact and s.score is not None} <= set(chosen)
