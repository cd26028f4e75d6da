"""The documented ways of OpenAI and of compatible servers, each played by the fake endpoint."""

import asyncio
import itertools
import time
from email.utils import formatdate

import pytest

from evolver.errors import RunInterrupted
from tests.support.endpoint import Raw, completion
from tests.support.gateway import ask, error, gateway, in_turn, request

pytestmark = pytest.mark.anyio

AT_ONCE = {"retry-after-ms": "1"}


def chat(finish="stop", usage=None, **message):
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def response(*parts, status="completed", reason=None, **rest):
    output = [{"type": "reasoning", "summary": []}, {"type": "message", "content": list(parts)}]
    usage = {"input_tokens": 7, "output_tokens": 9, "input_tokens_details": None}
    details = reason and {"reason": reason}
    return {
        "status": status,
        "incomplete_details": details,
        "output": output,
        "usage": usage,
    } | rest


def words(text):
    return {"type": "output_text", "text": text}


@pytest.mark.parametrize(
    "refusal",
    [
        error(
            400,
            "Unsupported value: 'temperature' does not support 0.5 with this model. "
            "Only the default (1) value is supported.",
            code="unsupported_value",
            param="temperature",
        ),
        error(400, "Unsupported parameter: 'temperature' is not supported with this model."),
        error(400, "`temperature` is deprecated for this model.", code=None, param=None),
    ],
)
async def test_a_refused_temperature_is_dropped_remembered_and_told_once(endpoint, refusal):
    server = endpoint(lambda call: refusal if "temperature" in call.body else "ok")
    notes = []
    async with gateway(server, notes=notes) as models:
        asked = (models.complete(request(str(n), temperature=0.5)) for n in range(4))
        assert [reply.text for reply in await asyncio.gather(*asked)] == ["ok"] * 4
        before = len(server.calls)
        await models.complete(request("later"))
        assert len(server.calls) == before + 1
        assert models.ledger.spent.tokens == 5 * 15
    assert notes == ["m refuses a temperature, so it is sent none."]


async def test_a_temperature_out_of_range_is_lowered_and_not_dropped(endpoint):
    refusal = error(400, "temperature: range: 0..1")
    server = endpoint(lambda call: refusal if call.body["temperature"] > 1 else "ok")
    async with gateway(server) as models:
        for temperature in (7, 0.3, -1):
            await models.complete(request(temperature=temperature))
    assert [call.body["temperature"] for call in server.calls] == [2, 1, 0.3, 0]


async def test_only_fields_that_every_server_knows_are_sent(endpoint):
    server = endpoint(lambda call: "ok")
    await ask(server)
    assert set(server.calls[0].body) == {"model", "messages", "max_tokens", "temperature"}


async def test_the_newer_name_of_the_cap_is_used_once_the_older_is_refused(endpoint):
    refusal = error(
        400,
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead.",
        code="unsupported_parameter",
        param="max_tokens",
    )
    server = endpoint(lambda call: refusal if "max_tokens" in call.body else "ok")
    await ask(server, worker_max_tokens=900)
    assert [call.body.get("max_completion_tokens") for call in server.calls] == [None, 900]


@pytest.mark.parametrize(
    ("message", "caps"),
    [
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 1500]", [1500]),
        ("max_tokens: 4096 > 1500, which is the maximum allowed for model-2-3000", [1500]),
        ("max_tokens is too large", [2048, 1024]),
    ],
)
async def test_a_refused_cap_steps_down_for_good(endpoint, message, caps):
    server = endpoint(lambda call: error(400, message) if call.body["max_tokens"] > 1500 else "ok")
    async with gateway(server) as models:
        await models.complete(request("one"))
        await models.complete(request("two"))
    assert [call.body["max_tokens"] for call in server.calls] == [4096, *caps, caps[-1]]


async def test_a_cap_that_is_always_refused_ends_in_its_cause(endpoint):
    with pytest.raises(RunInterrupted, match="max_tokens is wrong"):
        await ask(endpoint(lambda call: error(400, "max_tokens is wrong")))


def vllm(prompt, cap):
    return error(
        400,
        f"This model's maximum context length is 5000 tokens. However, you requested {cap} output "
        f"tokens and your prompt contains at least {5001 - cap} input tokens",
    )


def openrouter(prompt, cap):
    return error(
        400,
        "This endpoint's maximum context length is 5000 tokens. However, you requested about "
        f"{prompt + cap} tokens ({prompt} of text input, {cap} in the output).",
    )


