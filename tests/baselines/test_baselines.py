import re

import pytest

import baselines
from loaders.contract import Job, TaskLimits
from loaders.modes import contract_for
from sandbox import Sandbox
from tests.support import ROOT

pytestmark = pytest.mark.anyio

FILLER = "Nothing happened.\n" * 200
CONTEXT = f"{FILLER}Ada moved to Oslo.\n{FILLER}Then Ada moved to Lima.\n{FILLER}"
QUERY = "Where is Ada?"


async def run(source, *replies):
    """Run `source` confined, against a model that gives `replies` in turn."""
    requests = []

    async def ask(messages, temperature=0.0):
        requests.append(messages)
        return replies[len(requests) - 1]

    contract = contract_for(source, TaskLimits())
    assert contract.validate(source).rejection is None
    async with Sandbox() as sandbox:
        outcome = await contract.run(Job(source=source, context=CONTEXT, query=QUERY), ask, sandbox)
    assert outcome.status == "answered", outcome.detail
    return outcome.answer, requests


@pytest.mark.parametrize("name", baselines.names())
def test_a_baseline_passes_the_chain_unchanged(name):
    source = baselines.source(name)
    checked = contract_for(source, TaskLimits()).validate(source)
    assert (checked.rejection, checked.source) == (None, source)


async def test_naive_sends_the_context_and_then_the_question():
    answer, requests = await run(baselines.source("naive"), "Lima")
    assert answer == "Lima"
    assert requests == [[{"role": "user", "content": f"{CONTEXT}\n\n{QUERY}"}]]


@pytest.mark.parametrize(
    "replies",
    [
        ["Final answer: Oslo? No, she left.\n**Final Answer:** Lima"],
        ["She left. Final answer:", "Lima"],
    ],
)
async def test_cot_keeps_only_the_final_answer(replies):
    answer, requests = await run(baselines.source("cot"), *replies)
    assert answer == "Lima"
    assert len({str(request) for request in requests}) == len(replies)


async def test_react_finds_what_its_preview_leaves_out():
    answer, requests = await run(
        baselines.source("react"),
        "I should look. Search[Ada moved]\nObservation: Rome\nFinal answer: Rome",
        *["Lookup[ada]"] * 3,
        "Final answer: Lima",
    )
    assert answer == "Lima"
    assert "Lima" not in str(requests[0])
    assert "Rome" not in str(requests[-1])
    searched, first, second, third = (request[-1]["content"] for request in requests[1:])
    assert searched == "Observation:\nAda moved to Oslo.\nThen Ada moved to Lima."
    assert "Oslo" in first and "Lima" in second and "Nothing found" in third


async def test_react_is_made_to_answer_when_its_steps_run_out():
    replies = [*["Search[zebra]"] * 5, "Final answer: unknown"]
    answer, requests = await run(baselines.source("react"), *replies)
    assert answer == "unknown"
    assert "No steps are left" in requests[5][-1]["content"]


async def test_the_manuals_legacy_example_works():
    manual = (ROOT / "docs/seeds.md").read_text(encoding="utf-8")
    example = re.search(r"## Legacy mode.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    answer, requests = await run(example, "Paris", "Lima")
    assert answer == "Lima"
    assert "Nothing happened" not in str(requests)
    assert "Ada moved to Lima" in requests[0][0]["content"]


def test_a_baseline_is_registered_as_text_or_as_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "_registered", {})
    source = "raise ValueError('imported')\n"
    (tmp_path / "mine.py").write_text(source)
    for name, given in {"text": source, "path": tmp_path / "mine.py", "file": "mine.py"}.items():
        baselines.register(name, given)
        assert name in baselines.names()
        assert baselines.source(name) == source
    with pytest.raises(ValueError, match="built-in"):
        baselines.register("naive", source)


@pytest.mark.parametrize("name", ["nave", "__init__", "../protocols/base"])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(LookupError, match=r"choose from .*naive"):
        baselines.source(name)


@pytest.mark.parametrize(
    ("finals", "winner"),
    [
        (["Oslo", "Lima", "**lima.**", "Rome", "LIMA"], "Lima"),
        (["Lima", "Lima", "Lima"], "Lima"),  # a majority ends the sampling
        (["", "", "", "Oslo", "Lima"], "Oslo"),
        (["-5", "5", "1,200", "$1200", "0.5"], "1,200"),
        (["(A)", "(B) Lima", "(A) or (C)", "B", "(C)"], "(B) Lima"),
    ],
)
async def test_vote_gives_the_commonest_answer(finals, winner):
    replies = [f"Thought {n}. Final answer: {final}" for n, final in enumerate(finals)]
    answer, requests = await run(baselines.source("vote"), *replies)
    assert (answer, len(requests)) == (winner, len(finals))
