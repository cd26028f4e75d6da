"""What we write as a server, read by the official client."""

import openai
import pytest

from archive.usage import Usage
from evolver.models import wire
from evolver.models.vectors import Embedding, pack
from tests.support.endpoint import Raw

FUNCTION = {"name": "search", "arguments": '{"q": 1}'}


@pytest.fixture
def client(endpoint):
    def answering(respond):
        return openai.OpenAI(base_url=endpoint(respond).url, api_key="none")

    return answering


def events(text):
    return Raw(text.encode(), headers={"Content-Type": "text/event-stream"})


def test_a_chat_stream_adds_up_to_its_body(client):
    body = wire.chat_body("1", "m", "Let me see.", Usage(1, 3, 4))
    calls = [{"id": name, "type": "function", "function": FUNCTION} for name in "ab"]
    body["choices"][0]["message"]["tool_calls"] = calls
    chat = client(lambda call: events(wire.chat_stream(body, call.body))).chat.completions
    with chat.stream(model="m", messages=[], stream_options={"include_usage": True}) as stream:
        whole = stream.get_final_completion()
    message = whole.choices[0].message
    assert (message.content, whole.usage.total_tokens) == ("Let me see.", 7)
    assert [(c.id, c.function.arguments) for c in message.tool_calls] == [
        (name, '{"q": 1}') for name in "ab"
    ]


def test_a_responses_stream_spells_out_text_and_arguments(client):
    body = wire.responses_body("1", "m", "Let me see.", Usage(1, 3, 4))
    body["output"].insert(0, {"type": "reasoning", "id": "r", "summary": []})
    body["output"].append({"type": "function_call", "id": "f", "call_id": "c", **FUNCTION})
    responses = client(lambda call: events(wire.responses_stream(body))).responses
    with responses.stream(model="m", input="hello") as stream:
        seen = [event.snapshot for event in stream if event.type.endswith(".delta")]
        assert stream.get_final_response().output_text == "Let me see."
    assert seen == ["Let me see.", '{"q": 1}']


@pytest.mark.parametrize("asked", [{}, {"encoding_format": "float"}])
def test_embeddings_come_in_the_encoding_that_was_asked_for(client, asked):
    vectors = [Embedding("m", pack([0, 2]))]

    def respond(call):
        return wire.embeddings_body(vectors, Usage(1, 3), call.body["encoding_format"])

    found = client(respond).embeddings.create(model="m", input="x", **asked)
    assert found.data[0].embedding == [0, 1]