def together(prompt, cap):
    return error(
        422,
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 5000. "
        f"Given: {prompt} `inputs` tokens and {cap} `max_new_tokens`",
    )


def per_minute(prompt, cap):
    return error(
        429,
        f"Request too large for m on tokens per min (TPM): Limit 5000, Requested {prompt + cap}.",
        code="rate_limit_exceeded",
    )


@pytest.mark.parametrize("refuse", [vllm, openrouter, together, per_minute])
async def test_the_cap_makes_room_for_one_long_prompt(endpoint, refuse):
    def respond(call):
        prompt, cap = int(call.text), call.body["max_tokens"]
        return refuse(prompt, cap) if prompt + cap > 5000 else "ok"

    server = endpoint(respond)
    async with gateway(server) as models:
        assert (await models.complete(request("4000"))).text == "ok"
        assert (await models.complete(request("6000"))).finish == "overflow"
        await models.complete(request("10"))
    assert server.calls[-1].body["max_tokens"] == 4096
    assert len(server.calls) < 12


@pytest.mark.parametrize(
    ("fault", "finish"),
    [
        (error(400, "Input tokens exceed the configured limit of 272000 tokens"), "overflow"),
        (error(400, "Too long", code="context_length_exceeded"), "overflow"),
        (error(400, "Your input exceeds the context window of this model"), "overflow"),
        (error(400, "request (9 tokens) exceeds the available context size"), "overflow"),
        (error(400, "too big", type="exceed_context_size_error", n_ctx=8), "overflow"),
        (error(400, "the prompt is longer than the context length"), "overflow"),
        (error(400, "maximum context length is 8 tokens", code="invalid_request"), "overflow"),
        (
            Raw([{"error": {"message": "input token count (9) exceeds the maximum"}}], 400),
            "overflow",
        ),
        (error(400, "prompt is too long: 9 tokens > 8 maximum"), "overflow"),
        (error(413, "Too much", type="request_too_large"), "overflow"),
        (error(200, "This endpoint's maximum context length is 8 tokens", code=400), "overflow"),
        (error(400, "The prompt was blocked", code="content_filter"), "refused"),
        (error(403, "Your input was flagged by moderation", code=403), "refused"),
    ],
)
async def test_what_the_request_itself_caused_is_a_free_journalled_reply(endpoint, fault, finish):
    server = endpoint(lambda call: fault)
    async with gateway(server) as models:
        reply = await models.complete(request())
        assert await models.complete(request()) == reply
        assert (reply.finish, models.ledger.spent.tokens, len(server.calls)) == (finish, 0, 1)
    assert reply.text in str(fault.body)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(401, "Incorrect API key provided"), "API key was refused"),
        (Raw([{"error": {"code": 400, "message": "API key not valid."}}], 400), "key was refused"),
        (error(404, "It is gone", code="model_not_found"), "no such model"),
        (error(429, "You exceeded it", type="insufficient_quota", code=None), "quota"),
        (error(429, "No", code="credit_balance_exhausted"), "quota"),
        (error(429, "No", code="organization_usage_limit_exceeded"), "quota"),
        (error(429, "No", code="api_key_spend_limit_exceeded"), "quota"),
        (error(429, "No", code="billing_not_active"), "quota"),
        (error(400, "Your credit balance is too low"), "quota"),
        (error(402, "Pay up"), "quota"),
        (error(200, "Pay up", code=402), "quota"),
        (error(500, "Hopeless", {"x-should-retry": "false"}), "Hopeless"),
        (error(429, "Tomorrow", {"Retry-After": "86400"}), "a wait of 86400 s"),
        (error(429, "Later", {"Retry-After": formatdate(time.time() + 9e4)}), "asks for a wait"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), "check the base URL"),
    ],
)
async def test_what_waiting_cannot_mend_stops_at_once_and_resumes(endpoint, fault, cause):
    server = endpoint(in_turn(fault, "ok"))
    async with gateway(server) as models:
        with pytest.raises(RunInterrupted, match=cause) as raised:
            await models.complete(request())
        assert (len(server.calls), models.ledger.spent.tokens) == (1, 0)
        assert (await models.complete(request())).text == "ok"
    assert "worker model m" in str(raised.value)


