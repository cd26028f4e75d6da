"""Agents whose calls pass the gateway, several prompts at once, and demonstrations."""

import asyncio
import json
import re
import shlex
import sys
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from openai import OpenAI

import evolver
from evolver.errors import BadInput
from evolver.problems import load_problem
from evolver.problems.prompt.relay import Relay
from evolver.settings.merge import resolve
from evolver.settings.models import ModelSettings
from loaders.contract import Outcome
from loaders.door import behind_door
from loaders.visit import Visit
from tests.support import prompts, world
from tests.support.applications import CLIENT, trials
from tests.support.endpoint import Raw, completion

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def flags(url, agent, task=None, **more):
    Path("p.md").write_text("Be kind. {query}")
    Path("tasks.jsonl").write_text(json.dumps(task or {"question": "Who?", "answer": "Ann"}))
    inputs = {"kind": "prompt", "initial": "p.md", "tasks": "tasks.jsonl", "agent": agent}
    return {**inputs, "base_url": url, "worker_model": "worker", **more}


@pytest.fixture
def exported(endpoint, monkeypatch):
    """An endpoint that the user's environment names."""

    def start(reply):
        model = endpoint(reply)
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        return model

    return start


def command(code):
    Path("agent.py").write_text(CLIENT + code)
    return shlex.join([sys.executable, "-S", "agent.py", "{prompt}"])


def function(code):
    Path("agent.py").write_text(code)
    return "agent.py:answer"


def test_a_commands_calls_join_the_bill_and_the_trace_whatever_their_model(endpoint, exported):
    agent = command("print(ask(sys.argv[1], model='its-own'))")
    [(trial, evidence, [call])] = trials(flags(exported(lambda call: "Ann").url, agent))
    assert (evidence.answer, trial.cost.tokens, call.model) == ("Ann", 15, "its-own")
    [(trial, _, _)] = trials(flags(endpoint(lambda call: "Ann").url, agent, allow_model=["x"]))
    assert trial.status == "refused"


def test_a_command_keeps_another_provider(endpoint, monkeypatch):
    its_own = endpoint(lambda call: "Ann")
    monkeypatch.setenv("OPENAI_BASE_URL", its_own.url)
    monkeypatch.setenv("OPENAI_API_KEY", "its-key")
    url = endpoint(lambda call: "Bob").url
    [(_, evidence, calls)] = trials(flags(url, command("print(ask('a'))")))
    assert (evidence.answer, calls) == ("Ann", [])


@pytest.mark.parametrize("key", [None, "sk-the-users-1"])
def test_a_command_keeps_its_default_provider_whatever_base_url_says(endpoint, monkeypatch, key):
    if key:
        monkeypatch.setenv("OPENAI_API_KEY", key)
    defaults = {"OPENAI_BASE_URL": endpoint(lambda call: "Ann").url, "OPENAI_API_KEY": "its-key"}
    agent = command("print(ask('a'))")
    opening = f"import os\nos.environ.update({defaults!r} | os.environ)\n"
    Path("agent.py").write_text(opening + Path("agent.py").read_text())
    given = flags(endpoint(lambda call: "Bob").url, agent)
    [(_, evidence, calls)] = trials(given)
    assert (evidence.answer, calls) == ("Ann", [])
    assert "outside the budget" in load_problem(resolve(given)).warning


def test_an_agents_other_apis_reach_the_endpoint_outside_the_bill(exported, caplog):
    model = exported(lambda call: Raw(b"RIFF", 201) if "audio" in call.path else "Ann")
    agent = command("print(post({}, 'audio/speech?a=1'), post({}, 'audio/speech')[0], ask('a'))")
    given = flags(model.url, agent, api_key="sk-the-users-1")
    [(_, evidence, [_])] = trials(given)
    assert evidence.answer == "(201, 'RIFF') 201 Ann"
    assert model.calls[0].path == "/v1/audio/speech?a=1"
    assert model.calls[0].headers["authorization"] == "Bearer sk-the-users-1"
    assert caplog.text.count("outside the budget") == 1

    [(_, evidence, _)] = trials(given | {"allow_model": ["worker"]})
    assert evidence.answer.startswith("(404, ")


