"""No test here connects to a host that it names: only the price list is asked."""

import pytest

from evolver.errors import BadInput, BudgetExhausted
from evolver.models.prices import Prices
from evolver.runs.forecast import forecast_run
from evolver.settings.merge import resolve
from tests.support import world
from tests.support.endpoint import Raw, completion
from tests.support.gateway import ask, gateway, request

pytestmark = pytest.mark.anyio

GROQ, OPENROUTER = "https://api.groq.com/openai/v1", "https://openrouter.ai/api/v1"


async def test_a_dollar_cap_needs_a_price_for_every_model(endpoint):
    server = endpoint(lambda call: "ok")
    gateway(server, usd=1, worker_model="local").require_prices(["worker", "architect"])
    gateway(server, architect_model="unheard-of").require_prices(["architect"])
    with pytest.raises(BadInput, match="--price unheard-of="):
        gateway(server, usd=1, architect_model="m,unheard-of").require_prices(["architect"])
    with pytest.raises(BadInput, match="--price unheard-of="):
        await ask(server, usd=1, worker_model="unheard-of")
    assert not server.calls


async def test_listed_prices_count_cached_tokens_and_yield_to_the_users(endpoint):
    def respond(call):
        body = completion("ok", prompt_tokens=10_000, completion_tokens=100)
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": int(call.text)}
        return body

    server = endpoint(respond)
    fresh, cached = [await ask(server, n, worker_model="gpt-5") for n in ("0", "9000")]
    assert fresh.usage.usd > cached.usage.usd > 0
    given = await ask(server, "0", worker_model="gpt-5", price=("gpt-5=3/7",))
    assert given.usage.usd == 0.0307


@pytest.mark.parametrize("model", ["gpt-6.3-astra", "anthropic/claude-opus-4-8", "deepseek-v4-pro"])
def test_a_reservation_covers_a_prompt_written_to_the_cache(model):
    prices = Prices(())
    assert prices.most_usd(model, 1000, 10) >= prices.usd(model, 1000, 10, 0, 600) > 0


@pytest.mark.parametrize("entry", ["m", "m=1", "=1/2", "m=a/b", "m=-1/2", "m=nan/1", "m=1/2/3"])
def test_a_malformed_price_is_named(entry):
    with pytest.raises(BadInput, match="MODEL=INPUT/OUTPUT"):
        Prices([entry])


@pytest.mark.parametrize(
    ("model", "url", "host"),
    [("openai/gpt-oss-120b", GROQ, "groq"), ("deepseek/deepseek-r1", OPENROUTER, "openrouter")],
)
def test_a_model_has_the_price_of_the_host_that_bills_it(model, url, host):
    from genai_prices import Usage, calc_price

    listed = float(calc_price(Usage(output_tokens=4096), model, provider_id=host).total_price)
    headroom = gateway(None, worker_model=model, base_url=url).headroom("worker")
    assert headroom.usd == pytest.approx(listed)
    assert headroom.usd != Prices(()).usd(model, 0, 4096)

    trial = forecast_run(resolve(world.flags(url, worker_model=model))).trial
    used = Usage(input_tokens=trial.prompt_tokens, output_tokens=trial.completion_tokens)
    assert trial.usd == pytest.approx(float(calc_price(used, model, provider_id=host).total_price))


def test_a_known_host_is_not_given_the_makers_price_for_a_model_that_it_does_not_list():
    with pytest.raises(BadInput, match=f"the price of gpt-5 at {GROQ}"):
        gateway(None, usd=1, worker_model="gpt-5", base_url=GROQ).require_prices(["worker"])


async def test_a_price_that_is_assumed_is_kept_and_said_to_be(endpoint):
    server, notes = endpoint(lambda call: "ok"), []
    assert (await ask(server, worker_model="gpt-5", notes=notes)).usage.usd > 0
    await ask(server, worker_model="gpt-5", price=("gpt-5=0/0",), notes=notes)
    [note] = notes
    assert server.url in note and "OpenAI's price for gpt-5 is assumed" in note


@pytest.mark.parametrize(
    ("usage", "header", "usd"),
    [
        ({"cost": 0.5}, "", 0.5),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, "", 2.5),
        ({}, "0.25", 0.25),
        ({"cost": 0}, "0.0", 0.00002),
        ({"cost": -1}, "nan", 0.00002),
    ],
)
async def test_a_cost_that_the_provider_reports_wins(endpoint, usage, header, usd):
    body = completion("ok")
    body["usage"] |= usage
    server = endpoint(lambda call: Raw(body, headers={"x-litellm-response-cost": header}))
    assert (await ask(server)).usage.usd == usd


async def test_a_host_that_reports_more_than_our_price_is_reserved_for_at_its_own(endpoint):
    def respond(call):
        body = completion("ok", completion_tokens=call.body["max_tokens"])
        body["usage"]["cost"] = 5 * (10 + 2 * call.body["max_tokens"]) / 1e6
        return body

    async with gateway(endpoint(respond), usd=0.02) as models:
        await models.check("worker")
        with pytest.raises(BudgetExhausted):
            await models.complete(request())
