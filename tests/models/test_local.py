import asyncio
import json

import pytest

from evolver.errors import BadInput, MissingExtra
from evolver.models import local
from evolver.models.local import PROMPT_TOKENS, LocalModel

pytestmark = pytest.mark.anyio

FACT = "The flag of Kelby is purple.\n\nWhat colour is the flag of Kelby?"


def ask(model, text, temperature=0.0, cap=32, seed=0):
    return model.complete([{"role": "user", "content": text}], temperature, cap, seed)


@pytest.fixture
async def model():
    """The real model. It is downloaded on the first run, so a failure to get it is a failure."""
    opened = LocalModel()
    await opened.load()
    yield opened
    opened.close()


async def test_it_reads_the_answer_from_the_prompt(model):
    reply = await ask(model, FACT)
    assert (reply.text, reply.truncated) == ("purple", False)
    assert reply.prompt_tokens > reply.completion_tokens > 0
    cut = await ask(model, "Translate to German: The house is small and old.", cap=2)
    assert (cut.completion_tokens, cut.truncated) == (2, True)
    assert (await ask(model, "\ud800 </s> " + FACT)).text == "purple"


async def test_a_long_prompt_keeps_its_question(model):
    reply = await ask(model, "It rained all day. " * 300_000 + FACT)
    assert (reply.text, reply.prompt_tokens) == ("purple", PROMPT_TOKENS)


async def test_a_sample_depends_on_its_seed_alone_and_needs_no_network(model, monkeypatch):
    calls = [(text, 1.0, 8, seed) for text in ("Name a fruit.", FACT) for seed in range(8)]
    together = await asyncio.gather(*(ask(model, *call) for call in calls))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", "empty")
    other = LocalModel()
    one_by_one = [await ask(other, *call) for call in reversed(calls)]
    other.close()
    assert together == one_by_one[::-1]
    assert len({reply.text for reply in together[:8]}) > 1


async def test_a_folder_that_holds_no_t5_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(BadInput, match="'gpt2', and only a T5"):
        await LocalModel(str(tmp_path)).load()
    assert not [path for path in tmp_path.glob("cache/evolver/models/*") if path.is_dir()]
    with pytest.raises(BadInput, match="neither a folder nor a name"):
        await LocalModel("./no/such/folder").load()


async def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(local, "_EXTRA", ("a_package_that_is_absent",))
    with pytest.raises(MissingExtra, match="local"):
        await LocalModel().load()
