import asyncio
import json
import shutil
import socket
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from evolver.engine.progress import Notice
from evolver.errors import RunInterrupted
from evolver.runs import session
from evolver.trials.cluster.channel import Channel
from tests.support import programs, world
from tests.support.applications import application, trials
from tests.support.dask_cluster import DaskCluster, certify
from tests.support.endpoint import Endpoint

pytest.importorskip("distributed")

# Sampled calls are keyed by their ordinal, which a second attempt must start afresh.
VOTING = world.source().replace(
    "        return self._call_llm(",
    '        self._call_llm([{"role": "user", "content": f"first {prompt}"}], 0.7)\n'
    '        self._call_llm([{"role": "user", "content": f"second {prompt}"}], 0.7)\n'
    "        return self._call_llm(",
)
SMALL = {"tasks": 30, "generations": 1, "tasks_per_eval": 8}


def evolve(url, observe=lambda _: None, **more):
    flags = world.flags(url, **SMALL | more)
    Path("seed.py").write_text(VOTING)
    return world.start(flags, observe)


def record():
    """The lineage, and every trial with its bills."""
    done = {trial.key: trial for _, _, trial in world.history().journal.trials.since()}
    return world.lineage(), done


def requests(server):
    return Counter(json.dumps(call.body) for call in server.calls if "dial-" in call.text)


def at_second_call(action):
    """A model that does `action` once, in the middle of a trial, before it replies."""
    pending = [action]

    def respond(call):
        if call.text.startswith("second"):
            with suppress(IndexError):
                pending.pop()()
        return world.respond(call)

    return respond


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Endpoint(world.respond) as server:
        patch.chdir(tmp_path_factory.mktemp("local"))
        evolve(server.url)
        return record(), requests(server)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_over_tls_the_run_equals_the_local_one(endpoint, local, tmp_path):
    ca, cert, key = certify(tmp_path / "ours")
    _, strangers_cert, strangers_key = certify(tmp_path / "theirs")
    server = endpoint(world.respond)
    with DaskCluster(2, (ca, cert, key)) as cluster:
        flags = {"cluster": cluster.address, "cluster_ca": ca}
        with pytest.raises(RunInterrupted, match="cannot reach the Dask scheduler"):
            stranger = {"cluster_cert": strangers_cert, "cluster_key": strangers_key}
            evolve(server.url, cluster_timeout=0.5, **flags, **stranger)
        evolve(server.url, cluster_cert=cert, cluster_key=key, **flags)
        assert len(cluster.busy()) == 2
    assert (record(), requests(server)) == local
    asyncio.run(session.replay(Path("run")))  # which needs no cluster


def test_a_program_scores_as_it_does_here():
    evaluator = "def score(program):\n    return program.value() * int(open('factor').read())\n"
    flags = programs.task(evaluator, generations=1, population_size=3)
    Path("task/factor").write_text("3")
    world.start(flags | {"run_dir": "here"})
    with DaskCluster(1) as cluster:
        world.start(flags | {"cluster": cluster.address})
        assert cluster.busy()
    assert world.lineage() == world.lineage("here")
    assert world.history().proposals[0].standings[0].score == -15


def test_killing_a_worker_loses_nothing_and_repeats_no_call(endpoint, local):
    def kill():
        for worker in cluster.busy():
            worker.kill()
            worker.join()
        cluster.grow(1)

    with DaskCluster(2) as cluster:
        server = endpoint(at_second_call(kill))
        evolve(server.url, cluster=cluster.address)
        assert not all(worker.is_alive() for worker in cluster.workers)
    assert (record(), requests(server)) == local


@pytest.mark.parametrize(("victim", "cause"), [("worker", "no worker"), ("scheduler", "lost the")])
def test_losing_the_cluster_stops_a_run_that_can_be_resumed(endpoint, local, victim, cause):
    with DaskCluster(1) as cluster:
        process = cluster.scheduler if victim == "scheduler" else cluster.workers[0]
        server = endpoint(at_second_call(process.kill))
        with pytest.raises(RunInterrupted, match=cause):
            evolve(server.url, cluster=cluster.address, cluster_timeout=2)
    assert not world.history().finished
    world.resume(cluster="")
    assert (record(), requests(server)) == local


def test_a_caller_without_the_token_gets_nothing(endpoint):
    notices, heard = [], []

    def call_the_driver():
        with socket.create_connection(("127.0.0.1", port)) as line:
            line.sendall(b"0" * 48)  # the first attempt's number, with a wrong token
            try:
                heard.append(line.recv(1))
            except ConnectionResetError:
                heard.append(b"")

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with DaskCluster(1) as cluster:
        server = endpoint(at_second_call(call_the_driver))
        flags = {"cluster": cluster.address, "cluster_listen": f"127.0.0.1:{port}"}
        evolve(server.url, notices.append, generations=0, tasks=10, **flags)
    assert heard == [b""]
    assert any(isinstance(n, Notice) and "4 at a time" in n.text for n in notices)


def test_a_worker_with_other_code_runs_no_trial(endpoint, monkeypatch):
    monkeypatch.setattr("evolver.trials.cluster.driver.build", lambda: "another build")
    server = endpoint(world.respond)
    with DaskCluster(1) as cluster, pytest.raises(RunInterrupted, match="has another build"):
        evolve(server.url, cluster=cluster.address, tasks_per_eval=1)
    assert not requests(server)


def test_what_fails_on_a_worker_is_named(endpoint, monkeypatch):
    unloadable = SimpleNamespace(dumps=lambda contract: b"conly_on_the_driver\nContract\n.")
    monkeypatch.setattr("evolver.trials.cluster.driver.pickle", unloadable)
    server = endpoint(world.respond)
    with DaskCluster(1) as cluster, pytest.raises(RunInterrupted, match="only_on_the_driver"):
        evolve(server.url, cluster=cluster.address, tasks_per_eval=1)


@pytest.mark.anyio
async def test_a_quiet_line_is_probed():
    with socket.create_server(("127.0.0.1", 0)) as server:
        reader, writer = await asyncio.open_connection(*server.getsockname())
        channel, line = Channel(reader, writer), writer.get_extra_info("socket")
        assert line.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        channel.close()


def test_tools_examples_calls_at_once_and_an_application_reach_the_drivers_host(endpoint):
    server = endpoint(lambda call: call.text.upper())
    Path("tools.py").write_text("def double(text):\n    return text * 2\n")
    asks = '[[{"role": "user", "content": self._call_tool("double", c)}] for c in "ab"], 1'
    answer = f"return str([*self._call_many({asks}), len(self._examples(1))]) or self._call_llm("
    flags = world.flags(server.url, tasks=2, tool=["tools.py:double"])
    Path("seed.py").write_text(world.source().replace("return self._call_llm(", answer))
    with DaskCluster(1) as cluster:
        (_, evidence, calls), _ = trials(flags | {"cluster": cluster.address})
        assert (evidence.answer, [call.reply for call in calls]) == (
            "['AA', 'BB', 1]",
            ["AA", "BB"],
        )
        [(_, evidence, _)] = trials(
            application(server.url, "print(ask('a'))", cluster=cluster.address)
        )
        assert evidence.answer == "A"
