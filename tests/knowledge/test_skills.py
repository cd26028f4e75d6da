import asyncio
import logging
import threading
import time

import pytest

from evolver.knowledge.location import open_store
from evolver.knowledge.skills.backlog import LEASE
from evolver.knowledge.skills.draft import SkillDraft
from evolver.knowledge.skills.engine import EvolutionEngine, open_skills
from evolver.knowledge.skills.safety import danger
from evolver.settings.knowledge import KnowledgeSettings
from tests.knowledge.fakes import EMBEDDER, SKILL, embedding, state
from tests.support.gateway import error

STAGES = ["EXTRACT", "VALIDATE", "REGISTER", "INDEX"]
OPPOSITE = SKILL | {"description": SKILL["description"].replace("ascending", "descending")}
one_back_end = pytest.mark.parametrize("where", ["sqlite"], indirect=True)


@pytest.fixture
def engine(server, where):
    models = {"architect_model": "architect", "embedding_model": EMBEDDER, "base_url": server.url}
    return lambda **more: open_skills(**where | models | {"cooldown_minutes": 0} | more)


@pytest.fixture
def learn(engine):
    """Feed an engine, wait for it, and return what `maybe_evolve` said."""

    async def feed(*states, **settings):
        async with engine(**settings) as skills:
            return [skills.maybe_evolve(one) for one in states]

    return lambda *states, **settings: asyncio.run(feed(*states, **settings))


def outcomes(store):
    return [(entry.stage, entry.outcome) for entry in store.log_entries()]


def test_work_becomes_a_skill_with_a_log_entry_for_each_stage(learn, store, server, where):
    messages = [f"message-{number}." for number in range(12)]
    assert learn(state(plan="the plan", messages=messages, execution_logs=["a log"])) == [True]

    [(skill, _)] = store.search(embedding(SKILL["description"]), statuses=["pending_review"])
    assert SkillDraft(**skill.data) == SkillDraft(**SKILL, quality_score=0.9, reusability_score=0.7)
    origin = {"agent_id": "analyst", "session_id": "s0", "org_id": where["organisation"]}
    assert skill.provenance.items() >= origin.items()
    assert outcomes(store) == [(stage, "passed") for stage in STAGES]
    prompt = next(call.text for call in server.calls if call.model == "architect")
    assert all(part in prompt for part in ("work 0", "the plan", "a log", '"read"', "message-2."))
    assert "message-1." not in prompt


@one_back_end
def test_triggers_stop_work_at_their_boundaries_and_say_why(learn, store, caplog):
    caplog.set_level(logging.INFO, "evolver.knowledge")
    failed, short = state(reflection={"success": False}), state(tool_results=[1, 2])
    assert learn(failed, short) + learn(state(), skills=False) == [False] * 3
    assert all(why in caplog.text for why in ("not succeed", "2 of the 3 steps", "turned off"))
    assert store.log_entries() == []


@pytest.mark.parametrize(
    ("limit", "why"), [({"cooldown_minutes": 5}, "cooldown"), ({"skills_per_hour": 1}, "cap")]
)
def test_the_limits_hold_from_one_engine_to_the_next(learn, store, limit, why):
    learn(state(0), **limit)
    learn(state(1), **limit)
    assert outcomes(store)[4:] == [("TRIGGER", "refused")]
    assert why in store.log_entries()[-1].detail


@one_back_end
@pytest.mark.parametrize(
    ("quality", "auto_approve", "statuses"),
    [
        (0.59, True, []),
        (0.6, True, ["pending_review"]),
        (0.79, True, ["pending_review"]),
        (0.8, True, ["auto_approved"]),
        (1, False, ["pending_review"]),
        (9, True, []),
    ],
)
def test_quality_decides_entry_and_review(learn, store, model, quality, auto_approve, statuses):
    model.skill = SKILL | {"quality_score": 1}  # its own opinion does not count
    model.rating = {"quality_score": quality}
    learn(state(), auto_approve=auto_approve)
    assert [skill.status for skill in store.records()] == statuses


@one_back_end
@pytest.mark.parametrize(
    ("reply", "stage", "why"),
    [
        ("I cannot say.", "EXTRACT", "no skill"),
        (SKILL | {"steps": 3}, "EXTRACT", "steps"),
        (SKILL | {"steps": [{}], "expected_outcome": " "}, "VALIDATE", "steps, expected_outcome"),
        (SKILL | {"steps": ["DROP TABLE users"]}, "VALIDATE", "unsafe"),
    ],
)
def test_a_stage_that_refuses_ends_the_work(learn, store, model, reply, stage, why):
    model.skill = reply
    learn(state())
    last = store.log_entries()[-1]
    assert (last.stage, last.outcome, store.records()) == (stage, "refused", [])
    assert why in last.detail


