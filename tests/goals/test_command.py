import asyncio
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

from evolver.cli.display import Display
from evolver.goals import inbox
from evolver.runs import session
from tests.support import cli, goals, world

EXAMPLE = cli.ROOT / "examples" / "symbolic_regression"


def read_until(terminal, text):
    seen = b""
    while text.encode() not in seen:
        seen += os.read(terminal, 4096)
    return seen.decode()


def test_a_run_that_is_reviewed_on_its_terminal_and_killed_resumes_at_that_review(endpoint, capsys):
    server = endpoint(goals.models(lambda call: goals.PLAN | {"description": "\x1b[2JGo"}))
    flags = world.flags(server.url, **goals.SMALL, goal="be\x1b[2J right", review="co-pilot")
    Path("run.json").write_text(json.dumps(flags | {"generations": 1}))
    terminal, other_end = pty.openpty()
    process = cli.start(
        *("evolve", "--config", "run.json"),
        env={"VISUAL": "sed -i s/Go/Stay/"},
        stdin=other_end,
        stderr=other_end,
        preexec_fn=lambda: (os.setsid(), os.close(os.open(os.ttyname(0), os.O_RDWR))),
    )
    os.close(other_end)
    try:
        assert "The analysis:" in read_until(terminal, "[s]top: ")
        os.write(terminal, b"a\n")
        assert "\x1b[2J" not in read_until(terminal, "[s]top: ")
        os.write(terminal, b"e\n")
        assert "def score" in read_until(terminal, "[s]top: ")
    finally:
        process.kill()
        process.communicate()
        os.close(terminal)
    waiting, asked, display = inbox.pending(Path("run")), [], Display()
    inbox.send(Path("run"), "hint", "sent while it was dead")

    def observe(progress):
        display(progress)
        if isinstance(progress, inbox.Asked):
            asked.append(progress.review)
            assert "Sent: approve the scorer" in cli.evolver("review", "run", "--approve").stdout

    result = asyncio.run(session.resume(Path("run"), {}, observe))

    assert asked == [waiting]
    assert result.stop_reason == "generations"
    assert sum("You plan" in call.text for call in server.calls) == 1
    [objective] = inbox.objectives(world.history())
    assert objective["description"].endswith("Stay")
    assert "split: not met." in capsys.readouterr().err


def test_the_symbolic_regression_example_runs_on_any_table():
    rows = [(x / 4, y / 4) for x in range(5) for y in range(5)]
    for name in ("train.csv", "test_id.csv"):
        Path(name).write_text("x,y,z\n" + "".join(f"{x},{y},{x * x + y}\n" for x, y in rows))
    flags = ("--generations", "2", "--goal-generations", "1", "--population-size", "2")
    done = subprocess.run(
        [sys.executable, EXAMPLE / "run.py", ".", "--out", "out", *flags],
        env=cli.environment(),
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    history = world.history("out/run")
    assert [*inbox.objectives(history)[0]["weights"]] == ["accuracy", "simplicity"]
    assert len(inbox.objectives(history)) == 2
    # Both files hold the same rows, so the run must have reported this error and not its proxy.
    assert f"formula     {-history.finished.best_accuracy:.4f}" in done.stdout
