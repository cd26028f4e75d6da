import asyncio
import socket
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from archive.calls import CallLog
from archive.database import Database
from evolver.errors import BadInput, Diverged, RunInterrupted
from evolver.models.admission import Lane
from evolver.settings.models import ModelSettings, without_credentials
from tests.support.endpoint import Raw
from tests.support.gateway import KEY, Held, ask, error, gateway, in_turn, request, until

pytestmark = pytest.mark.anyio


def start(models, *args, **details):
    return asyncio.create_task(models.complete(request(*args, **details)))


@pytest.fixture
def calls():
    return CallLog(Database(None))


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"


async def test_equal_requests_are_paid_once_and_salted_ones_each(endpoint):
    server = endpoint(lambda call: "ok")
    async with gateway(server) as models:
        replies = await asyncio.gather(*(start(models) for _ in range(5)))
        replies.append(await start(models, temperature=0))
        assert len(set(replies)) == len(server.calls) == 1
        await asyncio.gather(start(models, salt="a"), start(models, salt="b"))
        assert models.ledger.spent.tokens == 3 * 15


async def test_keys_and_identity_outlast_a_new_address_key_and_quirk(endpoint, calls):
    first = await ask(endpoint(in_turn(error(400, "no temperature"), "ok")), calls=calls)
    moved = endpoint(lambda call: "other")
    assert await ask(moved, calls=calls, api_key=KEY, concurrency=1) == first
    assert (await ask(moved, calls=calls, worker_max_tokens=99)).text == "other"
    assert (await ask(moved, calls=calls, worker_model="n", price=("n=1/1",))).text == "other"
    assert gateway(moved, api_key=KEY).identity("judge") == {"model": "m", "max_tokens": 8192}


async def test_replay_needs_no_endpoint_and_no_sdk(endpoint, tmp_path):
    calls = CallLog(Database(tmp_path, create=True))
    await ask(endpoint(lambda call: "kept"), calls=calls)
    script = f"""
import asyncio, pathlib, sys
from tests.support.gateway import *
asyncio.run(gateway(None, replay=True).check("worker"))
calls = CallLog(Database(pathlib.Path({str(tmp_path)!r})))
print(asyncio.run(ask(None, calls=calls, replay=True)).text, "openai" in sys.modules)
"""
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root) == b"kept False\n"
    with pytest.raises(Diverged, match="worker call"):
        await ask(None, "new", calls=calls, replay=True)


async def test_waiting_calls_go_by_their_best_priority(endpoint):
    server = endpoint(held := Held())
    async with gateway(server, concurrency=1) as models:
        tasks = [start(models, "first", priority=9)]
        await until(lambda: server.calls)
        tasks += [start(models, text, priority=n) for text, n in [("c", 3), ("a", 7), ("b", 2)]]
        await asyncio.sleep(0.01)
        tasks.append(start(models, "a", priority=1))
        await asyncio.sleep(0.01)
        held.release()
        await asyncio.gather(*tasks)
    assert [call.text for call in server.calls] == ["first", "a", "b", "c"]


async def test_no_more_than_the_concurrency_is_sent_and_unjournalled(endpoint, calls):
    server = endpoint(held := Held())
    async with gateway(server, calls=calls, concurrency=3) as models:
        tasks = [start(models, str(n), role=["worker", "judge"][n % 2]) for n in range(30)]
        await until(lambda: len(server.calls) == 3)
        held.release()
        while not all(task.done() for task in tasks):
            assert len(server.calls) - sum(u.calls for u in calls.totals().values()) <= 3
            await asyncio.sleep(0)
    assert len(server.calls) == 30


async def test_a_call_that_backs_off_frees_its_slot(endpoint):
    server = endpoint(in_turn(error(503, "Busy", {"Retry-After": "600"}), "ok"))
    async with gateway(server, concurrency=1) as models:
        sleeper = start(models, "sleeper")
        assert (await start(models, "next")).text == "ok"
        assert not sleeper.done()
        sleeper.cancel()


async def test_a_cancelled_caller_loses_nothing_sent_and_sends_nothing_more(endpoint, calls):
    server = endpoint(held := Held())
    async with gateway(server, calls=calls, concurrency=1) as models:
        sent, unsent, leaver, stayer = (start(models, t) for t in ("sent", "unsent", "two", "two"))
        await until(lambda: server.calls)
        for task in (sent, unsent, leaver):
            task.cancel()
        held.release()
        await models.drain()
        assert calls.totals()["worker"].calls >= 1
        assert (await stayer).text == (await start(models, "sent")).text == "ok"
    assert [call.text for call in server.calls] == ["sent", "two"]
    assert calls.unsettled().calls == 0