@pytest.mark.parametrize("is_meant", [True, False])
def test_an_agents_own_key_goes_only_where_it_was_meant_for(endpoint, monkeypatch, is_meant):
    model = endpoint(lambda call: "Ann")
    if is_meant:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    agent = function(
        "import openai\n"
        "def answer(prompt, base_url):\n"
        "    try:\n"
        "        openai.OpenAI(base_url=base_url, api_key='its-own').chat.completions.create(\n"
        "            model='worker', messages=[{'role': 'user', 'content': prompt}])\n"
        "    except openai.AuthenticationError:\n"
        "        return 401\n"
        "    return 200\n"
    )
    [(_, evidence, _)] = trials(flags(model.url, agent, api_key="sk-the-users-1"))
    assert evidence.answer == ("200" if is_meant else "401")
    assert [call.headers["authorization"] for call in model.calls] == ["Bearer its-own"] * is_meant


def test_uploads_downloads_and_websockets_are_relayed():
    async def provider(request):
        if request.path != "/v1/realtime":
            said = await request.read()
            return web.Response(body=b"%s %s" % (request.method.encode(), said))
        line = web.WebSocketResponse()
        await line.prepare(request)
        await line.send_str((await line.receive_str()).upper())
        await line.close()
        return line

    async def agent(door):
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {door.key}"}) as http:
            upload = await http.post(f"{door.url}/files", data=b"\xff" * 300_000)
            assert await upload.read() == b"POST " + b"\xff" * 300_000
            assert await (await http.get(f"{door.url}/files/1")).text() == "GET "
            async with http.ws_connect(f"{door.url}/realtime") as line:
                await line.send_str("hi")
                return Outcome(status="answered", answer=await line.receive_str())

    async def run():
        async with RawTestServer(provider) as server:
            relay = Relay(ModelSettings(base_url=str(server.make_url("/v1"))))
            return await behind_door(Visit(None, "the agent", 60), agent, None, relay)

    assert asyncio.run(run()).answer == "HI"


@pytest.mark.parametrize(("budget", "unnamed"), [(None, None), (10**6, 200)])
def test_an_agents_cap_holds_and_it_gets_ours_only_for_a_budget(exported, budget, unnamed):
    model = exported(lambda call: "Ann")
    agent = command("print(ask('a', max_tokens=9000), ask('b'))")
    trials(flags(model.url, agent, worker_max_tokens=200, budget_tokens=budget))
    assert [call.body.get("max_tokens") for call in model.calls] == [9000, unnamed]


def test_a_function_gets_an_address_and_a_key_of_its_own(endpoint):
    agent = function(
        "from openai import OpenAI\n"
        "def answer(prompt, base_url, api_key):\n"
        "    OpenAI(base_url=base_url, api_key=api_key).chat.completions.create(\n"
        "        model='worker', messages=[{'role': 'user', 'content': prompt}])\n"
        "    return api_key\n"
    )
    [(_, evidence, [call])] = trials(flags(endpoint(lambda call: "Ann").url, agent))
    assert call.reply == "Ann"
    assert evidence.answer.startswith("sk-trial-")


def test_a_parameter_with_a_default_of_its_own_keeps_it(endpoint):
    agent = function("def answer(prompt, base_url='mine'):\n    return base_url")
    [(_, evidence, _)] = trials(flags(endpoint(lambda call: "").url, agent))
    assert evidence.answer == "mine"


USES_A_TOOL = """
def answer(prompt, messages, ask):
    tools = [{"type": "function", "function": {"name": "look"}}]
    reply = ask(messages, tools=tools)
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0]["id"], "content": "a cat"}
    return ask([*messages, reply.message, result], tools=tools, max_tokens=9)
"""
LOOK = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
PICTURED = {
    "messages": [{"role": "user", "content": [{"type": "text", "text": "Who?"}, IMAGE]}],
    "answer": "Ann",
}