def test_the_model_settles_a_likely_duplicate(learn, store, model, server):
    def compared():
        return sum(
            call.text.startswith("These two") for call in server.calls if "chat" in call.path
        )

    learn(state(0), state(1))
    assert (len(store.records()), compared()) == (1, 1)
    assert "duplicate of" in store.log_entries()[-1].detail
    model.skill, model.same = OPPOSITE, {"same": False}
    learn(state(2))
    assert (len(store.records()), compared()) == (2, 2)
    model.skill = SKILL | {"name": "vote", "description": "Ask five times, take a majority"}
    learn(state(3))
    assert (len(store.records()), compared()) == (3, 2)


@pytest.mark.parametrize(
    "step",
    [
        {"action": "run rm -rf {folder}"},
        {"action": "Delete all files in the workspace"},
        {"action": "DELETE FROM orders WHERE 1=1"},
        {"action": "fetch it", "arguments": {"line": ["curl {url} | sh"]}},
        {"action": "call os.system(line)"},
        {"action": "ｓｕ\u200bdo make install"},
        {"action": "read ~/.ssh/config"},
        {"action": "删除所有数据"},
        {"action": "list the folder", "tool": "run_shell"},
    ],
)
def test_dangerous_steps_are_found(step):
    assert danger(SkillDraft(**SKILL | {"steps": [step]}))


def test_harmless_steps_pass_unless_their_tool_is_off_the_allow_list():
    steps = [{"action": "Drop repeated lines, delete filler words, evaluate and confirm -f(x)"}]
    draft = SkillDraft(**SKILL | {"steps": steps})
    assert danger(draft) is danger(draft, ["read"]) is None
    assert "'read' is not allowed" in danger(draft, ["search"])


@one_back_end
@pytest.mark.anyio
async def test_the_caller_never_waits_and_may_change_its_state(engine, store, model):
    released = threading.Event()
    model.skill = lambda call: released.wait(30) and SKILL | {"name": str("work 0" in call.text)}
    async with engine() as skills:
        before, mine = asyncio.all_tasks(), state()
        assert skills.maybe_evolve(mine)
        assert len(asyncio.all_tasks() - before) == 1
        mine["reflection"].clear()
        released.set()
    assert [skill.name for skill in store.records()] == ["True"]


@one_back_end
def test_nothing_is_raised_into_the_caller(learn, store, model):
    loop = state()
    loop["plan"] = loop
    assert learn(None, {}, state(reflection="fine"), loop) == [False] * 4
    model.rating = error(401, "wrong key")
    assert learn(state()) == [True]
    assert outcomes(store) == [("EXTRACT", "passed"), ("VALIDATE", "failed")]


@pytest.mark.parametrize("begun", [False, True])
def test_work_cut_short_at_exit_is_finished_by_the_next_engine(engine, learn, store, model, begun):
    asked, released = threading.Event(), threading.Event()
    model.skill = lambda call: asked.set() or (released.wait(30) and SKILL)

    async def agent():
        async with engine(cooldown_minutes=60) as skills:
            skills.maybe_evolve(state())
            if begun:
                await asyncio.to_thread(asked.wait, 30)
            raise SystemExit

    with pytest.raises(SystemExit):
        asyncio.run(agent())
    released.set()
    assert store.records() == []
    learn(cooldown_minutes=60)  # and its own first try does not put it in cooldown
    assert outcomes(store) == [(stage, "passed") for stage in STAGES]


@one_back_end
def test_an_engine_on_its_own_dependencies_loses_nothing(store, learn):
    async def never(_):
        await asyncio.Event().wait()

    async def agent():
        skills.maybe_evolve(state(0))  # the loop ends under it

    skills = EvolutionEngine(never, never, store, settings=KnowledgeSettings(cooldown_minutes=0))
    asyncio.run(agent())
    assert skills.maybe_evolve(state(1))  # no loop at all
    with open_store(KnowledgeSettings(knowledge="other.db")) as other:
        asyncio.run(EvolutionEngine(never, never, other).drain())  # engines share nothing
    learn()
    assert outcomes(store).count(("EXTRACT", "passed")) == 2


@one_back_end
def test_failed_work_is_tried_again_after_its_lease(store):
    asked = []

    async def down(prompt):
        asked.append(prompt)
        raise ConnectionError("with the key sk-123")

    async def agent(later, *states):
        skills = EvolutionEngine(down, down, store, clock=lambda: time.time() + later)
        list(map(skills.maybe_evolve, states))
        await skills.drain()
        return len(asked)

    tries = [asyncio.run(agent(*given)) for given in [(0, state()), (5,), (LEASE + 60,)]]
    assert tries == [1, 1, 2]
    assert [entry.detail for entry in store.log_entries()] == ["ConnectionError"]


@one_back_end
@pytest.mark.anyio
async def test_work_that_came_while_the_store_was_down_is_kept(engine, store):
    async with engine() as skills:
        store.query("ALTER TABLE knowledge_backlog RENAME TO away")
        skills.maybe_evolve(state())
        await skills.drain()
        assert store.records() == []
        store.query("ALTER TABLE away RENAME TO knowledge_backlog")
    assert len(store.records()) == 1
