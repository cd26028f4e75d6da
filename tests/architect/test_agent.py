"""`--generators agent`, against scripted models over HTTP."""

import asyncio
import json
import re
import threading
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from evolver.runs.replay import replay
from evolver.text.fences import fence
from tests.engine.test_crashes import kill
from tests.support import cli, topics, world
from tests.support.endpoint import Raw, completion
from tests.support.topics import calling, results, source, train

LEARN_BOATS = ("edit", {"search": "knows: apples", "replace": "knows: apples boats"})
SUBMIT = ("submit", {"intent": "learn boats"})


def investigate(call):
    """Mends one topic, which it can learn only from what its tools return."""
    seen = results(call)
    if not seen:
        return calling(("search", {"text": "knows:", "path": "draft"}), ("list", {}))
    path, known = re.search(r"draft/(\S+):\d+:.*(knows:[a-z ]*)", seen[0]).groups()
    if len(seen) == 2:
        champion = re.search(r"It is #(\d+)", call.text)[1]
        return calling(("read", {"path": f"candidates/{champion}/traces.md"}))
    task, topic = re.search(r"## (t\d+).*?On (\w+),", seen[2], re.DOTALL).groups()
    if len(seen) == 3:
        edit = {"path": path, "search": known, "replace": f"{known} {topic}"}
        return calling(("edit", edit), ("check", {}), ("run", {"tasks": [task]}))
    now, before = re.match(rf"{task}: Score (\d).*The parent: (\d)", seen[-1]).groups()
    assert now > before
    return calling(("submit", {"intent": f"learn {topic}", "notes": f"{topic} was missing"}))


def run(endpoint, turns, proposals=1, **flags):
    """The proposals, and the architect's calls."""
    script = iter(() if callable(turns) else turns)
    server = endpoint(topics.models(turns if callable(turns) else lambda call: next(script)))
    world.start(
        topics.flags(server.url, proposals, **{"generators": "agent", "tasks": 12, **flags})
    )
    return world.history().proposals[1:], [call for call in server.calls if topics.is_brief(call)]


@pytest.mark.parametrize("kind", ["protocol", "folder"])
def test_it_improves_survives_a_kill_in_mid_proposal_and_replays(endpoint, kind):
    reached, go_on = threading.Event(), threading.Event()

    def architect(call):
        if "Your notes" in call.text and len(results(call)) == 6 and not reached.is_set():
            reached.set()
            go_on.wait(60)
        return investigate(call)

    server = endpoint(topics.models(architect))
    given = topics.flags(server.url, 2, tasks=8, generators="agent")
    process = cli.start(*topics.command(given, kind))
    assert reached.wait(100), cli.finish(process).stderr
    assert kill(process) == []
    go_on.set()
    result = world.resume()

    made = world.history().proposals[1:]
    assert [p.champion for p in made] == [p.sha for p in made]
    best = world.history().journal.database.text(made[-1].sha)
    assert len(topics.KNOWS.search(best)[1].split()) == 3
    asked = [call for call in server.calls if topics.is_brief(call)]
    assert sorted(Counter(json.dumps(call.body) for call in asked).values()) == [1] * 7 + [2]
    assert made[0].notes["learnt"] in asked[-1].text
    for earlier, later in pairwise(asked[:4]):
        assert later.messages[: len(earlier.messages)] == earlier.messages
    names = [[tool["name"] for tool in turn["tools"]] for turn in made[1].notes["turns"]]
    assert names == [["search", "list"], ["read"], ["edit", "check", "run"], ["submit"]]
    assert asyncio.run(replay(Path("run"))).best_sha == result.best_sha


def test_bad_calls_are_answered_and_the_work_goes_on(endpoint):
    bad = [
        (("shell", {"command": "ls"}), "no tool 'shell'"),
        (("read", '{"path": "hist'), "Invalid JSON"),
        (("read", {"file": "history.md"}), "path: Field required"),
        (("read", {"path": "../run.db"}), "no file"),
        (("list", {"path": "/etc"}), "no folder"),
        (("edit", {"search": "absent", "replace": ""}), "matches nothing"),
        (("write", {"path": "other.py", "text": "x"}), "one file"),
        (("run", {"tasks": ["t999"]}), "no task 't999'"),
        (("compare", {"candidate": 5, "other": 0}), "no candidate '5'"),
        (SUBMIT, "the same as #0"),
        (("write", {"text": source("a", first="return verdict")}), "Written"),
        (SUBMIT, "not valid. lint"),
    ]
    turns = [calling(*(call for call, _ in bad), reasoning_content="<thought>")]
    turns += [completion("I wonder", finish="length"), completion("Let me think.")]
    turns += [calling(("write", {"text": source("apples", "boats")}), SUBMIT)]
    [made], calls = run(endpoint, turns)
    for (_, expected), result in zip(bad, results(calls[1]), strict=True):
        assert expected in result
    assert calls[1].messages[2]["reasoning_content"] == "<thought>"
    assert "cut off" in calls[2].text and "called no tool" in calls[3].text
    assert (made.champion, made.intent, len(made.attempts)) == (made.sha, "learn boats", 4)


