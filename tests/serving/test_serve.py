import asyncio
import contextlib
import re
import threading
from pathlib import Path

import httpx2
import openai
import pydantic
import pytest

from tests.support import cli, world
from tests.support.gateway import Held, error, until

pytestmark = pytest.mark.anyio


def chat(box):
    return [
        {"role": "system", "content": f"Box {box} is shut."},
        {"role": "user", "content": [{"type": "text", "text": "Its word?"}]},
    ]


@contextlib.contextmanager
def serving(model, *options, env=None):
    Path("best.py").write_text(world.source("9999").replace("True", "'Box 13 ' not in context"))
    worker = ("--worker-model", "m", "--price", "m=1/1", "--base-url", model.url)
    process = cli.start("serve", "best.py", "--port", 0, *worker, *options, env=env)
    try:
        line = process.stderr.readline()
        found = re.search(r"http://127\.0\.0\.1:\d+/v1", line)
        assert found, line
        yield found[0]
    finally:
        process.terminate()
        done = cli.finish(process)
    assert "Traceback" not in done.stderr


async def test_the_openai_client_is_answered_at_64_requests_at_once(endpoint):
    together = threading.Barrier(64, timeout=60)

    def model(call):
        if re.search(r"Box 1\d\d ", call.text):
            together.wait()
        return world.respond(call)

    with serving(endpoint(model), "--concurrency", 64, "--max-request-mb", 0.01) as url:
        client = openai.AsyncOpenAI(base_url=url, api_key="unused", max_retries=0)
        create = client.chat.completions.create
        boxes = range(100, 164)
        replies = await asyncio.gather(*(create(model="any", messages=chat(n)) for n in boxes))
        assert [reply.choices[0].message.content for reply in replies] == [f"w{n}x" for n in boxes]
        assert {reply.usage.total_tokens for reply in replies} == {50}
        assert [model.id async for model in client.models.list()] == ["best"]

        options = {"stream": True, "stream_options": {"include_usage": True}}
        *chunks, last = [c async for c in await create(model="any", messages=chat(1), **options)]
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "w1x"
        assert last.usage.total_tokens == 50

        for status, cause, request in [
            (422, "blocked", {"messages": chat(13)}),
            (413, "over 10,000 bytes", {"messages": chat("1" * 20_000)}),
            (400, "messages must be", {"messages": []}),
            (400, "n must be 1", {"messages": chat(1), "n": 2}),
            (403, "local", {"messages": chat(1), "extra_headers": {"Origin": "http://page.test"}}),
            (403, "local", {"messages": chat(1), "extra_headers": {"Host": "page.test"}}),
            (403, "local", {"messages": chat(1), "extra_headers": {"Host": "["}}),
        ]:
            with pytest.raises(openai.APIStatusError, match=cause) as refusal:
                await create(model="any", **request)
            assert refusal.value.status_code == status
        await client.close()


async def test_a_key_is_checked_and_a_full_queue_is_refused(endpoint):
    arrived, release = threading.Event(), threading.Event()

    def model(call):
        if "Box" in call.text:
            arrived.set()
            release.wait(60)
        return world.respond(call)

    with serving(endpoint(model), "--max-queue", 1, env={"EVOLVER_SERVE_KEY": "dummy"}) as url:
        async with httpx2.AsyncClient(base_url=url, timeout=60) as client:

            def post(key):
                headers = {"Authorization": f"Bearer {key}"}
                return client.post("/chat/completions", json={"messages": chat(1)}, headers=headers)

            assert (await post("wrong")).status_code == 401
            first = asyncio.create_task(post("dummy"))
            await asyncio.to_thread(arrived.wait, 60)
            assert (await post("dummy")).status_code == 429
            release.set()
            assert (await first).status_code == 200


class Word(pydantic.BaseModel):
    word: str


async def test_responses_formats_and_the_turns_that_newer_clients_send(endpoint):
    def model(call):
        if "Rewrite the answer" not in call.text:
            return world.respond(call)
        if "w3x" in call.text and "response_format" in call.body:
            return error(400, "This response_format type is unavailable now")
        word = call.text.rpartition("\n")[2]
        return "Sorry." if word == "w4x" else f'```json\n{{"word": "{word}"}}\n```'

    with serving(server := endpoint(model)) as url:
        client = openai.AsyncOpenAI(base_url=url, api_key="unused", max_retries=0)
        assert (await client.models.retrieve("best")).id == "best"
        with pytest.raises(openai.NotFoundError, match="best"):
            await client.models.retrieve("other")

        system, user = chat(1)
        silent = [{"role": "assistant"}, {"role": "assistant", "content": None}]
        messages = [{**system, "role": "developer"}, *silent, user]
        reply = await client.chat.completions.create(model="any", messages=messages)
        assert reply.choices[0].message.content == "w1x"
        assert "[system]" in server.calls[-1].text and "[assistant]" not in server.calls[-1].text

        asked = {"model": "any", "instructions": "Box 2 is shut.", "input": "Its word?"}
        whole = await client.responses.create(**asked)
        assert (whole.output_text, whole.usage.total_tokens) == ("w2x", 50)
        async with client.responses.stream(**asked, text_format=Word) as stream:
            deltas = [e.delta async for e in stream if e.type == "response.output_text.delta"]
            assert (await stream.get_final_response()).output_parsed == Word(word="w2x")
        assert deltas == ['{"word": "w2x"}']
        assert server.calls[-1].body["response_format"]["json_schema"]["name"] == "Word"
        with pytest.raises(openai.BadRequestError, match="nothing is stored"):
            await client.responses.create(**asked, previous_response_id=whole.id)

        parse = client.chat.completions.parse
        parsed = await parse(model="any", messages=chat(3), response_format=Word)
        assert parsed.choices[0].message.parsed == Word(word="w3x")
        with pytest.raises(openai.UnprocessableEntityError, match="cannot be honoured"):
            await parse(model="any", messages=chat(4), response_format=Word)
        await client.close()


async def test_nothing_more_is_paid_for_clients_that_left_or_while_upstream_is_down(endpoint):
    held = Held("w1x")

    def model(call):
        if "Box 7 " in call.text:
            return error(503, "Down", {"Retry-After": "600"})
        return held(call) if re.search(r"Box 1\d\d ", call.text) else world.respond(call)

    server = endpoint(model)
    with serving(server, "--concurrency", 2, "--max-queue", 20) as url:
        client = openai.AsyncOpenAI(base_url=url, api_key="unused")

        def create(box):
            return client.chat.completions.create(model="any", messages=chat(box))

        leavers = [asyncio.create_task(create(n)) for n in range(100, 120)]
        await until(lambda: len(server.calls) == 3)
        for task in leavers:
            task.cancel()
        await asyncio.gather(*leavers, return_exceptions=True)
        await client.models.list()  # by now the server has seen them leave
        await asyncio.sleep(0.1)
        held.release()
        assert (await create(1)).choices[0].message.content == "w1x"
        with pytest.raises(openai.InternalServerError, match="Down"):
            await create(7)
        assert len(server.calls) == 5
        await client.close()


def test_no_other_address_is_bound_without_a_key():
    refusal = cli.evolver("serve", "naive", "--host", "0.0.0.0", status=2).stderr
    assert "EVOLVER_SERVE_KEY" in refusal