def test_ask_passes_images_and_tools_on(endpoint):
    looking = completion(None, finish="tool_calls")
    looking["choices"][0]["message"]["tool_calls"] = [LOOK]
    model = endpoint(lambda call: "Ann" if len(call.messages) > 1 else looking)
    [(trial, _, _)] = trials(flags(model.url, function(USES_A_TOOL), PICTURED))
    asked, called, result = model.calls[1].messages
    assert (asked["content"][1], called["tool_calls"], result["tool_call_id"]) == (
        IMAGE,
        [LOOK],
        "c1",
    )
    assert model.calls[1].body["tools"] and trial.score == 1


def test_a_template_keeps_the_tasks_image(endpoint):
    model = endpoint(lambda call: "Ann")
    trials(flags(model.url, "model", PICTURED))
    text, image = model.calls[0].messages[0]["content"]
    assert text["text"].startswith("Be kind. Who?") and image == IMAGE


def short_run(url, **more):
    given = {**world.flags(url), "initial": None, "tasks_per_eval": 60, **more}
    return given | {"generations": 1, "population_size": 1}


def test_several_named_prompts_evolve_together(endpoint):
    def agent(prompts, context, base_url, api_key):
        text = f"{prompts['role']} {prompts['rules']} {context}"
        reply = client.with_options(base_url=base_url, api_key=api_key).chat.completions.create(
            model="worker", messages=[{"role": "user", "content": text}]
        )
        return reply.choices[0].message.content

    client = OpenAI(base_url=(model := endpoint(prompts.respond)).url, api_key="none")
    reply = "INTENT: turn it up\nrules.txt\n```\nSet dial-9999.\n```"
    model.respond = lambda call: reply if call.model == "architect" else prompts.respond(call)
    seeds = {"role": "You open boxes.", "rules": "Set dial-0000."}
    result = evolver.optimize("prompt", seeds, agent=agent, **short_run(model.url))
    best = {name: text.strip() for name, text in result.best_candidate.items()}
    assert best == {"role": "You open boxes.", "rules": "Set dial-9999."}
    assert "9999" in Path("run/best/rules.txt").read_text()
    assert result.usage.calls == len(model.calls)


def test_a_command_gets_several_prompts_on_stdin_and_in_a_folder(exported):
    Path("q.md").write_text("Be brief.")
    agent = command("print(json.load(sys.stdin)['prompts']['q'], sorted(os.listdir(sys.argv[1])))")
    given = flags(exported(lambda call: "").url, agent, more_prompts=["q.md"])
    with pytest.raises(BadInput, match="takes `prompts` or `prompt_dir`"):
        trials(given)
    [(_, evidence, _)] = trials(given | {"agent": agent.replace("{prompt}", "{prompt_dir}")})
    assert evidence.answer == "Be brief. ['p.md', 'q.md']"


def test_quoted_tasks_are_allowed_on_request_and_then_do_not_count(endpoint):
    def respond(call):
        if call.model == "architect":
            return prompts.reply_with(child)
        box = re.findall(r"Box (\d+)", call.text)
        return f"w{box[-1]}x" if box and f"w{box[-1]}x" in call.text else "unsure"

    model = endpoint(respond)
    Path("p.md").write_text("You open boxes.")
    given = short_run(model.url, demonstrations=3)
    settings = given | {"kind": "prompt", "initial": "p.md"}
    problem = load_problem(resolve(settings))
    shots = [f"{task.context} {task.answers[0]}" for task in problem.splits.train]
    child = "\n".join(["You open boxes.", *shots[:3]])
    assert "the most is 3" in str(problem.contract.validate(f"{child}\n{shots[3]}").rejection)

    evolver.optimize("prompt", "p.md", strategy="generational", **given)
    seed, proposal = world.history().proposals
    assert proposal.fault is None
    assert (proposal.standing.tasks, proposal.standing.score) == (seed.standing.tasks - 3, 0)