@pytest.mark.parametrize("turns", range(6))
async def test_cancelling_at_any_turn_leaks_no_slot_and_no_reservation(endpoint, calls, turns):
    async with gateway(endpoint(lambda call: "ok"), calls=calls, concurrency=1) as models:
        task = start(models)
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        assert (await start(models, "next")).text == "ok"
        await models.drain()
        assert calls.unsettled().calls == 0


async def test_a_failed_call_that_nobody_awaits_is_not_retried(endpoint):
    server = endpoint(held := Held(error(400, "no temperature")))
    async with gateway(server) as models:
        task = start(models)
        await until(lambda: server.calls)
        task.cancel()
        held.release()
        await models.drain()
        await asyncio.sleep(0.05)
    assert len(server.calls) == 1


async def test_leaving_aborts_what_is_in_flight_and_it_stays_charged(endpoint, calls):
    server = endpoint(held := Held())
    async with gateway(server, calls=calls, concurrency=2) as models:
        tasks = [start(models, str(n)) for n in range(5)]
        await until(lambda: len(server.calls) == 2)
    held.release()
    await asyncio.gather(*tasks, return_exceptions=True)
    resumed = gateway(server, calls=calls).ledger
    assert resumed.spent == resumed.lost == models.ledger.spent
    assert resumed.lost.calls == 2 and resumed.lost.tokens > 2 * 4096
    with pytest.raises(RunInterrupted, match="has stopped"):
        await start(models)


async def test_429s_lower_the_concurrency_and_replies_raise_it_again(endpoint):
    def respond(call):
        if call.text.startswith("limited") and len(server.calls) <= 3:
            return limited(call)
        return {"low": low, "high": high}.get(call.text[:-1], lambda call: "ok")(call)

    limited, low, high = Held(error(429, "Slow down", {"Retry-After": "600"})), Held(), Held()
    server = endpoint(respond)
    async with gateway(server, concurrency=4) as models:
        sleepers = [start(models, f"limited{n}") for n in range(3)]
        await until(lambda: len(server.calls) == 3)
        limited.release()
        await models.drain()
        tasks = [start(models, f"low{n}") for n in range(4)]
        await until(lambda: len(server.calls) > 3)
        await asyncio.sleep(0.05)
        assert len(server.calls) == 4
        low.release()
        await asyncio.gather(*tasks, *(start(models, str(n)) for n in range(20)))
        tasks = [start(models, f"high{n}") for n in range(4)]
        await until(lambda: len(server.calls) == 3 + 24 + 4)
        high.release()
        await asyncio.gather(*tasks)
        for sleeper in sleepers:
            sleeper.cancel()


def test_stray_429s_leave_the_concurrency_near_its_ceiling():
    lane = Lane(16)
    for call in range(1000):
        lane.answered() if call % 12 else lane.throttled()
        assert lane.limit >= 15


async def test_an_outage_pauses_the_queue(endpoint):
    server = endpoint(lambda call: error(503, "Down", {"Retry-After": "600"}))
    async with gateway(server, concurrency=1) as models:
        tasks = [start(models, str(n)) for n in range(50)]
        await until(lambda: len(server.calls) >= 5)
        await asyncio.sleep(0.05)
        assert len(server.calls) == 5
    await asyncio.gather(*tasks, return_exceptions=True)


async def test_the_check_is_sent_and_paid_at_every_start(endpoint, calls):
    server = endpoint(in_turn(error(503, "Busy"), "OK"))
    for _ in range(2):
        async with gateway(server, calls=calls, architect_model="offline") as models:
            await models.check("worker")
            await models.check("architect")
    assert [call.body["max_tokens"] for call in server.calls] == [32] * 3
    assert models.ledger.spent.tokens == 30


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(b"<html>Welcome</html>"), "not a JSON object"),
        (Raw(b"Not found", 404), "check the base URL"),
        (error(400, "Unknown field in messages"), "HTTP 400: Unknown field"),
        (error(400, "Blocked", code="content_filter"), "refused a plain request"),
    ],
)
async def test_the_check_names_a_wrong_address(endpoint, reply, cause):
    async with gateway(endpoint(lambda call: reply)) as models:
        with pytest.raises(RunInterrupted, match=cause):
            await models.check("worker")


async def test_the_check_names_https_to_a_plain_server(endpoint):
    url = endpoint(lambda call: "OK").url.replace("http:", "https:")
    async with gateway(None, base_url=url) as models:
        with pytest.raises(RunInterrupted, match="does not speak TLS"):
            await models.check("worker")