def test_it_compares_its_draft_task_by_task_within_its_trials(endpoint):
    def architect(call):
        if results(call):
            return calling(SUBMIT)
        won, lost, other = (next(iter(train(topic))) for topic in ("boats", "apples", "doors"))
        return calling(
            ("write", {"text": source("boats")}),
            ("run", {"tasks": [won, lost]}),
            ("run", {"tasks": [other]}),
            ("compare", {"candidate": "draft", "other": "#0"}),
            ("trace", {"candidate": "draft", "task": lost}),
        )

    _, calls = run(endpoint, architect, proposal_trials=2)
    _, tried, refused, compared, trace = results(calls[1])
    assert "Score 1. The parent: 0." in tried and "Answered: guess" in tried
    assert refused == "Error: you have 0 trials left"
    assert "against #0 on 2 tasks, fixed 1 and broke 1" in compared
    assert "knows: boats." in trace


@pytest.mark.parametrize("limit", [{"proposal_turns": 3}, {"proposal_tokens": 60}])
def test_at_a_limit_it_is_warned_and_its_draft_is_raced(endpoint, limit):
    [made], calls = run(endpoint, [calling(LEARN_BOATS), *[calling(("list", ""))] * 2], **limit)
    assert ["last turn" in call.text for call in calls] == [False, False, True]
    assert made.champion == made.sha and "boats" in made.intent


@pytest.mark.parametrize("how", ["refuses", "ignores"])
def test_a_model_without_tools_gets_one_prompt(endpoint, how):
    def architect(call):
        if "tools" not in call.body:
            return fence(source("apples", "boats", "x" * len(call.text)))
        error = {"message": "this model does not support tools"}
        return Raw({"error": error}, 400) if how == "refuses" else "I have no tools."

    made, calls = run(endpoint, architect, proposals=4)
    assert [p.fate for p in made] == ["accepted"] * 4
    assert ["tools" in call.body for call in calls[-3:]] == [True, False, False]


def test_over_responses_its_reasoning_is_sent_back(endpoint):
    thought = {"type": "reasoning", "id": "rs1", "summary": [], "encrypted_content": "sealed"}

    def architect(call):
        name, arguments = SUBMIT if thought in call.messages else LEARN_BOATS
        used = {"type": "function_call", "call_id": name, "name": name}
        usage = {"input_tokens": 9, "output_tokens": 9}
        return {"output": [thought, used | {"arguments": json.dumps(arguments)}], "usage": usage}

    def respond(call):
        if call.model == "worker":
            return topics.worker(call)
        text = {"type": "message", "content": [{"type": "output_text", "text": "OK"}]}
        return architect(call) if topics.is_brief(call) else {"output": [text]}

    server = endpoint(respond)
    flags = {"generators": "agent", "architect_api_mode": "responses"}
    world.start(topics.flags(server.url, 1, tasks=12, **flags))
    [made] = world.history().proposals[1:]
    assert (made.champion, len(made.attempts)) == (made.sha, 2)


def test_two_generators_share_by_gain_and_change_over_on_a_plateau(endpoint):
    def architect(call):
        if "tools" in call.body:
            useless = {"search": "knows:", "replace": "knows: z"}
            return calling(("edit", useless), SUBMIT)
        known = topics.KNOWS.search(call.text)[1].split()
        return fence(source(*known, next((t for t in topics.TOPICS if t not in known), "y")))

    made, _ = run(endpoint, architect, proposals=14, tasks=8, generators="architect,agent")
    order = "".join(p.generator[1] for p in made)  # r for the architect, g for the agent
    gains = [at for at, p in enumerate(made) if p.champion == p.sha]
    assert order.startswith("rg") and {order[at] for at in gains} == {"r"}
    assert not re.search("rrrr|gggg", order[gains[-1] + 1 :])
