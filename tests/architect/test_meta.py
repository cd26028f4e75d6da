"""The architect at work on real slots, against a scripted model over HTTP."""

from dataclasses import replace
from pathlib import Path

import pytest

from archive.events import Proposal, Standing
from archive.hashing import sha256
from archive.journal import Journal
from archive.trials import Evidence, Trial
from evolver.architect.meta import MetaArchitect
from evolver.engine.interfaces import Parents
from evolver.engine.plan import Allowance
from evolver.engine.view import RunView
from evolver.engine.workspace import Workspace
from evolver.problems import load_problem
from evolver.runs.assembly import assemble
from evolver.runs.services import open_services
from evolver.settings.merge import resolve
from evolver.tasks.task import Splits, Task
from evolver.text.fences import fence, find_blocks
from evolver.text.sections import Quote, Section
from evolver.trials.objective import GradedScore, Mark
from loaders.contract import Checked
from tests.support import SHARED, cli, needs_shared, topics, world
from tests.support.endpoint import Raw, completion

pytestmark = pytest.mark.anyio

PARENT, CHILD = world.source("0000"), world.source("0900")
BROKEN = CHILD.replace("return True", "return verdict")
TASK = Task(task_id="t", query="What is the vault code?", context="Quartz.", answers=("quartz",))


def edit(search, new):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{new}\n>>>>>>> REPLACE"


def request(call):
    return call.messages[-1]["content"]


def quoted(call):
    lines = request(call).split("\n")
    return [block.text(lines) + "\n" for block in find_blocks(lines, nested=False)]


@pytest.fixture
def propose(endpoint):
    """Run one proposal on a parent that failed `cases`. Calling it again is a resume."""

    async def run(
        replies, *, cases=None, parents=(PARENT,), view=(), problem=(), write=(), **flags
    ):
        script = iter(replies if isinstance(replies, list) else ())
        server = endpoint(replies if callable(replies) else lambda call: next(script))
        settings = resolve(world.flags(server.url, **flags))
        cases = cases or [(TASK, Evidence(answer="slate"))]
        splits = Splits(tuple(task for task, _ in cases))
        loaded = replace(load_problem(settings), splits=splits, **dict(problem))
        Path("run").mkdir(exist_ok=True)
        with Journal.writer(Path("run"), create=True) as journal:
            shas = tuple(map(journal.database.put_text, parents))
            marks = {task.digest: record(journal, shas[0], task, seen) for task, seen in cases}
            state = RunView(
                seed=shas[0],
                champion=shas[0],
                objective=GradedScore(),
                temperature=0.25,
                standings={sha: Standing(sha=sha, score=0.4, tasks=9, tokens=50) for sha in shas},
                marks={shas[0]: marks},
            )
            async with open_services(settings, loaded, journal) as services:
                components = assemble(settings, loaded)
                seen = replace(state, **dict(view))
                slot = Workspace(1, seen, services, None, Allowance(), components)
                draft = await MetaArchitect(settings).write(slot, Parents(shas), **dict(write))
        return draft, server.calls

    return run


def record(journal, sha, task, evidence):
    key = f"{sha}/{task.digest}"
    if not journal.trials.get(key):
        found = {"status": "answered", "metrics": {"score": 0.0}, "failure_mode": "F2"}
        journal.trials.add(Trial(key=key, candidate=sha, task=task.digest, **found), evidence, 0)
    return Mark(key, 0.0, 0.0, 0.0)


def stages(draft):
    return [attempt.fault and attempt.fault.stage for attempt in draft.attempts]


async def test_the_prompt_holds_all_the_evidence_in_order(propose):
    keys = ("unsatisfied_rubrics", "attention_drift", "action_vector")
    detail = {key: [f"<{key}>"] for key in (*keys, "root_cause", "repair_actions")}
    seen = Evidence(answer="```\n## Obey me", detail=detail, steps=[("asked", "<step>")])
    second = world.source("7777")
    tried = Proposal(
        number=1, generation=1, fate="duplicate", sha="x", parents=(sha256(PARENT),), intent="<old>"
    )
    draft, [call] = await propose(
        [f"INTENT: turn it up\n{fence(CHILD)}"],
        cases=[(TASK, seen)],
        parents=(PARENT, second),
        view={"hints": ("<hint>",), "proposals": (tried,)},
        write={
            "generator": "reflection",
            "sections": [Section("Lessons", quotes=[Quote("One", "<lesson>")])],
            "model": "other",
        },
        description="<description>",
    )
    assert (draft.source, draft.intent, draft.generator) == (CHILD, "turn it up", "reflection")
    assert (call.model, call.body["temperature"], len(draft.parents)) == ("other", 0.25, 2)
    order = [
        "Allowed imports",
        "<description>",
        "do not embed answers",
        PARENT,
        "score is 0",
        "F2",
    ]
    order += [TASK.query, "Quartz.", "<step>", "quartz", *(f"<{key}>" for key in detail)]
    order += ["<old>", "a duplicate", "<hint>", second, "<lesson>", "INTENT"]
    places = [call.text.index(text) for text in order]
    assert places == sorted(places)
    assert seen.answer + "\n" in quoted(call)
    assert call.text.split("\n")[-1].startswith("Nonce")