async def test_a_closed_port_fails_the_check_but_is_an_outage_later(closed_url):
    async with gateway(None, base_url=closed_url, outage_timeout=0.1) as models:
        with pytest.raises(RunInterrupted, match="/v1: cannot connect: nothing listens at"):
            await models.check("worker")
        with pytest.raises(RunInterrupted, match=r"failed for .* cannot connect"):
            await start(models)
        assert models.ledger.spent.tokens == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "has no endpoint"),
        ({"worker_model": None}, "give --worker-model"),
        ({"base_url": "localhost:8000"}, "is not like https"),
        ({"base_url": "http://me:hunter2@127.0.0.1:port/v1"}, "'http://127.0.0.1:port/v1' is not"),
        ({"base_url": "http://127.0.0.1:port", "api_key": "sk-a\nb"}, "copy it again"),
    ],
)
def test_bad_settings_are_named_before_anything_is_sent(settings, cause):
    with pytest.raises(BadInput, match=cause):
        gateway(None, **settings).require_endpoints(["worker"])


async def test_a_broken_certificate_setting_is_named(endpoint, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    server = endpoint(lambda call: "ok")
    assert await ask(server)  # plain HTTP needs none
    server.url = server.url.replace("http:", "https:")
    with pytest.raises(BadInput, match="SSL_CERT_FILE"):
        await ask(server)


def test_roles_default_to_the_worker_and_a_local_one_to_offline():
    assert ModelSettings(worker_model="a").architect_models == ("a",)
    assert ModelSettings(worker_model="local:x").model("architect") == "offline"
    assert ModelSettings(worker_model="a", architect_model="b, c").architect_models == ("b", "c")
    gateway(None, worker_model="local").require_endpoints(["worker", "architect", "judge"])


async def test_a_role_with_its_own_address_is_not_sent_the_shared_key(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    shared, own = endpoint(lambda call: "ok"), endpoint(lambda call: "ok")
    settings = {"worker_base_url": own.url, "architect_model": "a,b", "price": ("m=1/1", "b=1/1")}
    async with gateway(shared, api_key=KEY, **settings) as models:
        await start(models)
        await start(models, role="judge")
        await start(models, role="architect", model="b")
    assert [call.model for call in own.calls] == ["m", "m"] and KEY not in str(own.calls)
    assert [(c.model, c.headers["authorization"]) for c in shared.calls] == [("b", f"Bearer {KEY}")]


async def test_an_echoed_key_reaches_no_reply_error_or_journal(endpoint, calls):
    said = f"\x1b[2Jbad\n{'x' * 380} {KEY}"
    server = endpoint(in_turn(f"it is {KEY}", error(413, said), error(401, said)))
    async with gateway(server, calls=calls, api_key=KEY) as models:
        replies = [await start(models, f"{n} {KEY}") for n in range(2)]
        with pytest.raises(RunInterrupted) as raised:
            await start(models)
    assert replies[0].text == "it is [redacted]"
    assert str(raised.value).isprintable()
    seen = [*traceback.format_exception(raised.value), *(calls.get(r.key) for r in replies)]
    assert KEY[:8] not in str([*seen, ModelSettings(api_key=KEY)])


async def test_credentials_in_a_url_are_sent_but_never_shown(endpoint):
    server = endpoint(lambda call: error(401, f"{call.path} {call.headers['authorization']} p@ss"))
    url = server.url.replace("//", "//me:p%40ss@") + "?token=T0ken-1234"
    with pytest.raises(RunInterrupted) as raised:
        await ask(server, base_url=url)
    assert server.calls[0].path == "/v1/chat/completions?token=T0ken-1234"
    assert server.calls[0].headers["authorization"] == "Basic bWU6cEBzcw=="
    assert not any(part in str(raised.value) for part in ("T0ken", "p@ss", "p%40", "bWU6"))
    assert without_credentials(url) == server.url


async def test_a_placeholder_key_leaves_answers_alone(endpoint):
    assert (await ask(endpoint(lambda call: "anything"), api_key="anything")).text == "anything"


async def test_lone_surrogates_pass_both_ways(endpoint, calls):
    server = endpoint(lambda call: "b\udfff")
    reply = await ask(server, "a\ud800", calls=calls)
    assert (server.calls[0].text, reply.text) == ("a\ufffd", "b\ufffd")
    assert calls.get(reply.key).messages == [{"role": "user", "content": "a\ud800"}]
