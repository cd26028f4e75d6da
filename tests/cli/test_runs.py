import json
import os
import pty
import shlex
import signal
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.cli import evolver, finish, start
from tests.support.endpoint import Raw

EVOLVE = ("evolve", "--config", "run.json")


def test_evolve_then_inspect_replay_and_extend(settings, model):
    for namesake in ("protocols.py", "sandbox.py", "archive.py"):
        Path(namesake).write_text("raise SystemExit('not ours')")
    done = evolver(*EVOLVE, "--run-dir", "run", "--json")
    result = done.json
    assert result["holdout"]["verdict"] == "improved"
    assert result["usage"]["calls"] == len(model.calls)
    assert done.stderr.startswith("Forecast: 2 proposals")
    assert "Grader: exact (" in done.stderr and "\x1b" not in done.stderr
    assert "generation 1 | best 100.0% | rejected 1 duplicate | temperature" in done.stderr

    seed, best = evolver("archive", "list", "run", "--json").json
    assert (seed["sha"], seed["generation"], seed["score"]) == (result["seed_sha"], 0, 0)
    assert (best["sha"], best["parents"]) == (result["best_sha"], [seed["sha"]])
    assert evolver("archive", "show", "run").stdout == Path("run/best.py").read_text()
    assert "Be exact." in evolver("archive", "diff", "run", best["sha"][:6]).stdout
    assert len(evolver("archive", "lineage", "run").stdout.splitlines()) == 3
    assert "no candidate" in evolver("archive", "show", "run", "zz", status=2).stderr

    calls = len(model.calls)
    assert evolver("replay", "run", "--json").json == result
    assert len(model.calls) == calls

    summary = evolver("resume", "run", "--generations", 2).stdout
    assert "seed 0.0% -> champion 100.0% on 12 sealed tasks" in summary
    for part in ("95% interval", "improved", "Be exact.", "best.py", "4 proposals"):
        assert part in summary


def test_a_dry_run_sends_and_writes_nothing(settings, model):
    forecast = evolver(*EVOLVE, "--dry-run", "--json", "--generations", 3).json
    assert forecast["proposals"] == 6 and forecast["total"]["tokens"] > 0
    assert not model.calls and not Path("runs").exists()


def test_a_dry_run_says_whose_price_it_assumes(settings):
    said = evolver(*EVOLVE, "--dry-run", "--worker-model", "gpt-4o").stdout
    assert said.count("price for gpt-4o is assumed") == 1


def test_a_demo_that_cannot_start_leaves_no_folder():
    Path("cache").write_text("a file, so that no model can be kept there")
    env = {"XDG_CACHE_HOME": str(Path("cache").absolute()), "HF_HUB_OFFLINE": "1"}
    assert "Cannot load the local model" in evolver("demo", env=env, status=2).stderr
    assert not Path("runs").exists()


def test_a_dry_run_refuses_the_folders_that_a_run_would(settings):
    evolver(*EVOLVE, "--run-dir", "run", "--generations", 0)
    for folder, cause in (("run", "holds a run already"), ("run.json", "is a file")):
        assert cause in evolver(*EVOLVE, "--dry-run", "--run-dir", folder, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_prints_a_command_that_resumes_it(settings, model, number):
    asked, released, respond = threading.Event(), threading.Event(), model.respond

    def stall(call):
        if "box" in call.text:
            asked.set()
            released.wait(60)
        return respond(call)

    model.respond = stall
    Path("run.json").write_text(json.dumps(settings | {"api_key": "sk-only-in-the-config"}))
    process = start(*EVOLVE, "--run-dir", "my run's folder", start_new_session=True)
    assert asked.wait(60)
    os.killpg(process.pid, number)  # as a terminal does
    assert any("Ctrl-C again" in line for line in process.stderr)
    released.set()
    stopped = finish(process, timeout=30)
    assert stopped.status == 128 + number and "Traceback" not in stopped.stderr
    command = shlex.split(stopped.stderr.splitlines()[-1].partition("with: ")[2])
    assert command[:3] == ["evolver", "resume", str(Path("my run's folder").absolute())]
    if number == signal.SIGINT:
        assert evolver(*command[1:], "--json").json["holdout"]["verdict"] == "improved"
        assert model.calls[-1].headers["authorization"] == "Bearer sk-only-in-the-config"


def test_a_run_with_no_model_says_which_flag_is_missing():
    Path("t.jsonl").write_text('{"question": "Where?", "answer": "here"}\n')
    assert "--worker-model" in evolver("evolve", "--tasks", "t.jsonl", status=2).stderr


def test_a_refused_key_is_named_but_not_shown(settings, model):
    key = "sk-a-very-secret-key"
    model.respond = lambda call: Raw({"error": {"message": f"Incorrect API key: {key}"}}, 401)
    done = evolver(*EVOLVE, "--json", env={"OPENAI_API_KEY": key}, status=1)
    cause, advice = done.stderr.splitlines()[-2:]
    assert cause.startswith("error: ") and "Incorrect API key" in cause
    assert "give the command again" in advice
    assert key not in done.stderr and not done.stdout


def test_a_misspelt_model_is_mended_by_the_same_command(settings, model):
    gone, respond = Raw({"error": {"code": "model_not_found"}}, 404), model.respond
    model.respond = lambda call: gone if call.model == "wroker" else respond(call)
    said = evolver(*EVOLVE, "--run-dir", "run", "--worker-model", "wroker", status=1).stderr
    assert "give the command again" in said and "evolver resume" not in said
    assert not Path("run").exists()
    assert evolver(*EVOLVE, "--run-dir", "run", "--json").json["holdout"]["verdict"] == "improved"


def test_a_terminal_gets_a_live_panel_and_few_tasks_get_no_verdict(settings):
    screen, terminal = pty.openpty()
    process = start(*EVOLVE, "--test-share", 0, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    drawn = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as stream:
        while chunk := stream.read(4096):
            drawn += chunk
    assert b"/2 proposals" in drawn
    assert drawn.rfind(b"\x1b[?25h") > drawn.rfind(b"\x1b[?25l") >= 0  # the cursor is back
    assert "no verdict" in finish(process).stdout