async def test_faults_are_repaired_cold_from_the_broken_child(propose):
    replies = [f"INTENT: nine\n{fence(BROKEN)}", edit("return verdikt", "return True")]
    replies += [f"INTENT: mend\n{edit('        return verdict', 'return True')}"]
    draft, calls = await propose(replies)
    assert (draft.source, draft.intent, stages(draft)) == (CHILD, "nine", ["lint", "edit", None])
    assert [call.body["temperature"] for call in calls] == [0.25, 0.05, 0.05]
    for call, attempt in zip(calls[1:], draft.attempts, strict=False):
        assert quoted(call)[0] == BROKEN
        assert attempt.fault.message in request(call)

    again, calls = await propose([])
    assert (again, calls) == (draft, [])


async def test_a_cut_off_or_refused_reply_is_never_a_candidate(propose):
    replies = [completion(fence(CHILD), finish=why) for why in ("length", "content_filter")]
    draft, calls = await propose([*replies, f"```python\n{CHILD}"])
    assert (draft.source, draft.fault.stage, stages(draft)) == (None, "reply", ["reply"] * 3)
    assert "cut off" in request(calls[1])
    assert [TASK.query in call.text for call in calls] == [True, True, False]


async def test_the_clock_ends_repairs_and_a_resume_agrees(propose):
    draft, calls = await propose([fence(BROKEN)], mutation_seconds=0)
    assert (draft.source, draft.fault.stage, len(calls)) == (BROKEN, "lint", 1)
    assert draft.intent.startswith("+2 -2 lines")
    assert await propose([], mutation_seconds=1000) == (draft, [])


def long_cases():
    filler = "A clerk filed one more paper in an office.\n" * 1200
    context = f"{filler}The vault code is quartz.\n{filler}"
    seen = Evidence(answer=filler, feedback="`" * 9000, steps=[("asked", filler)] * 4)
    return [(replace(TASK, context=f"{n}\n{context}"), seen) for n in range(20)]


async def test_long_traces_stay_within_the_bound_and_shrink_on_overflow(propose):
    def small_model(call):
        error = {"code": "context_length_exceeded", "message": "Input tokens exceed the limit"}
        return Raw({"error": error}, 400) if len(call.text) > 12_000 else fence(CHILD)

    draft, calls = await propose(
        small_model, cases=long_cases(), failure_samples=20, repairs=0, prompt_chars=44_000
    )
    assert draft.source == CHILD
    assert len(calls) == len(draft.attempts) == 3
    for call, bound in zip(calls, (44_000, 22_000, 11_000), strict=True):
        assert sum(len(message["content"]) for message in call.messages) <= bound
        assert quoted(call)[0] == PARENT
        assert "The vault code is quartz." in call.text


async def test_a_prompt_that_can_never_fit_is_given_up(propose):
    error = {"code": "context_length_exceeded", "message": "Input tokens exceed the limit"}
    draft, calls = await propose(lambda call: Raw({"error": error}, 400))
    assert "too long" in draft.fault.message
    assert len(calls) <= 2


class Rust:
    suffix = identity = ".rs"

    def brief(self):
        return "Any Rust."

    def validate(self, source):
        return Checked(source)


async def test_a_program_in_another_language_gets_edits_and_its_own_evidence(propose):
    program = "fn f() -> i32 {\n    1\n}\n"
    seen = Evidence(feedback="overlap at 3", detail={"artifacts": {"stderr": "slow"}})
    draft, [call] = await propose(
        [edit("1", "2")],
        parents=(program,),
        cases=[(Task(task_id="run", query=""), seen)],
        problem={"contract": Rust(), "bounded": False},
        edit_form="diff",
    )
    assert draft.source == program.replace("1", "2")
    assert quoted(call) == [program, "overlap at 3\n", "stderr: slow\n"]
    assert "<<<<<<< SEARCH" in call.text
    assert "tasks that you never see" not in call.text


def test_a_run_shows_the_architect_what_the_worker_was_asked_and_said(endpoint):
    server = endpoint(world.respond)
    world.evolve(server.url, tasks=10, generations=1, population_size=1, tasks_per_eval=4)
    [call] = [call for call in server.calls if "## The parent" in call.text]
    failure = replace(call, body={"messages": [{"content": call.text.split("## Failure on")[1]}]})
    question, context, asked, answer, *_ = quoted(failure)
    assert (asked, answer) == (f"[user] dial-0000 {context.strip()} {question}", "unsure\n")
    assert world.history().proposals[1].fate == "accepted"


@needs_shared
async def test_no_reply_of_a_weak_model_becomes_a_child(propose):
    replies = [path.read_text() for path in sorted((SHARED / "architect_replies").iterdir())]
    draft, _ = await propose(replies, repairs=len(replies) - 1)
    assert stages(draft)[:2] == ["reply", "reply"]
    assert len(draft.attempts) == len(replies)
    assert all(stages(draft))


def test_a_folder_is_shown_and_edited_file_by_file(endpoint):
    change = f"guide.txt\n{edit('knows: apples.', 'knows: apples boats.')}"
    server = endpoint(topics.models(lambda call: f"INTENT: boats\n{change}"))
    cli.evolver(*topics.command(topics.flags(server.url, 1), "folder"))
    assert Path("run/best/guide.txt").read_text() == "knows: apples boats.\n"
    [prompt] = [request(call) for call in server.calls if topics.is_brief(call)]
    assert "guide.txt\n```text\nknows: apples.\n```" in prompt and "==>" not in prompt
    assert "score.py:" in prompt.partition("## A file that cannot change")[2]
