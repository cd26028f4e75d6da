"""Tools, images and structured output over both APIs, and bodies that pass through whole."""

import asyncio
import json

import pytest

from archive.calls import CallLog
from archive.database import Database
from archive.hashing import digest
from evolver.models.meter import Meter
from tests.support.endpoint import completion
from tests.support.gateway import KEY, Held, ask, error, gateway, in_turn, until

pytestmark = pytest.mark.anyio

HELLO = [{"role": "user", "content": "hello"}]
SEARCH = {"name": "search", "parameters": {"type": "object"}}
TOOLS = [{"type": "function", "function": SEARCH}]
CALL = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": '{"q":1}'}}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "found"}
PICTURE = "data:image/png;base64," + "".join(digest(n) for n in range(5000))
LOOK = [{"type": "text", "text": "what?"}, {"type": "image_url", "image_url": {"url": PICTURE}}]


def chat(**message):
    body = completion(None, finish="tool_calls")
    body["choices"][0]["message"] |= message
    return body


def response(*items):
    return {"output": list(items), "usage": {"input_tokens": 7, "output_tokens": 9}}


def said(text):
    return {"type": "message", "content": [{"type": "output_text", "text": text}]}


@pytest.fixture
def calls():
    return CallLog(Database(None))


async def test_a_plain_request_keeps_the_key_that_it_has_in_old_runs(endpoint):
    async with gateway(endpoint(lambda call: "ok")) as models:
        reply = await Meter(models, "t").ask("worker", HELLO, tools=None, max_tokens=10**6)
    assert reply.key == digest("worker", "m", 4096, HELLO, 0.0, "")
    assert reply.message == {"role": "assistant", "content": "ok"}


async def test_a_turn_with_tools_goes_back_with_its_signatures_and_is_paid_once(endpoint, calls):
    signed = {**CALL, "extra_content": {"google": {"thought_signature": "sig"}}}
    turn = {"tool_calls": [signed], "reasoning_content": "hm"}
    server = endpoint(in_turn(chat(**turn, annotations=[], refusal=None), "done"))

    async def converse(**details):
        async with gateway(server, calls=calls, **details) as models:
            meter = Meter(models, "t")
            first = await meter.ask("worker", HELLO, tools=TOOLS, tool_choice="required")
            return first, await meter.ask("worker", [*HELLO, first.message, RESULT], tools=TOOLS)

    first, second = await converse()
    assert (first.text, first.finish, second.text) == ("", "stop", "done")
    assert server.calls[0].body["tool_choice"] == "required"
    assert server.calls[1].messages[1:] == [{"role": "assistant", "content": None, **turn}, RESULT]
    assert await converse(replay=True) == (first, second)
    assert calls.get(first.key).reply == '[calls search({"q":1})]'
    assert calls.get(second.key).sent == {"messages": server.calls[1].messages, "tools": TOOLS}


async def test_responses_gets_its_own_spellings_and_its_reasoning_back(endpoint):
    thought = {"type": "reasoning", "id": "r1", "encrypted_content": "opaque"}
    called = {"type": "function_call", "call_id": "c1", **CALL["function"]}
    server = endpoint(in_turn(response(thought, called), response(said("{}"))))
    shape = {"name": "n", "schema": {"type": "object"}}
    async with gateway(server, worker_api_mode="responses", worker_reasoning_effort="low") as g:
        meter, opening = Meter(g, "t"), [{"role": "user", "content": LOOK}]
        choice = {"type": "function", "function": {"name": "search"}}
        first = await meter.ask("worker", opening, tools=TOOLS, tool_choice=choice)
        written = {"role": "assistant", "content": None, "tool_calls": [CALL]}
        await meter.ask(
            "worker",
            [*HELLO, first.message, RESULT, written, RESULT],
            response_format={"type": "json_schema", "json_schema": shape},
            max_tokens=200,
        )
    one, two = (call.body for call in server.calls)
    assert first.message["tool_calls"] == [CALL]
    assert one["tools"] == [{"type": "function", "strict": False, **SEARCH}]
    assert one["tool_choice"] == {"type": "function", "name": "search"}
    assert (one["include"], one["reasoning"]) == (
        ["reasoning.encrypted_content"],
        {"effort": "low"},
    )
    assert one["input"][0]["content"] == [
        {"type": "input_text", "text": "what?"},
        {"type": "input_image", "image_url": PICTURE, "detail": "auto"},
    ]
    result = {"type": "function_call_output", "call_id": "c1", "output": "found"}
    assert two["input"][1:] == [thought, called, result, called, result]
    assert two["text"] == {"format": {"type": "json_schema", **shape}}
    assert two["max_output_tokens"] == 200


async def test_a_model_with_no_reasoning_to_return_is_not_asked_for_it(endpoint):
    refusal = error(400, "Encrypted content is not supported with this model.", param="include")
    server = endpoint(lambda call: refusal if "include" in call.body else response(said("ok")))
    async with gateway(server, worker_api_mode="responses") as models:
        assert (await Meter(models, "t").ask("worker", HELLO, tools=TOOLS)).text == "ok"


async def test_a_model_without_tools_refuses_that_request_alone(endpoint):
    refusal = error(404, "No endpoints found that support tool use.")
    server = endpoint(lambda call: refusal if "tools" in call.body else "ok")
    async with gateway(server) as models:
        await models.check("worker")
        meter = Meter(models, "t")
        assert (await meter.ask("worker", HELLO, tools=TOOLS)).finish == "refused"
        assert (await meter.ask("worker", HELLO)).text == "ok"
    assert {call.path for call in server.calls} == {"/v1/chat/completions"}


