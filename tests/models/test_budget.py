import asyncio
import random

import pytest

from archive.calls import CallLog
from archive.database import Database
from archive.usage import Usage
from evolver.errors import BudgetExhausted, RunInterrupted
from tests.support.endpoint import completion
from tests.support.gateway import Held, ask, error, gateway, request, until

pytestmark = pytest.mark.anyio


async def spend_all(models, texts):
    asked = (models.complete(request(text)) for text in texts)
    results = await asyncio.gather(*asked, return_exceptions=True)
    assert {type(result).__name__ for result in results} == {"Reply", "BudgetExhausted"}


@pytest.mark.parametrize("seed", range(6))
async def test_the_bill_stays_under_the_cap_and_comes_near_it(endpoint, seed):
    """The server takes a token for each byte of Chinese, and bills some replies that it loses."""
    rng, bills, lost = random.Random(seed), [], set()

    def respond(call):
        prompt, written = len(call.text.encode()), rng.randint(80, call.body["max_tokens"])
        bills.append((prompt, written))
        body = completion("y" * written, prompt_tokens=prompt, completion_tokens=written)
        if call.text not in lost and rng.random() < 0.25:
            lost.add(call.text)
            return error(504, "Timed out")
        return rng.choice([body, completion("y") | {"usage": None}])  # the rest was reasoning

    cap = rng.randint(5_000, 12_000)
    budget = {"usd": cap / 1e6} if seed % 2 else {"tokens": cap}
    async with gateway(endpoint(respond), worker_max_tokens=100, **budget) as models:
        await spend_all(models, (f"{n}{'问' * 60}" for n in range(80)))
    billed = sum(prompt + written * (1 + seed % 2) for prompt, written in bills)
    assert 0.8 * cap <= billed <= cap


async def test_a_server_that_bills_beyond_the_estimate_is_held_to_its_largest_bill(endpoint):
    server = endpoint(lambda call: completion("ok", completion_tokens=990))
    calls = CallLog(Database(None))
    for cap in (5_500, 8_200):
        async with gateway(server, calls=calls, tokens=cap, worker_max_tokens=10) as models:
            await spend_all(models, map(str, range(20)))
        assert models.ledger.spent.tokens == 1000 * len(server.calls) == cap // 1000 * 1000


async def test_an_outage_that_may_be_billed_stops_the_run_before_it_eats_the_budget(endpoint):
    server = endpoint(lambda call: error(504, "Timed out"))
    with pytest.raises(RunInterrupted, match="keeps losing calls"):
        await ask(server, tokens=200_000)
    assert len(server.calls) == 5


async def test_a_hidden_prompt_that_the_check_shows_is_reserved_too(endpoint):
    server = endpoint(lambda call: completion("", prompt_tokens=1000 + len(call.text)))
    async with gateway(server, tokens=3500, worker_max_tokens=50) as models:
        await models.check("worker")
        with pytest.raises(BudgetExhausted):
            await models.complete(request("x" * 2000))


async def test_a_call_that_does_not_fit_waits_for_others_to_settle(endpoint):
    held = Held()
    server = endpoint(lambda call: held(call) if call.text.isdigit() else "OK")
    async with gateway(server, tokens=9000) as models:
        await models.check("worker")
        asked = asyncio.gather(*(models.complete(request(str(n))) for n in range(10)))
        await until(lambda: len(server.calls) >= 3)
        await asyncio.sleep(0.05)
        assert len(server.calls) == 3
        held.release()
        assert len(await asked) == 10


async def test_what_is_held_back_is_out_of_reach_until_it_is_given_back(endpoint):
    async with gateway(endpoint(lambda call: "ok"), tokens=5000) as models:
        paid = await models.complete(request("paid"))
        models.ledger.hold_back(Usage(prompt_tokens=1000))
        with pytest.raises(BudgetExhausted, match=r"5,000 tokens .*1,000 tokens held"):
            await models.complete(request())
        assert await models.complete(request("paid")) == paid
        models.ledger.hold_back(Usage())
        assert (await models.complete(request())).text == "ok"


def test_headroom_is_the_output_caps_worth_of_the_dearest_model():
    price = ("a=1/2", "b=1/10")
    models = gateway(None, architect_model="a,b", architect_max_tokens=1000, price=price)
    assert models.headroom("architect") == Usage(0, 0, 1000, 0.01)
    assert models.headroom("architect", 500) == Usage(0, 500, 1000, 0.0105)
    assert gateway(None, worker_model="local").headroom("architect") == Usage()


async def test_an_absurd_bill_is_named_when_it_comes_and_when_it_blocks_a_resumed_run(endpoint):
    server = endpoint(lambda call: completion("ok", completion_tokens=60_000))
    calls, notes = CallLog(Database(None)), []
    await ask(server, calls=calls, tokens=100_000, notes=notes)
    assert "m billed 60,010 tokens" in notes[0]
    with pytest.raises(BudgetExhausted, match=r"m billed 60,010 tokens .* for one worker call"):
        await ask(server, "next", calls=calls, tokens=100_000)
