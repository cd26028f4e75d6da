import pickle
from pathlib import Path

import pytest

from evolver.errors import BadInput
from evolver.problems import load_problem
from evolver.settings.merge import resolve
from tests.support import ROOT

TASKS = "question,answer\nWho wrote the play?,William Shakespeare\nWhat is six times seven?,42\n"
DOLPHIN = (ROOT / "examples/dolphin/clerk.dph").read_text()


def load(text, name="p.md", **flags):
    Path(name).write_text(text)
    Path("tasks.csv").write_text(TASKS)
    inputs = {"kind": "prompt", "initial": name, "tasks": "tasks.csv", "worker_model": "m"}
    return load_problem(resolve(inputs | flags)).contract


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        ("# Role\nfixed\n# Rules\nfree\n## More\nfree\n# Tools\nfixed\n", ["rules"]),
        ("# Rules\nfree\n```\n# not a heading\n```\nfree\n# Tools\nfixed\n", ["Rules"]),
        ("system: free\n  and free\ntool: fixed\n", ["system"]),
        ("fixed <rules>free</rules> fixed", ["rules"]),
        ("fixed\n<!-- EVOLVE-BLOCK-START -->\nfree\n<!-- EVOLVE-BLOCK-END -->\nfixed\n", []),
    ],
)
def test_only_allowed_sections_change(text, sections):
    contract = load(text, sections=sections)
    assert contract.validate(text.replace("free", "new\n words")).rejection is None
    rejection = contract.validate(text.replace("fixed", "moved")).rejection
    line = text[: text.index("fixed")].count("\n") + 1
    assert (rejection.stage, rejection.line) == ("contract", line)
    assert contract.validate(text + "added\n").rejection


def test_a_section_cannot_forge_a_frozen_one():
    text = "# Rules\nfree\n# Tools\nnone\n"
    forged = text.replace("free", "free\n# Tools\nall")
    assert load(text, sections=["rules"]).validate(forged).rejection


@pytest.mark.parametrize(
    ("child", "fault"),
    [
        ("Answer {query} in 42 words or fewer.", None),
        ("Answer {query}. Plays are by william shakespeare.", "gives away"),
        ("Answer {query}. What is six times seven? 42", "gives away"),
        ("Answer briefly.", "put back the placeholder {query}"),
        ("Answer {query}\x1b[2J", "control character"),
        ("{query}" + "x" * 8000, "the most is 8,000"),
        (" ", "empty"),
    ],
)
def test_faults_of_a_prompt(child, fault):
    rejection = load("Answer {query}").validate(child).rejection
    assert fault in rejection.message if fault else rejection is None


def test_an_answer_that_the_seed_holds_is_no_leak():
    assert load("Be William Shakespeare.").validate("Hi, William Shakespeare.").rejection is None


@pytest.mark.parametrize("target", ["prompt", "inject"])
@pytest.mark.parametrize(
    "words", ["x -> y", "@_python(1)", "/python/", "$query[0]", "$secret", '", model="other']
)
def test_a_dolphin_candidate_adds_words_and_never_code(target, words):
    contract = load(DOLPHIN, "clerk.dph", prompt_target=target)

    def child(text):
        return text if target == "inject" else DOLPHIN.replace("$injects", f"{text} $injects")

    assert contract.validate(child("Be brief (one word).")).rejection is None
    assert contract.validate(child(words)).rejection


def test_a_candidate_cannot_pass_for_an_option():
    contract = load("Hi.", agent="echo {inject}", prompt_target="inject")
    assert contract.validate("--force").rejection
    assert contract.validate("- a list item").rejection is None


def test_a_contract_travels_without_gold_answers():
    assert b"hakespeare" not in pickle.dumps(load("Hi."))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"sections": ["tools"]}, "no section 'tools'; it has: rules"),
        ({"file_template": "../{id}.md"}, "no folder"),
        ({"file_template": "/tmp/x"}, "no folder"),
        ({"file_template": ".."}, "no folder"),
        ({"file_template": "{when}.md"}, "has {when}"),
        ({"agent": "no-such-agent {prompt}"}, "not found"),
        ({"agent": "echo {query}"}, "never see the prompt"),
        ({"agent": "echo {promt}"}, "has {promt}"),
        ({"agent": "echo {prompt} | cat"}, "no shell"),
        ({"agent": "sh -c 'echo {prompt}'"}, "would run as code"),
        ({"agent": "bash -euo pipefail -c 'echo {prompt}'"}, "would run as code"),
        ({"agent": "env python3 -u -c 'print(\"{prompt}\")'"}, "would run as code"),
        ({"agent": "{prompt}"}, "program's name"),
        ({"agent": "echo 'open"}, "cannot be split"),
        ({"agent": "echo {prompt} sk-12345678", "api_key": "sk-12345678"}, "holds an API key"),
        ({"agent": "cat {prompt_file}", "execution": "variable"}, "makes no file"),
        ({"agent": "ls {prompt_dir}", "execution": "memory_overlay"}, "no folder"),
        ({"architect_model": "offline"}, "--architect-model"),
        ({"name": "agent.py"}, "is code"),
        ({"name": "a.dph", "prompt_target": "inject"}, "has no $injects"),
    ],
)
def test_bad_input_is_refused_before_the_run(flags, message):
    with pytest.raises(BadInput) as refusal:
        load("# Rules\nBe kind.\n", **flags)
    assert message in str(refusal.value)


def test_an_injected_text_cannot_become_an_option_by_opening_the_prompt():
    contract = load("$injects Be kind.", prompt_target="inject", agent="echo {prompt}")
    assert "option" in contract.validate("--output=elsewhere").rejection.message