async def test_an_image_is_stored_once_and_is_not_reserved_by_its_bytes(endpoint):
    calls = CallLog(database := Database(None))
    async with gateway(endpoint(lambda call: "ok"), calls=calls, tokens=25_000) as models:
        for n in range(5):
            messages = [{"role": "user", "content": [*LOOK, {"type": "text", "text": str(n)}]}]
            reply = await Meter(models, "t").ask("worker", messages)
    call = calls.get(reply.key)
    assert call.messages == [{"role": "user", "content": "what?\n[image_url]\n4"}]
    assert call.sent == {"messages": messages}
    assert database.query("SELECT SUM(LENGTH(zipped)) FROM texts")[0][0] < len(PICTURE)


async def test_a_requests_own_cap_fits_where_the_roles_does_not(endpoint):
    server = endpoint(lambda call: "ok")
    async with gateway(server, tokens=1000) as models:
        assert models.headroom("architect", 100, max_tokens=500).tokens == 600
        await Meter(models, "t").ask("architect", HELLO, max_tokens=500)
    assert server.calls[0].body["max_tokens"] == 500


async def test_bills_are_in_the_order_of_asking(endpoint):
    held = Held()
    server = endpoint(lambda call: held(call) if call.text == "slow" else "ok")
    async with gateway(server) as models:
        meter = Meter(models, "t")
        asked = (meter.ask("worker", [{"role": "user", "content": t}]) for t in ("slow", "fast"))
        replies = asyncio.gather(*asked)
        await until(lambda: meter.bills)
        held.release()
        assert [reply.key for reply in await replies] == [key for key, _ in meter.bills]


VECTORS = {"data": [{"embedding": "AAAAQA=="}], "usage": {"prompt_tokens": 3}}


@pytest.mark.parametrize(
    ("api", "body", "cap", "answer"),
    [
        ("chat", {"messages": HELLO, "seed": 1}, {"max_tokens": 4096}, chat(tool_calls=[CALL])),
        ("responses", {"input": "hello"}, {"max_output_tokens": 4096}, response(said("ok"))),
        ("embeddings", {"input": "hello", "encoding_format": "base64"}, {}, VECTORS),
    ],
)
async def test_a_raw_body_passes_both_ways_and_replays(endpoint, calls, api, body, cap, answer):
    answer = {**answer, "unheard_of": [1, "x"]}
    server = endpoint(in_turn(error(503, "Busy"), answer))
    asked = {**body, "model": "dear", "stream": True, "max_completion_tokens": 10**6}
    for replay in (False, True):
        async with gateway(server, calls=calls, replay=replay) as models:
            reply = await Meter(models, "t").forward(api, asked, model="m")
        assert (reply.status, reply.body) == (200, answer) and reply.usage.usd > 0
    assert [call.body for call in server.calls] == [{"model": "m", **body, **cap}] * 2
    assert calls.get(reply.key).messages == HELLO


async def test_sampled_raw_bodies_find_their_replies_in_any_order(endpoint, calls):
    server = endpoint(lambda call: f"{call.text}{len(server.calls)}")

    async def texts(order):
        async with gateway(server, calls=calls) as models:
            meter = Meter(models, "t")
            bodies = ({"messages": [{"role": "user", "content": text}]} for text in order)
            return [(await meter.forward("chat", body)).text for body in bodies]

    assert await texts("aab") == ["a1", "a2", "b3"]
    assert await texts("baa") == ["b3", "a1", "a2"]


async def test_a_raw_body_that_is_wrong_gets_the_providers_error_without_the_key(endpoint, calls):
    refusal = error(422, f"Invalid schema, {KEY}", param="tools")
    server = endpoint(lambda call: refusal if "tools" in call.body else "ok")
    async with gateway(server, calls=calls, api_key=KEY) as models:
        reply = await Meter(models, "t").forward("chat", {"messages": 7, "tools": [KEY]})
    assert (reply.finish, reply.status, reply.body["error"]["param"]) == ("refused", 422, "tools")
    assert KEY not in str([reply, calls.get(reply.key)])


async def test_a_roles_own_fields_are_sent_and_are_part_of_key_and_identity(endpoint, calls):
    server = endpoint(lambda call: "ok")
    extra = {"worker_reasoning_effort": "high", "worker_extra_body": json.dumps({"top_k": 5})}
    plain, more = await ask(server, calls=calls), await ask(server, calls=calls, **extra)
    assert plain.key != more.key
    assert server.calls[1].body == server.calls[0].body | {"reasoning_effort": "high", "top_k": 5}
    models = gateway(server, **extra)
    assert "fields" in models.identity("worker") and "fields" not in models.identity("judge")


async def test_the_check_leaves_room_for_a_thinking_budget(endpoint):
    refusal = error(400, "`max_tokens` must be greater than `thinking.budget_tokens`")
    server = endpoint(lambda call: "OK" if call.body["max_tokens"] > 1024 else refusal)
    async with gateway(server, worker_extra_body='{"thinking": {"budget_tokens": 1024}}') as models:
        await models.check("worker")
    assert len(server.calls) == 1


async def test_embedding_batches_shrink_when_refused_and_do_so_again_on_replay(endpoint, calls):
    def respond(call):
        texts = call.body["input"]
        if len(texts) > 10:
            return error(400, "batch size is invalid, it should not be larger than 10.")
        data = [{"embedding": [1.0, len(text)]} for text in texts]
        return {"data": data, "usage": {"prompt_tokens": 1}}

    server, found = endpoint(respond), []
    for replay in (False, True):
        async with gateway(server, calls=calls, replay=replay) as models:
            found.append(await Meter(models, "t").embed(["x" * n for n in range(32)], "m"))
    assert found[0] == found[1] and len(set(found[0])) == 32
    assert [len(call.body["input"]) for call in server.calls][-4:] == [8] * 4
