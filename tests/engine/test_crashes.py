"""The real command, ended in the middle of a run."""

import json
import random
import resource
import signal
import threading
import time
from pathlib import Path

import psutil

from tests.support import cli, world

CONCURRENCY = 4


def command(url, **more):
    Path("run.json").write_text(json.dumps(world.flags(url, concurrency=CONCURRENCY, **more)))
    return "evolve", "--config", "run.json"


def paid(calls):
    """Every request but the check of each role at a start."""
    return [json.dumps(call.body) for call in calls if world.DIAL.search(call.text)]


class Trap:
    """Answers as the world does, and springs at the n-th further request."""

    def __init__(self, after, hold=False):
        self.hold = hold
        self.released = threading.Event()
        self.set(after)

    def set(self, after):
        self.left, self.sprung = after, threading.Event()

    def __call__(self, call):
        self.left -= 1
        if self.left <= 0:
            self.sprung.set()
            if self.hold:
                self.released.wait(60)
        return world.respond(call)


def kill(process):
    """Returns those of its descendants that outlive it."""
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    cli.finish(process)
    for _ in range(3000):
        descendants = [child for child in descendants if running(child)]
        if not descendants:
            break
        time.sleep(0.01)
    return descendants


def running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_run_killed_at_ten_random_points_ends_as_an_unbroken_one(endpoint):
    rng = random.Random(1)
    settings = {"tasks": 120, "generations": 3, "seed": 1}
    calm = endpoint(world.respond)
    world.evolve(calm.url, "unbroken", **settings)
    unbroken, needed = world.lineage("unbroken"), paid(calm.calls)

    trap = Trap(0)
    server = endpoint(trap)
    arguments, repeats = command(server.url, **settings), 0
    for point in sorted(rng.sample(range(1, len(needed) - 10), 10)):
        trap.set(max(1, point - len(set(paid(server.calls)))))
        process = cli.start(*arguments, env={"PYTHONHASHSEED": str(point)})
        assert trap.sprung.wait(120), cli.finish(process).stderr
        time.sleep(rng.uniform(0, 0.01))
        assert not kill(process)
        arguments = "resume", "run"

        so_far = world.lineage()
        assert so_far == unbroken[: len(so_far)]
        sent = paid(server.calls)
        answered = world.history().journal.database.query("SELECT count(*) FROM calls")[0][0]
        checks = len(server.calls) - len(sent)
        repeats += CONCURRENCY
        assert len(sent) - len(set(sent)) <= repeats - CONCURRENCY
        assert len(set(sent)) - CONCURRENCY <= answered <= len(set(sent)) + checks

    world.resume()
    assert world.lineage() == unbroken
    assert world.history().finished == world.history("unbroken").finished
    assert set(paid(server.calls)) == set(needed)
    assert len(paid(server.calls)) - len(needed) <= repeats


def test_ctrl_c_gives_the_resume_command_and_a_second_writer_is_refused(endpoint):
    trap = Trap(after=25, hold=True)
    process = cli.start(*command(endpoint(trap).url))
    assert trap.sprung.wait(120)

    assert cli.evolver("archive", "list", "run", "--json").json
    assert "another process is writing" in cli.evolver("resume", "run", status=1).stderr
    process.send_signal(signal.SIGINT)
    assert any("Ctrl-C again" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    done = cli.finish(process)
    assert done.status == 130
    assert f"evolver resume {Path('run').absolute()}" in done.stderr

    trap.released.set()
    assert world.resume().holdout


def test_a_full_disk_stops_the_run_cleanly(endpoint):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    server = endpoint(world.respond)
    done = cli.evolver(*command(server.url), status=1, preexec_fn=small_files)
    assert "disk full" in done.stderr
    assert "evolver resume" in done.stderr
    assert "Traceback" not in done.stderr

    world.resume()
    world.evolve(server.url, "unbroken")
    assert world.lineage() == world.lineage("unbroken")
