import asyncio
import random
import threading
from pathlib import Path

import pytest

from evolver.engine.progress import Forecast
from evolver.errors import BadInput, BudgetExhausted
from evolver.runs import session
from tests.support import world
from tests.support.endpoint import completion


@pytest.mark.parametrize("seed", range(2))
def test_a_token_budget_is_never_passed_and_mostly_used(endpoint, seed):
    budget = random.Random(seed).randrange(30_000, 45_000)
    server = endpoint(world.respond)
    # The ledger needs a token free for each byte of a prompt, so a tiny budget wants a short one.
    limits = {"generations": None, "budget_tokens": budget, "failure_samples": 5}
    result = world.evolve(server.url, tasks=400, seed=seed, **limits)
    assert 0.8 * budget <= world.billed(server.calls) == result.usage.tokens <= budget
    assert result.stop_reason == "budget_tokens"
    assert result.holdout


def test_a_dollar_budget_counts_every_role_across_a_resume(endpoint):
    server = endpoint(world.respond)
    first = world.evolve(server.url, generations=None, budget_usd=0.02)
    second = world.resume(budget_usd=0.035)
    assert first.stop_reason == second.stop_reason == "budget_usd"
    assert first.usage.usd <= 0.02 < second.usage.usd <= 0.035
    assert second.usage.usd == pytest.approx(world.billed(server.calls) / 1e6)
    assert first.proposals < second.proposals
    assert asyncio.run(session.replay(Path("run"))) == second


def test_when_the_ledger_stops_a_run_its_lineage_is_a_prefix_and_the_test_still_runs(endpoint):
    def dearer_later(call):
        """The architect's bills leap, so the plan's estimate falls short."""
        reply = world.respond(call)
        if call.model == "architect" and "dial-0000" not in call.messages[-1]["content"][:400]:
            text = reply["choices"][0]["message"]["content"]
            return completion(text, prompt_tokens=4000, completion_tokens=500)
        return reply

    server = endpoint(dearer_later)
    shared = {"generations": 4, "lookahead": 6, "parents": "champion"}
    world.evolve(server.url, "unbroken", **shared)
    result = world.evolve(server.url, budget_tokens=30_000, **shared)

    cut = world.lineage()
    assert 1 < len(cut) < 13
    assert cut == world.lineage("unbroken")[: len(cut)]
    assert result.usage.tokens <= 30_000
    assert result.holdout
    assert asyncio.run(session.replay(Path("run"))) == result


def test_a_search_that_overdraws_its_share_ends_alike_at_any_concurrency(endpoint):
    def dear_children(call):
        """Dearer than the plan foresees, though not so much that the ledger must step in."""
        reply = world.respond(call)
        if call.model == "worker":
            tokens = 790 if "dial-0000" in call.text else 1600
            reply["usage"] = {"prompt_tokens": tokens, "completion_tokens": 10}
        return reply

    server = endpoint(dear_children)
    shared = {"tasks": 160, "generations": None, "budget_tokens": 250_000, "lookahead": 6}
    one = world.evolve(server.url, "one", concurrency=1, **shared)
    many = world.evolve(server.url, "many", concurrency=16, **shared)

    assert world.history("one").journal.decision("halt/0")
    assert one.holdout
    assert world.lineage("one") == world.lineage("many")
    assert (one.usage, one.holdout) == (many.usage, many.holdout)
    assert asyncio.run(session.replay(Path("one"))) == one


def test_a_budget_that_buys_no_proposal_is_warned_of_first(endpoint):
    seen = []
    server = endpoint(world.respond)
    result = world.evolve(server.url, generations=None, budget_tokens=5000, observe=seen.append)
    assert isinstance(seen[0], Forecast)
    assert "buys about 0 proposals" in seen[0].warning
    assert (result.proposals, result.stop_reason) == (0, "budget_tokens")


def test_a_budget_too_small_for_the_seed_says_so_and_can_be_raised(endpoint):
    server = endpoint(world.respond)
    with pytest.raises(BudgetExhausted, match="too small to score even the seed"):
        world.evolve(server.url, generations=1, budget_tokens=200)
    assert world.billed(server.calls) <= 200
    assert world.resume(budget_tokens=100_000).proposals == 3


def test_a_cap_that_could_not_hold_or_could_not_end_the_run_is_refused(endpoint):
    server = endpoint(world.respond)
    free = ("worker=0/0", "architect=0/0")
    with pytest.raises(BadInput, match="would never end it"):
        world.evolve(server.url, generations=None, budget_usd=5, price=free)
    world.evolve(server.url, generations=0, tasks=3, price=None)
    with pytest.raises(BadInput, match="earlier calls had no price"):
        world.resume(generations=1, budget_usd=5, price=("worker=1/1", "architect=1/1"))


def test_a_time_budget_ends_a_run_whose_architect_hangs(endpoint):
    release = threading.Event()

    def hangs(call):
        if call.model == "architect" and world.DIAL.search(call.text):
            release.wait(120)
        return world.respond(call)

    result = world.evolve(endpoint(hangs).url, generations=None, budget_seconds=8)
    release.set()
    assert (result.stop_reason, result.proposals) == ("budget_seconds", 0)
    assert asyncio.run(session.replay(Path("run"))) == result
