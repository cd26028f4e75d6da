import asyncio
from pathlib import Path

import pytest

from archive.journal import Journal
from evolver.errors import BadInput, EvolverError, NoAnswer, SeedRejected
from evolver.serving.answerer import prepare
from evolver.serving.loaded import load
from tests.support import world

CHAT = [{"role": "system", "content": "Box 2 is shut."}, {"role": "user", "content": "Its word?"}]


def test_a_runs_winner_answers_in_every_form_with_that_runs_worker(endpoint):
    server = endpoint(world.respond)
    Path("good.py").write_text(world.source("9999"))
    result = world.evolve(server.url, initial="good.py", generations=0, tasks=3)

    with load(result.best_path, price=["worker=1/1"]) as protocol:

        async def together():
            sync = protocol.answer("Box 5 is shut.", "Its word?")
            return sync, await asyncio.gather(protocol.aanswer("Box 3", "?"), protocol.achat(CHAT))

        assert (protocol("Box 1 is shut.", "Its word?"), protocol.chat(CHAT)) == ("w1x", "w2x")
        assert asyncio.run(together()) == ("w5x", ["w3x", "w2x"])
        with pytest.raises(BadInput, match="use chat"):
            protocol(CHAT, "?")
    assert server.calls[-1].body["max_tokens"] == 50
    with pytest.raises(EvolverError, match="closed"):
        protocol("Box 1", "?")


def test_a_protocol_is_checked_and_confined_as_in_training(endpoint):
    model = {"worker_model": "m", "base_url": endpoint(world.respond).url}
    Path("unsafe.py").write_text(world.source().replace("True", "open('x')"))
    with pytest.raises(SeedRejected, match="security"):
        load("unsafe.py", **model)
    Path("slow.py").write_text(world.source().replace('{"context": context}', "sum(range(10**12))"))
    with (
        load("slow.py", protocol_timeout=0.2, **model) as slow,
        pytest.raises(NoAnswer, match="timeout"),
    ):
        slow("", "?")
    with pytest.raises(BadInput, match="--worker-model"):
        load("naive")


def winner_of_a_run(**saved):
    with Journal.writer(Path("run"), create=True) as journal:
        journal.settings = saved
    Path("run/best.py").write_text(world.source())
    return "run/best.py"


def test_a_runs_endpoint_gets_its_credentials_back_from_the_environment(monkeypatch):
    whole = "http://ada:dummy@127.0.0.1:9/v1?api-version=1"
    monkeypatch.setenv("OPENAI_BASE_URL", whole)
    best = winner_of_a_run(base_url="http://127.0.0.1:9/v1", protocol_timeout=7)
    settings = prepare(best, {}).settings
    assert (settings.models.base_url, settings.sandbox.protocol_timeout) == (whole, 7)


def test_a_config_files_endpoint_replaces_the_one_that_the_runs_worker_had():
    best = winner_of_a_run(worker_base_url="http://127.0.0.1:9/old")
    Path("serve.yaml").write_text("base_url: http://127.0.0.1:9/new")
    models = prepare(best, {}, Path("serve.yaml")).settings.models
    assert (models.worker_base_url, models.base_url) == (None, "http://127.0.0.1:9/new")
