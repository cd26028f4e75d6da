import asyncio
import json
import shlex
import sys
import threading
from pathlib import Path

import psutil
import pytest

from evolver.errors import RunInterrupted
from evolver.problems import load_problem
from evolver.problems.prompt.function import lend
from evolver.settings.merge import resolve
from loaders.contract import Job

pytestmark = pytest.mark.anyio

SEED = "Seed $injects."
HOSTILE = "a 'b' \"c\" $(touch pwned); `touch pwned` {query} \\1"


async def echo(messages, temperature=0.0):
    return json.dumps(messages)


def script(body, *arguments):
    Path("agent.sh").write_text(body)
    return shlex.join(["sh", "agent.sh", *arguments])


async def run(agent, source="Child.", ask=echo, **flags):
    Path("p.md").write_text(SEED)
    Path("tasks.csv").write_text("question,answer\nWho?,Ann\n")
    inputs = {"kind": "prompt", "initial": "p.md", "tasks": "tasks.csv", "worker_model": "m"}
    problem = load_problem(resolve({**inputs, "agent": agent, "work_dir": "work", **flags}))
    try:
        return await problem.contract.run(Job(source=source, context="C", query="Q"), ask, None)
    finally:
        assert Path("p.md").read_text() == SEED


def left_behind():
    return [path.read_text() for path in Path("work").rglob("*") if path.is_file()]


async def gone(pid):
    """Killed processes take a moment to die, and a container may never reap them."""
    for _ in range(500):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        await asyncio.sleep(0.01)
    return False


@pytest.mark.parametrize(
    ("target", "execution", "agent", "seen"),
    [
        ("prompt", "variable", "printf %s {prompt}", HOSTILE),
        ("prompt", "temp_file", "cat {prompt_file}", HOSTILE),
        ("prompt", "memory_overlay", "cat {prompt_file}", HOSTILE),
        ("inject", "variable", "printf '%s|%s' {prompt} {inject}", f"{SEED}|{HOSTILE}"),
        ("inject", "temp_file", "cat {prompt_dir}/{prompt_name}.md", f"Seed {HOSTILE}."),
        ("inject", "memory_overlay", "cat {prompt_file}", f"Seed {HOSTILE}."),
    ],
)
async def test_a_candidate_reaches_a_command_as_text(target, execution, agent, seen):
    outcome = await run(agent, HOSTILE, prompt_target=target, execution=execution)
    assert outcome.answer == seen
    assert not Path("pwned").exists()
    assert Path("work").exists() == (execution == "temp_file")


@pytest.mark.parametrize(
    ("cleanup", "status", "kept"),
    [
        ("auto", 0, 0),
        ("auto", 1, 0),
        ("keep", 0, 1),
        ("keep", 1, 1),
        ("conditional", 0, 0),
        ("conditional", 1, 1),
    ],
)
async def test_cleanup_policies(cleanup, status, kept):
    await run(script(f"exit {status}", "{prompt_file}"), cleanup=cleanup, on_agent_error="score")
    assert left_behind() == ["Child."] * kept
    assert len(list(Path("work").iterdir())) == kept


@pytest.mark.parametrize("cancelled", [False, True])
async def test_a_timeout_or_a_stop_kills_the_tree_and_leaves_no_file(cancelled):
    body = "sleep 99 & a=$!; setsid sleep 99 & echo $$ $a $! > ids; mv ids pids; wait"
    agent, seconds = script(body, "{prompt_file}"), 60 if cancelled else 1.5
    running = asyncio.create_task(run(agent, agent_timeout=seconds, on_agent_error="score"))
    while not Path("pids").exists() and not running.done():
        await asyncio.sleep(0.01)
    if cancelled:
        running.cancel()
    [outcome] = await asyncio.gather(running, return_exceptions=True)
    assert running.cancelled() if cancelled else outcome.status == "timeout"
    assert [await gone(int(pid)) for pid in Path("pids").read_text().split()] == [True] * 3
    assert not list(Path("work").iterdir())


async def test_a_stray_child_does_not_hold_up_the_answer():
    outcome = await run(script("sleep 999 & echo $!", "{prompt}"))
    assert await gone(int(outcome.answer))


async def test_endless_output_is_cut_off():
    assert (await run("yes {prompt}")).status == "limit"


@pytest.mark.parametrize("body", ["no-such-program", "exit 75", "echo server down >&2; exit 1"])
async def test_trouble_that_the_seed_has_too_is_an_error_and_no_score(body):
    with pytest.raises(RunInterrupted, match="the agent exited with status"):
        await run(script(body, "{prompt_file}"))
    assert not list(Path("work").iterdir())


async def test_a_failure_counts_only_if_it_is_the_candidates_own():
    own = await run(script('grep -q Seed "$1" || { echo "bad $1" >&2; exit 3; }', "{prompt_file}"))
    assert (own.status, own.detail) == ("error", "the agent exited with status 3: bad p.md")
    passing = await run(script("test -e tried || { touch tried; exit 1; }; echo ok", "{prompt}"))
    assert passing.answer == "ok"


async def test_the_task_is_on_stdin_and_the_answer_can_be_picked_out():
    agent = script("echo banner; cat; echo 'took 3 s'", "{prompt}")
    assert (await run(agent, answer_path="query")).answer == "Q"
    assert (await run(agent, answer_pattern=r"took (\d+)")).answer == "3"
    missing = await run(agent, answer_path="a.b", on_agent_error="score")
    assert missing.detail.startswith("the agent printed no answer")


async def test_a_key_that_a_command_prints_is_not_kept():
    outcome = await run(script("echo sk-12345678", "{prompt}"), api_key="sk-12345678")
    assert outcome.answer == "[redacted]"


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [("Be kind.", ["Be kind.", "C\n\nQ"]), ("Ask {query} {x}", ["Ask Q {x}\n\nC"])],
)
async def test_a_model_gets_a_system_message_or_a_filled_template(prompt, sent):
    answer = (await run("model", prompt)).answer
    assert [message["content"] for message in json.loads(answer)] == sent


@pytest.mark.parametrize(
    "definition",
    [
        "def agent(prompt, ask): return ask(prompt)",
        "async def agent(prompt_file, ask): return await ask(open(prompt_file).read())",
    ],
)
async def test_a_function_asks_through_us_with_its_clock_stopped(definition, monkeypatch):
    async def slow(messages, temperature):
        await asyncio.sleep(0.6)
        return messages[0]["content"]

    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("mine.py").write_text(definition)
    assert (await run("mine.py:agent", ask=slow, agent_timeout=0.5)).answer == "Child."


async def test_an_outage_is_no_score_even_if_the_function_hides_it():
    async def down(messages, temperature):
        raise RunInterrupted("the model is down")

    def agent(prompt, ask):
        try:
            return ask(prompt)
        except Exception:
            return "unsure"

    with lend(agent) as name, pytest.raises(RunInterrupted, match="model is down"):
        await run(name, ask=down)


async def test_a_timeout_counts_only_if_the_seed_gets_by():
    release = threading.Event()
    with lend(lambda prompt: "ok" if "Seed" in prompt else release.wait()) as name:
        assert (await run(name, agent_timeout=0.3)).status == "timeout"
    with lend(lambda prompt: release.wait()) as name, pytest.raises(RunInterrupted, match="seed"):
        await run(name, agent_timeout=0.05)
    release.set()