@pytest.mark.parametrize(
    ("fault", "maybe_billed"),
    [
        (error(408, "Slow"), False),
        (error(409, "Conflict"), False),
        (error(429, "Rate limit reached", code="rate_limit_exceeded"), False),
        (error(429, "Easy", {"Retry-After": "soon"}, code="slow_down"), False),
        (error(500, "Oops"), False),
        (Raw(b"<html>Bad gateway</html>", 502), False),
        (error(503, "Busy", code="server_is_overloaded"), False),
        (error(402, "Credit is in flight", AT_ONCE), False),
        (error(400, "Odd", {"x-should-retry": "true"}), False),
        (error(504, "Upstream timed out"), True),
        (error(200, "Upstream failed", code=502), True),
        (Raw({"choices": [{"error": {"code": 502}, "message": {"content": "half"}}]}), True),
        (Raw(b"<html>Sign in</html>"), True),
        (Raw(b"\n\n  \n"), True),
        (Raw(b"[" * 100_000), True),
        (Raw({"choices": []}), True),
        (Raw({"choices": None}), True),
        (Raw(chat(content="")), True),
        (Raw(chat(None, content=None)), True),
        (Raw(chat(content="", usage={"prompt_tokens": 0, "total_tokens": 0})), False),
        (error(429, "No deployments available. context_window_fallbacks=None"), False),
        (error(503, "The content_filter service is down; maximum context length is 8"), False),
        (Raw(chat("insufficient_system_resource", content="half")), True),
        (Raw(chat("aborted", content="half")), True),
        (Raw(iter([b'{"choi']), headers={"Content-Length": "99"}), True),
    ],
)
async def test_passing_trouble_is_retried_and_never_a_reply(endpoint, fault, maybe_billed):
    server = endpoint(in_turn(fault, "ok"))
    async with gateway(server) as models:
        reply = await models.complete(request())
        assert (reply.text, reply.usage.tokens, len(server.calls)) == ("ok", 15, 2)
        assert models.ledger.lost.calls == maybe_billed


@pytest.mark.parametrize("headers", [{"Retry-After": "0.15"}, {"retry-after-ms": "150"}])
async def test_a_retry_comes_no_sooner_than_asked(endpoint, headers):
    moments, reply = [], in_turn(error(429, "Wait", headers), "ok")
    await ask(endpoint(lambda call: moments.append(time.monotonic()) or reply(call)))
    assert moments[1] - moments[0] >= 0.14


async def test_an_outage_is_told_once_waited_out_and_then_given_up(endpoint, monkeypatch):
    monkeypatch.setattr("evolver.models.delivery._QUIET_SECONDS", 0)
    notes = []
    server = endpoint(in_turn(*[error(503, "Down")] * 5, "ok"))
    assert (await ask(server, notes=notes)).text == "ok"
    assert len(notes) == 1 and "Down" in notes[0]
    with pytest.raises(RunInterrupted, match=r"--outage-timeout is 0.1 s: HTTP 503: Down"):
        await ask(endpoint(lambda call: error(503, "Down")), outage_timeout=0.1)


async def test_a_dripping_reply_meets_one_deadline_and_stays_charged(endpoint):
    drip = (time.sleep(0.01) or b"\n" for _ in itertools.count())
    async with gateway(endpoint(lambda _: Raw(drip)), request_timeout=0.3, outage_timeout=0) as g:
        with pytest.raises(RunInterrupted, match=r"no whole reply within 0\.3 s"):
            await g.complete(request())
        assert g.ledger.spent == g.ledger.lost
        assert g.ledger.lost.tokens > 4096


@pytest.mark.parametrize("status", [200, 500])
async def test_a_flood_is_cut_off(endpoint, status):
    server = endpoint(lambda call: Raw(itertools.repeat(b" " * 2**20), status))
    with pytest.raises(RunInterrupted, match="passed 32 MB"):
        await ask(server, outage_timeout=0)


