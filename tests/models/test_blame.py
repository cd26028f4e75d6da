"""Whose fault an unclear error is: a harmless request tells, whatever the wording."""

import math

import pytest

from evolver.errors import RunInterrupted
from tests.support.endpoint import Raw, completion
from tests.support.gateway import error, gateway, in_turn, request

pytestmark = pytest.mark.anyio

EMPTY = {"choices": [{"message": {"content": ""}, "finish_reason": "stop"}]}
UPSTREAM = error(400, "upstream error: POST /v1/messages: connection reset by peer")


@pytest.mark.parametrize(
    ("fault", "finish"),
    [
        (error(400, "Input may contain inappropriate content.", code="DataInspectionFailed"), "r"),
        (error(400, "Conversation roles must alternate"), "r"),
        (error(418, "A wording that nobody has seen"), "r"),
        (error(403, "Blocked by the firewall"), "r"),
        ({"choices": [{"finish_reason": "SAFETY"}], "usage": {"prompt_tokens": 3}}, "r"),
        (error(400, "Range of input length should be [1, 30720]"), "o"),
        (error(400, "This model's maximum prompt length is 131072 but the request has more"), "o"),
        (error(400, "Input is too long for requested model."), "o"),
        (error(400, "Your request exceeded model token limit: 8192"), "o"),
        (error(400, "The prompt is longer than the maximum model length of 4096."), "o"),
        (error(500, "The prompt is longer than the maximum model length of 4096."), "o"),
    ],
)
async def test_an_error_that_only_one_prompt_meets_is_its_journalled_result(
    endpoint, fault, finish
):
    server = endpoint(lambda call: fault if call.text == "odd" else "ok")
    async with gateway(server) as models:
        reply = await models.complete(request("odd"))
        assert await models.complete(request("odd")) == reply
    assert reply.finish == {"r": "refused", "o": "overflow"}[finish]
    assert [call.text == "odd" for call in server.calls] == [True, False, True, False, True]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(403, "Your account has been flagged"), "HTTP 403: Your account has been flagged"),
        (error(403, "No access in your region"), "No access in your region"),
        (error(400, "The model m has been retired"), "no such model"),
        (UPSTREAM, "outage-timeout is 0.05 s: HTTP 400: upstream error"),
        (Raw({"error": "a plain string"}, 422), "a plain string"),
        (error(429, "Cooling down. context_window_fallbacks=None"), "outage-timeout"),
        (EMPTY, "the reply is empty"),
    ],
)
async def test_an_error_that_every_prompt_meets_is_never_a_result(endpoint, fault, cause):
    server = endpoint(in_turn("OK", fault))
    async with gateway(server, outage_timeout=0.05) as models:
        await models.check("worker")
        with pytest.raises(RunInterrupted, match=cause):
            await models.complete(request())
        server.respond = lambda call: "ok"
        assert (await models.complete(request())).text == "ok"


@pytest.mark.parametrize("pattern", ["x", "xxxxx", "x.x", "x.xxx", "x.xxx.x"])
async def test_an_error_that_comes_and_goes_is_waited_out(endpoint, pattern):
    server = endpoint(in_turn("OK", *(UPSTREAM if c == "x" else "ok" for c in pattern), "ok"))
    async with gateway(server) as models:
        await models.check("worker")
        assert (await models.complete(request())).text == "ok"


@pytest.mark.parametrize("fault", [EMPTY, error(500, "Internal error")])
async def test_a_servers_own_fault_is_blamed_on_one_prompt_only_once_it_has_lasted(
    endpoint, monkeypatch, fault
):
    server = endpoint(lambda call: fault if call.text == "odd" else "ok")
    async with gateway(server, outage_timeout=0.1) as models:
        with pytest.raises(RunInterrupted):
            await models.complete(request("odd"))
    for module in ("faults", "replies"):
        monkeypatch.setattr(f"evolver.models.{module}.LASTING", 0.02)
    async with gateway(server) as models:
        reply = await models.complete(request("odd"))
    assert reply.finish == ("stop" if fault is EMPTY else "refused")


async def test_a_server_that_never_counts_tokens_may_answer_with_nothing(endpoint):
    uncounted = completion("OK") | {"usage": None}
    async with gateway(endpoint(lambda call: EMPTY if call.text == "odd" else uncounted)) as models:
        await models.check("worker")
        assert (await models.complete(request("odd"))).text == ""


async def test_one_long_prompt_does_not_lower_the_cap_of_shorter_ones(endpoint):
    def respond(call):
        fits = len(call.text) + call.body["max_tokens"] <= 5000
        return "ok" if fits else error(400, "max_tokens does not fit")

    server = endpoint(respond)
    async with gateway(server) as models:
        for text in ("x" * 4700, "short"):
            assert (await models.complete(request(text))).text == "ok"
    assert [call.body["max_tokens"] for call in server.calls][-2:] == [256, 4096]


async def test_an_outage_that_has_been_waited_out_fails_the_next_call_at_once(endpoint):
    server = endpoint(lambda call: error(503, "Down"))
    async with gateway(server, outage_timeout=0.1) as models:
        for text in ("first", "second"):
            with pytest.raises(RunInterrupted, match="Down"):
                await models.complete(request(text))
    assert [call.text for call in server.calls].count("second") == 1


async def test_one_odd_request_does_not_cost_the_others_their_temperature(endpoint):
    def respond(call):
        if "temperature" in call.text:
            return error(400, f"Blocked: {call.text}")
        both = {"temperature", "top_p"} <= set(call.body)
        return error(400, "`temperature` and `top_p` cannot both be given") if both else "ok"

    server = endpoint(respond)
    async with gateway(server) as models:
        assert (await models.complete(request(fields={"top_p": 0.5}))).text == "ok"
        assert (await models.complete(request("the temperature of the sun"))).finish == "refused"
        assert (await models.complete(request(fields={"top_p": math.nan}))).finish == "refused"
        await models.complete(request("later", temperature=0.5))
    assert server.calls[-1].body["temperature"] == 0.5
