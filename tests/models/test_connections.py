"""What is sent beside a request's body, and over what."""

import asyncio
import gzip
import json
import socket

import pytest

from archive.calls import CallLog
from archive.database import Database
from evolver.errors import BadInput, RunInterrupted
from evolver.settings.merge import resolve
from tests.support.endpoint import Raw, completion
from tests.support.gateway import KEY, Held, ask, error, gateway, request, until

pytestmark = pytest.mark.anyio


@pytest.fixture
def environment(monkeypatch):
    def change(**variables):
        for name, value in variables.items():
            monkeypatch.delenv(name.lower(), raising=False)
            monkeypatch.setenv(name, value)

    change(NO_PROXY="", HTTP_PROXY="", ALL_PROXY="")
    return change


def test_openai_api_base_names_the_endpoint_unless_the_newer_variable_does(environment):
    environment(OPENAI_API_BASE="http://127.0.0.1/old", OPENAI_BASE_URL="")
    assert resolve({}).models.base_url == "http://127.0.0.1/old"
    environment(OPENAI_BASE_URL="http://127.0.0.1/new")
    assert resolve({}).models.base_url == "http://127.0.0.1/new"


async def test_the_environments_headers_go_to_the_shared_endpoint_alone(endpoint, environment):
    custom = f"X-Proxy-Key: {KEY}\nX-Title: mine"
    environment(OPENAI_CUSTOM_HEADERS=custom, OPENAI_ORG_ID="org", OPENAI_PROJECT_ID="project")
    shared, own = endpoint(lambda call: error(401, KEY)), endpoint(lambda call: "ok")
    await ask(shared, worker_base_url=own.url)
    with pytest.raises(RunInterrupted, match=r"401: \[redacted\]"):
        await ask(shared)
    names = {"x-proxy-key", "x-title", "openai-organization", "openai-project"}
    assert names <= set(shared.calls[0].headers) and not names & set(own.calls[0].headers)


@pytest.mark.parametrize(
    ("path", "sent"),
    [("/openai/v1", KEY), ("/openai/deployments/d?api-version=2024-10-21", KEY), ("/v1", None)],
)
async def test_azure_gets_the_key_in_its_own_header(endpoint, path, sent):
    server = endpoint(lambda call: "ok")
    await ask(server, base_url=server.url.replace("/v1", path), api_key=KEY)
    assert server.calls[0].headers.get("api-key") == sent


async def test_an_http_proxy_is_used_and_a_socks_proxy_is_named(endpoint, environment):
    server, proxy = endpoint(lambda call: "direct"), endpoint(lambda call: "by proxy")
    address = f"127.0.0.1:{proxy.server_port}"
    environment(ALL_PROXY=f"socks5://me:hunter2@{address}")
    with pytest.raises(BadInput, match="ALL_PROXY names a SOCKS5 proxy") as raised:
        await ask(server)
    assert "hunter2" not in str(raised.value)
    environment(HTTP_PROXY=f"me:hunter2@{address}")
    assert (await ask(server)).text == "by proxy"
    assert proxy.calls[0].headers["proxy-authorization"] == "Basic bWU6aHVudGVyMg=="
    environment(HTTPS_PROXY=f"http://me:hunter2@{address}")  # which has no CONNECT
    with pytest.raises(RunInterrupted, match="cannot connect: 501") as raised:
        await ask(server, base_url=server.url.replace("http:", "https:"), outage_timeout=0)
    assert "hunter2" not in str(raised.value)
    environment(HTTP_PROXY="", NO_PROXY="127.0.0.1")
    assert (await ask(server)).text == "direct"


async def test_a_compressed_reply_is_read(endpoint):
    zipped = gzip.compress(json.dumps(completion("ok")).encode())
    server = endpoint(lambda call: Raw(zipped, headers={"Content-Encoding": "gzip"}))
    assert (await ask(server)).text == "ok"


async def test_a_connection_that_waits_for_a_reply_is_kept_alive(endpoint):
    import psutil

    server = endpoint(held := Held())
    asked = asyncio.create_task(ask(server))
    await until(lambda: server.calls)
    ours = psutil.Process().net_connections("tcp")
    [fd] = [c.fd for c in ours if c.raddr and c.raddr.port == server.server_port]
    with socket.fromfd(fd, socket.AF_INET, socket.SOCK_STREAM) as connection:
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) < 120
    held.release()
    await asked


@pytest.mark.parametrize("ending", ["lands", "second stop", "too slow"])
async def test_a_stop_sends_nothing_new_and_lets_sent_calls_land(endpoint, monkeypatch, ending):
    server, calls, notes = endpoint(held := Held()), CallLog(Database(None)), []
    if ending == "too slow":
        monkeypatch.setattr("evolver.models.landing.SECONDS", 0.01)

    async def run():
        async with gateway(server, calls=calls, concurrency=2, notes=notes) as models:
            await asyncio.gather(*(asyncio.shield(models.complete(request(n))) for n in "abcde"))

    task = asyncio.create_task(run())
    await until(lambda: len(server.calls) == 2)
    task.cancel()
    await until(lambda: notes)
    {"lands": held.release, "second stop": task.cancel, "too slow": str}[ending]()
    await asyncio.wait([task])
    held.release()
    assert task.cancelled() and len(server.calls) == 2
    assert calls.unsettled().calls == (0 if ending == "lands" else 2)