@pytest.mark.parametrize(
    ("body", "text", "finish"),
    [
        (Raw(b'\n\n{"choices": [{"message": {"content": "42"}}]}'), "42", "stop"),
        (chat(content="42", reasoning_content="hm"), "42", "stop"),
        (chat(content="42", reasoning="hm"), "42", "stop"),
        (chat(content="<think>hm</think>\n42"), "42", "stop"),
        (chat(content="hm, 41?\n</think>\n\n42"), "42", "stop"),
        (chat(content='x.split("</think>")'), 'x.split("</think>")', "stop"),
        (chat(content="cut <think>.*</think> out"), "cut <think>.*</think> out", "stop"),
        (chat(content=[{"type": "thinking"}, {"type": "text", "text": "42"}]), "42", "stop"),
        (chat(content=None, usage={"prompt_tokens": 9, "completion_tokens": 1}), "", "stop"),
        (chat("length", content="<think>hm, and"), "", "length"),
        (chat("length", content="", reasoning="hm"), "", "length"),
        (chat("length", content="forty"), "forty", "length"),
        (error(400, "Could not finish the message because max_tokens was reached"), "", "length"),
        (chat(content=None, refusal="I will not."), "I will not.", "refused"),
        (chat("content_filter"), "The provider's content filter withheld the reply.", "refused"),
        (
            {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
            "The provider's content filter withheld the reply.",
            "refused",
        ),
        (
            chat("content_filter: RECITATION", role="assistant"),
            "The provider's content filter withheld the reply.",
            "refused",
        ),
    ],
)
async def test_chat_replies(endpoint, body, text, finish):
    reply = await ask(endpoint(lambda call: body))
    assert (reply.text, reply.finish) == (text, finish)


@pytest.mark.parametrize(
    ("body", "text", "finish"),
    [
        (response(words("4"), words("2")), "42", "stop"),
        (response(status="incomplete", reason="max_output_tokens"), "", "length"),
        (response(status="incomplete", reason="reasoning_deadline_exceeded"), "", "length"),
        (response(words("4"), status="incomplete", reason="max_messages"), "4", "length"),
        (response(status="incomplete", reason="content_filter"), "The provider's", "refused"),
        (response({"type": "refusal", "refusal": "No."}), "No.", "refused"),
        (response(words("4"), status="incomplete", reason="steered"), "again", "stop"),
        (response(status="failed", error={"code": "server_error"}), "again", "stop"),
    ],
)
async def test_responses_replies(endpoint, body, text, finish):
    server = endpoint(in_turn(body, response(words("again"))))
    reply = await ask(server, worker_api_mode="responses")
    assert (reply.text[:14], reply.finish, reply.usage[1:3]) == (text, finish, (7, 9))
    call = server.calls[0]
    assert (call.path, call.text) == ("/v1/responses", "hello")
    assert (call.body["store"], call.body["max_output_tokens"]) == (False, 4096)


async def test_a_response_that_fills_its_cap_was_cut_off_whatever_its_status(endpoint):
    server = endpoint(lambda call: response(words("forty")))
    assert (await ask(server, worker_api_mode="responses", worker_max_tokens=9)).finish == "length"


@pytest.mark.parametrize(
    "refusal", [error(404, "This model is only supported in v1/responses"), Raw(b"Not found", 404)]
)
async def test_auto_turns_to_responses_and_chat_does_not(endpoint, refusal):
    server = endpoint(lambda call: refusal if "chat" in call.path else response(words("ok")))
    assert (await ask(server)).text == "ok"
    with pytest.raises(RunInterrupted, match="HTTP 404"):
        await ask(server, worker_api_mode="chat")


async def test_thinking_that_only_the_total_shows_is_counted(endpoint):
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 105}
    reply = await ask(endpoint(lambda call: chat(content="ok", usage=usage)))
    assert reply.usage[1:3] == (9, 96)


@pytest.mark.parametrize(
    "usage", [None, {}, {"prompt_tokens": -5, "total_tokens": "many"}, {"prompt_tokens": 310}]
)
async def test_a_call_with_no_usage_is_charged_the_most_that_it_can_have_cost(endpoint, usage):
    notes = []
    server = endpoint(lambda call: chat(content="答案", usage=usage))
    reply = await ask(server, "问" * 100, notes=notes)
    assert reply.usage.prompt_tokens > 300 and reply.usage.completion_tokens == 4096
    assert "no usage" in notes[0]


async def test_half_a_count_is_never_charged_below_what_it_says(endpoint):
    server = endpoint(lambda _: completion("Yes", prompt_tokens=900, completion_tokens=0))
    assert (await ask(server, "Short?")).usage[1:3] == (900, 4096)


@pytest.mark.parametrize(("counted", "warned"), [(4096, True), (20_000, False)])
async def test_a_prompt_cut_in_silence_is_noticed(endpoint, counted, warned):
    notes = []
    await ask(
        endpoint(lambda _: completion("", prompt_tokens=counted)), "a b " * 20_000, notes=notes
    )
    assert any("context length" in note for note in notes) == warned
