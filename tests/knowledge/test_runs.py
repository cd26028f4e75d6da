"""Whole runs that read and feed a store."""

import asyncio
import json
import random
import re
from pathlib import Path

import pytest

import baselines
from evolver.errors import BadInput, RunInterrupted
from evolver.knowledge.cases import StoredCase
from evolver.runs import session
from evolver.text.forms import form_of
from evolver.ui import skills as waiting_skills
from loaders import bundle
from tests.knowledge.fakes import EMBEDDER, SKILL, record
from tests.support import goals, servers, world
from tests.support.gateway import error

one_back_end = pytest.mark.parametrize("where", ["sqlite"], indirect=True)


@pytest.fixture
def evolve(endpoint, model, where):
    """Runs whose architect always writes `evolve.digits`, which may be a function of the call."""

    def respond(call):
        if call.model == "architect" and "## The parent" in call.text:
            digits = run.digits(call) if callable(run.digits) else run.digits
            return f"```python\n{world.source(digits)}```"
        return model(call)

    def run(run_dir="run", **more):
        short = {"generations": 1, "population_size": 2, "lookahead": 1, "tasks": 18}
        given = short | where | {"embedding_model": EMBEDDER} | more
        return world.evolve(run.server.url, run_dir, **given)

    run.digits, run.server = "9999", endpoint(respond)
    return run


def replay(run_dir="run"):
    return asyncio.run(session.replay(Path(run_dir)))


def proposals(run_dir="run"):
    return world.history(run_dir).proposals[1:]


def test_a_gain_is_stored_and_the_next_run_replays_it_for_free(evolve, store):
    first = evolve("first")
    case, skill = store.records()
    assert (case.kind, case.provenance["run"], skill.name) == ("case", "first", SKILL["name"])
    assert case.data["champion"] == world.source("9999") and case.data["ci_low"] > 0

    evolve.server.calls.clear()
    second = evolve("second", architect_model="offline", population_size=1)
    [recalled] = proposals("second")
    assert (recalled.generator, recalled.notes["cases"]) == ("knowledge", [case.id])
    assert second.best_sha == first.best_sha
    assert "architect" not in {call.model for call in evolve.server.calls}
    saved = b"".join(file.read_bytes() for file in Path("first").rglob("*") if file.is_file())
    assert servers.PASSWORD.encode() not in saved


@one_back_end
def test_a_lead_within_the_noise_is_not_stored(evolve, store):
    evolve.digits = "9000"
    result = evolve()
    assert proposals()[0].champion != result.seed_sha
    assert store.records() == []


@one_back_end
def test_a_gain_on_a_goals_proxy_alone_is_not_stored(endpoint, model, where, store):
    def others(call):
        writes = call.model == "architect" and "## The parent" in call.text
        return f"```python\n{world.source('00000')}```" if writes else model(call)

    gamed = 'def score(trial):\n    return {"accuracy": 0.9 * ("00000" in trial["source"])'
    gamed += ' + 0.01 * trial["metrics"]["score"]}\n'
    server = endpoint(goals.models(scorer=lambda call: gamed, others=others))
    short = {"generations": 1, "population_size": 1, "tasks": 18, "embedding_model": EMBEDDER}
    goals.evolve(server.url, goal="be right", **short, **where)
    assert proposals()[0].champion == proposals()[0].sha
    assert store.records() == []


@one_back_end
def test_every_gain_is_fed_despite_the_cooldown_and_the_run_replays(evolve, store, model):
    evolve.digits = lambda call: "9990" if "dial-0000" in call.text else "9999"
    model.same = {"same": False}
    own = {"population_size": 4, "lookahead": 2, "tasks": 24, "tasks_per_eval": 16}
    store.add(record(f"idea {number}") for number in range(8))
    result = evolve(skills_per_hour=0, **own)

    notes = [note for note in world.history().notes if note.topic == "knowledge"]
    champions = {proposal.champion for proposal in proposals()} - {result.seed_sha}
    assert {note.name for note in notes} == champions
    confirmed = [note.data for note in notes if note.data["case"]]
    assert len(confirmed) > 1 and all(data["skill"] for data in confirmed)
    assert [case.id for case in store.records(["case"])] == [data["case"] for data in confirmed]
    replay()


@one_back_end
def test_nothing_of_the_sealed_splits_is_stored_or_embedded(evolve, store):
    given = world.flags(evolve.server.url, population_size=1)
    tasks = [task | {"question": f"Word of {task['id']}?"} for task in world.records(30)]
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    own = {"knowledge": store.name, "organisation": store.organisation, "generations": 1}
    world.start(given | own | {"embedding_model": EMBEDDER})

    splits = {task["task_id"]: split for split, task in world.history().journal.tasks.records()}
    told = [call.body for call in evolve.server.calls if call.model != "worker"]
    seen = re.findall(r"Word of (t\d+)", f"{store.records()} {store.log_entries()} {told}")
    assert store.records() and {splits[task] for task in seen} == {"train"}


