"""Whole runs on a provider that misbehaves, with a window of each fault at a random place."""

import json
import random
import signal
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from evolver.cli.summary import say_result
from evolver.errors import BudgetExhausted, RunInterrupted
from evolver.runs.folder import warn_of_network
from tests.support import cli, world
from tests.support.endpoint import Raw, completion
from tests.support.gateway import error


def empty(content):
    return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}


FREE = {
    "throttled": lambda: error(429, "Rate limit reached", code="rate_limit_exceeded"),
    "no fallback": lambda: error(429, "Cooling down. context_window_fallbacks=None"),
    "crashed": lambda: error(500, "Internal error"),
    "overloaded": lambda: Raw(b"<html>Service unavailable</html>", 503),
    "upstream": lambda: error(400, "upstream error: POST /v1/messages: connection reset"),
    "no route": lambda: Raw(b"404 page not found", 404),
    "flagged": lambda: error(403, "Your account has been flagged"),
    "key": lambda: error(401, "Incorrect API key provided"),
    "quota": lambda: error(429, "You exceeded it", type="insufficient_quota"),
    "zero usage": lambda: empty("") | {"usage": {"prompt_tokens": 0, "total_tokens": 0}},
}
BILLED = {  # the model did its work, and the reply was lost
    "empty": lambda: empty(""),
    "null": lambda: empty(None),
    "timed out": lambda: error(504, "Gateway timeout"),
    "error in a 200": lambda: error(200, "Provider returned error", code=502),
    "no choice": lambda: {"choices": []},
    "web page": lambda: Raw(b"<html>Sign in</html>"),
    "broken": lambda: Raw(iter([b'{"choi']), headers={"Content-Length": "99"}),
}
FAULTS = FREE | BILLED


class Provider:
    """Each fault begins after its own number of good replies, and lasts for some requests."""

    def __init__(self, seed, replies, longest, *, dear=False):
        """A `dear` one bills the most that it can, and sometimes does not say so."""
        self._rng = rng = random.Random(seed)
        places = zip(rng.sample(range(3, replies, 3), len(FAULTS)), FAULTS, strict=True)
        self.windows = {at: [kind] * rng.randint(1, longest) for at, kind in places}
        self._dear = dear
        self._lock = threading.Lock()
        self._answered = 0
        self.billed = 0

    def mend(self):
        self.windows.pop(self._answered, None)

    def __call__(self, call):
        reply = world.respond(call)
        if self._dear:
            prompt, cap = len(call.text.encode()), call.body["max_tokens"]
            reply["usage"] = completion("", prompt_tokens=prompt, completion_tokens=cap)["usage"]
        with self._lock:
            window = self.windows.get(self._answered)
            kind = window.pop() if window else None
            if kind not in FREE:
                self.billed += reply["usage"]["total_tokens"]
            if kind:
                return FAULTS[kind]()
            self._answered += 1
            return reply | {"usage": None} if self._dear and self._rng.random() < 0.2 else reply


def to_the_end(server, **settings):
    with suppress(RunInterrupted):
        return world.evolve(server.url, **settings)
    for _ in range(40):
        server.respond.mend()
        with suppress(RunInterrupted):
            return world.resume()
    pytest.fail("the run cannot be resumed")


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr("evolver.models.delivery._FIRST_BACKOFF", 0.001)
    monkeypatch.setattr("evolver.models.delivery._LONGEST_BACKOFF", 0.002)


@pytest.mark.parametrize("seed", range(2))
def test_no_fault_changes_the_verdict(endpoint, seed):
    calm = endpoint(world.respond)
    clean = world.evolve(calm.url, "clean", seed=seed)
    provider = Provider(seed, len(calm.calls) - 4, longest=30)
    troubled = to_the_end(endpoint(provider), seed=seed)
    assert not any(provider.windows.values())
    assert troubled.holdout == clean.holdout
    assert world.lineage() == world.lineage("clean")


