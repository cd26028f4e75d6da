"""An exported file asks what the protocol asked in training, with nothing of ours at hand."""

import inspect
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import evolver
from evolver.errors import BadInput
from evolver.serving.answerer import prepare
from evolver.serving.export import export
from tests.support import cli, world
from tests.support.endpoint import Raw

WITHOUT_US = """
import runpy, sys
sys.modules.update(dict.fromkeys(["evolver", "protocols", "loaders", "sandbox", "archive"]))
runpy.run_path("answer.py", run_name="__main__")
"""
PICKY = '''\
"""Its names are also the runtime's."""

from __future__ import annotations

from protocols import BaseProtocol as Base

answer = "Say:"


def shorten(text):
    return text[:12]


class Picky(Base):
    def perception(self, context):
        print("chatter")
        return {"context": self._prepare_prompt_text(context, 40)}

    def cognition(self, query, perceived_info):
        asked = f"{answer} {shorten(query)} {perceived_info}"
        replies = self._call_many([[{"role": "user", "content": asked + mark}] for mark in "ab"])
        return self._extract_code(replies[1])

    def verification(self, answer, context):
        return answer == "good"
'''
TASK = {"query": "What is its word, café?", "context": "Box 7 is shut. " * 9}


def run_exported(url, task=TASK, **more):
    env = {**os.environ, "OPENAI_BASE_URL": url, **more}
    command = [sys.executable, "-c", WITHOUT_US]
    return subprocess.run(command, input=json.dumps(task), env=env, text=True, capture_output=True)


def test_the_older_name_of_the_endpoint_is_honoured(endpoint):
    server, proxy = endpoint(world.respond), endpoint(world.respond)
    cli.evolver("export", "naive", "-o", "answer.py")
    # The proxy keeps a request for the SDK's default host on this machine.
    ways = {"https_proxy": proxy.url.removesuffix("/v1"), "no_proxy": "127.0.0.1"}
    done = run_exported("", OPENAI_API_BASE=server.url, WORKER_MODEL="worker", **ways)
    assert done.returncode == 0 and server.calls


def test_a_runs_winner_answers_on_its_own(endpoint):
    server = endpoint(world.respond)
    result = world.evolve(server.url, generations=1)
    cli.evolver("export", "run", "-o", "answer.py")
    with evolver.load(result.best_path) as protocol:
        expected = protocol.answer(TASK["context"], TASK["query"])

    assert run_exported(server.url).stdout == expected + "\n"
    trained, exported = (call.body for call in server.calls[-2:])
    assert exported == trained
    imported = runpy.run_path("answer.py")["answer"]
    assert [*inspect.signature(imported).parameters][:2] == ["context", "query"]  # as `protocol`'s


def test_retries_helpers_and_clashing_names_behave_as_in_training(endpoint):
    def respond(call):
        if call.body.get("temperature") is not None:
            return Raw({"error": {"message": "Unsupported parameter: 'temperature'"}}, 400)
        return "<think>hm</think>```\ngood\n```" if "Attempt 1" in call.text else "bad"

    trained, exported = endpoint(respond), endpoint(respond)
    Path("picky.py").write_text(PICKY)
    with evolver.load("picky.py", base_url=trained.url, worker_model="m") as protocol:
        assert protocol.answer(TASK["context"], TASK["query"]) == "good"
    Path("answer.py").write_text(export(prepare("picky.py", {}), "picky.py"))

    assert run_exported(exported.url, WORKER_MODEL="m").stdout == "good\n"
    asked = [{c.text for c in server.calls if "Say:" in c.text} for server in (trained, exported)]
    assert asked[0] == asked[1] and len(asked[0]) == 4
    assert "set WORKER_MODEL" in run_exported(exported.url).stderr


def test_aliases_the_cap_and_the_runs_own_fields_go_along(endpoint):
    server = endpoint(lambda call: "```\ngood\n```")
    options = 'for mark in "ab"], model="big", max_tokens=900)'
    Path("picky.py").write_text(PICKY.replace('for mark in "ab"])', options))
    flags = {"base_url": server.url, "worker_model": "m", "allow_model": ["big=large-2"]}
    flags |= {"worker_max_tokens": 500, "worker_extra_body": '{"top_k": 20}'}
    with evolver.load("picky.py", **flags) as protocol:
        protocol.answer(TASK["context"], TASK["query"])
    Path("answer.py").write_text(export(prepare("picky.py", flags), "picky.py"))

    assert run_exported(server.url).stdout == "good\n"
    asked = [call.body for call in server.calls if "Say:" in call.text]
    assert [(b["model"], b["max_tokens"], b["top_k"]) for b in asked] == [("large-2", 500, 20)] * 4


@pytest.mark.parametrize("seed", ["cas_seed", "tdg_seed"])
def test_a_protocol_that_runs_generated_code_stays_with_serve(seed):
    with pytest.raises(
        BadInput, match=f"needs the sandbox, so it stays with `evolver serve {seed}`"
    ):
        export(prepare(seed, {}), seed)