@one_back_end
def test_resume_feeds_once_and_replay_needs_no_store(evolve, store, model):
    rating, model.rating = model.rating, error(401, "wrong key")
    with pytest.raises(RunInterrupted):
        evolve()
    assert [found.kind for found in store.records()] == ["case"]  # already safe
    store.query("DELETE FROM knowledge_records")
    model.rating = rating
    result = world.resume()
    assert [found.kind for found in store.records()] == ["skill"]

    Path(store.name).unlink()
    evolve.server.calls.clear()
    assert replay().best_sha == result.best_sha
    assert not evolve.server.calls and not Path(store.name).exists()


@one_back_end
def test_a_skill_that_the_budget_cannot_afford_waits_in_the_store(evolve, store):
    result = evolve(budget_tokens=30_000)
    assert result.best_sha != result.seed_sha
    assert [found.kind for found in store.records()] == ["case"]
    assert len(store.query("SELECT job FROM knowledge_backlog")) == 1


@one_back_end
def test_no_idea_is_used_twice_with_sixteen_proposals_under_way(evolve, store):
    ideas = [record(f"idea-{number}-text") for number in range(18)]
    store.add([*ideas, record("idea-98-text", status="rejected")])
    evolve.digits = "0000"
    evolve(population_size=35, lookahead=16, tasks_per_eval=1, tasks=8)

    shown = [id for proposal in proposals() for id in proposal.notes.get("ideas", ())]
    assert sorted(shown) == sorted(idea.id for idea in ideas)
    calls = world.history().journal.calls
    for proposal in proposals():
        prompt = calls.get(proposal.attempts[0].call).messages[-1]
        named = [store.get(id).name for id in proposal.notes.get("ideas", ())]
        assert re.findall(r"idea-\d+-text", prompt["content"]) == named
    store.set_status(shown, "rejected")
    replay()


@one_back_end
def test_ideas_are_matched_to_the_failures_and_chosen_by_the_model(evolve, store, model):
    apt = [record(f"Its word {more}") for more in ("", "twice")]
    skills = [record("approved skill", "skill"), record("unseen", "skill", status="pending_review")]
    store.add([*(record(f"far{number}") for number in range(8)), *apt, *skills])
    model.choice = {"ideas": [2, 99, 2]}
    evolve(population_size=1, skills=False)

    asked = (call.text for call in evolve.server.calls if call.model == "architect")
    [offer] = (text for text in asked if text.startswith("We are"))
    assert offer.count("\nIdea ") == 5
    notes = proposals()[0].notes
    assert notes["ideas"] in ([apt[0].id], [apt[1].id]) and notes["skills"] == [skills[0].id]


@one_back_end
def test_a_run_stops_at_a_store_of_another_embedder_or_with_no_store(evolve, store):
    store.add([record("fox")])
    with pytest.raises(BadInput, match="is embedded with embedder"):
        evolve(embedding_model="other")
    with pytest.raises(BadInput, match="give --knowledge"):
        evolve("second", knowledge=None, generators="knowledge")


@one_back_end
def test_the_generator_carries_an_edit_over_to_another_seed(evolve, store, where):
    evolve("first", skills=False)
    given = world.flags(evolve.server.url, "second", 12, generators="knowledge", recalls=0)
    Path("seed.py").write_text(world.source().replace("return True", "return bool(answer)"))
    world.start(given | where | {"generations": 1, "population_size": 2, "lookahead": 1})
    best = Path("second/best.py").read_text()
    assert "dial-9999" in best and "return bool(answer)" in best
    assert [proposal.fate for proposal in proposals("second")] == ["accepted", "rejected"]


def test_operators_serve_where_the_edit_does_not_apply():
    sources = {"seed": "a\n", "parent": "a\n", "champion": "b\n"}
    operators = ["keep_relevant", "one of a later release"]
    case = StoredCase(mode="legacy", operators=operators, gain=1, ci_low=1, tasks=9, **sources)
    naive = Path(baselines.__file__).with_name("naive.py").read_text()
    [child] = case.children(naive, form_of(".py"), random.Random(0))
    assert "self._keep_relevant(lines, query" in child


def test_a_case_of_several_files_is_merged_file_by_file():
    seed = bundle.pack({"a.txt": "1\n", "b.txt": "1\n"})
    champion = bundle.pack({"a.txt": "1\n2\n", "b.txt": "1\n", "c.txt": "3\n"})
    sources = {"seed": seed, "parent": seed, "champion": champion}
    case = StoredCase(mode="program", operators=[], gain=1, ci_low=1, tasks=9, **sources)
    parent = bundle.pack({"a.txt": "0\n1\n", "b.txt": "5\n"})
    [child] = case.children(parent, form_of(bundle.SUFFIX), random.Random(0))
    assert bundle.unpack(child) == {"a.txt": "0\n1\n2\n", "b.txt": "5\n", "c.txt": "3\n"}


@one_back_end
def test_the_live_page_finds_a_runs_store_from_any_folder(evolve, monkeypatch):
    folder = evolve(knowledge="new.db", generations=0).run_dir
    monkeypatch.chdir(folder)
    assert waiting_skills.waiting(folder) == []