@pytest.mark.parametrize("seed", range(2))
def test_no_fault_takes_the_bill_past_the_cap(endpoint, seed):
    cap = random.Random(seed).randint(100_000, 150_000)
    budget = {"budget_usd": cap / 1e6} if seed % 2 else {"budget_tokens": cap}
    provider = Provider(seed, 60, longest=3, dear=True)
    with suppress(BudgetExhausted):
        to_the_end(endpoint(provider), generations=None, worker_max_tokens=500, seed=seed, **budget)
    charged = world.history().journal.calls.charged()
    assert not any(provider.windows.values())
    assert cap / 2 < provider.billed <= charged.tokens <= cap


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_charges_what_was_billed_and_a_second_one_does_not_wait(endpoint, number):
    arrived, release = threading.Semaphore(0), threading.Event()

    def respond(call):
        if len(server.calls) > 10:
            arrived.release()
            release.wait(120)
        return world.respond(call)

    server = endpoint(respond)
    Path("run.json").write_text(json.dumps(world.flags(server.url, concurrency=3)))
    process = cli.start("evolve", "--config", "run.json")
    assert all(arrived.acquire(timeout=120) for _ in range(3))
    process.send_signal(number)
    assert any("Ctrl-C again" in line for line in process.stderr)
    sent = len(server.calls)
    if patient := number == signal.SIGTERM:
        release.set()
    else:
        process.send_signal(number)
    assert cli.finish(process).status == 128 + number
    release.set()
    calls = world.history().journal.calls
    assert (len(server.calls), calls.unsettled().calls) == (sent, 0 if patient else 3)
    assert (calls.charged().tokens == world.billed(server.calls)) == patient


def test_a_dollar_total_names_the_models_that_it_leaves_out(endpoint, capsys):
    result = world.evolve(endpoint(world.respond).url, price=("architect=1/1",), generations=1)
    say_result(result)
    assert result.usage.usd and result.to_json()["unpriced"] == ["worker"]
    assert "no dollars are counted for worker" in capsys.readouterr().out


def test_an_absurd_bill_that_leaves_no_room_for_the_seed_is_named(endpoint):
    def respond(call):
        absurd = call.model == "architect"
        return completion("OK", completion_tokens=9_000_000) if absurd else world.respond(call)

    with pytest.raises(BudgetExhausted, match="architect billed 9,000,010 tokens"):
        world.evolve(endpoint(respond).url, budget_tokens=1_000_000)


def test_a_grader_that_hangs_does_not_defeat_the_time_budget(endpoint):
    Path("stuck.py").write_text("import time\ndef grade(task, answer):\n    time.sleep(3600)\n")
    given = world.flags(endpoint(world.respond).url, grader="stuck.py:grade", budget_seconds=4)
    Path("run.json").write_text(json.dumps(given))
    assert "--budget-seconds" in cli.evolver("evolve", "--config", "run.json", status=1).stderr


def test_a_grader_that_hangs_is_named(endpoint, monkeypatch):
    monkeypatch.setattr("evolver.grading.custom._PATIENCE", 0.05)
    Path("slow.py").write_text("import time\ndef grade(task, answer):\n    time.sleep(5)\n")
    with pytest.raises(RunInterrupted, match=r"slow\.py:grade did not return"):
        world.evolve(endpoint(world.respond).url, grader="slow.py:grade")


def test_a_start_that_fails_leaves_no_folder_of_its_own(endpoint):
    refusing = endpoint(lambda call: FAULTS["key"]()).url
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    for folder in ("runs/today/first", "mine/run", "mine"):
        with pytest.raises(RunInterrupted, match="API key"):
            world.evolve(refusing, folder)
    assert not Path("runs").exists() and not Path("mine/run").exists()
    assert Path("mine/notes.txt").exists()


@pytest.mark.parametrize(("outer", "inner"), [("ext4", "nfs4"), ("nfs4", "ext4")])
def test_a_folder_on_a_network_file_system_is_warned_of(monkeypatch, outer, inner):
    places = {"/": outer, f"{Path.cwd()}/data": inner, f"{Path.cwd()}/data/r": "cifs"}
    mounts = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in places.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)  # a test cannot mount one
    notices = []
    warn_of_network(Path("data/run"), notices.append)
    assert ["(nfs4)" in notice.text for notice in notices] == [True] * (inner == "nfs4")
