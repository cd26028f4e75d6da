"""The tutorials' own commands give what their pages show, with scripted models."""

import json
import re
from pathlib import Path

from tests.manual.tutorials import follow
from tests.support import ROOT
from tests.support.folder_examples import FASTER
from tests.support.folders import contents, edit

BRIEF = "Reply with the answer alone."


def skimmer(call):
    """It ends on the first fact that it reads, whichever place that is about."""
    fact = re.search(
        r"(?:is|be|painted|exports|on|an?) (?!held|painted)(\w+)(?: flag)?\.", call.text
    )
    return fact[1] if fact else "OK"


def hiker(call):
    """It finds the fact only in its notes, and gives it only when told how."""
    system, question = (message["content"] for message in call.messages)
    hut, topic = re.search(r"\w+ Hut", question)[0], re.search("warden|beds|power", question)[0]
    if "search terms" in system:
        return hut
    notes = [line for line in system.splitlines() if hut in line and topic in line]
    return (
        re.search(r"(\w+)( beds)?\.$", notes[0])[1] if notes and BRIEF in system else "Who knows."
    )


def rag_models(call):
    if "word OK" in call.text:
        return "OK"
    if call.model == "small":
        return hiker(call)
    if "TOP = 3" in call.text:
        return "No idea."
    return (
        "INTENT: retrieve three notes, and ask for the answer alone\n"
        + edit("prompts/answer.txt", "{notes}", f"{{notes}}\n{BRIEF}")
        + edit("retrieval.py", "TOP = 1", "TOP = 3")
    )


def optimiser(call):
    if "You are the architect" not in call.text:
        return "OK"
    return f"INTENT: build each text's shingles once\n{FASTER['near_duplicates']}"


def test_a_protocol_on_a_csv(endpoint):
    url = endpoint(skimmer).url
    follow("1-protocol", OPENAI_BASE_URL=url, WORKER_MODEL="small", ARCHITECT_MODEL="offline")
    assert Path("runs/first/best.py").read_text() != Path("seed.py").read_text()


def test_an_existing_application(endpoint):
    model = endpoint(rag_models)
    follow("2-application", OPENAI_BASE_URL=model.url, WORKER_MODEL="small", ARCHITECT_MODEL="big")
    shown = next(call.text for call in model.calls if "You are the architect" in call.text)
    assert re.search(r"Use these notes:\s+[\w ]+ Hut", shown)  # only a trace has them filled in
    assert "* prompts/search.txt" in shown and "* docs/huts.txt" not in shown
    usage = json.loads(Path("runs/rag/evolution_result.json").read_text())["usage"]
    made = len(model.calls) - 3  # less those of `try`
    assert (usage["calls"], usage["tokens"]) == (made, 15 * made)
    assert "TOP = 3" in Path("examples/rag/retrieval.py").read_text()
    assert not Path("runs/rag/best/tasks.jsonl").exists()


def test_a_faster_repository(endpoint):
    follow(
        "3-repository",
        OPENAI_BASE_URL=endpoint(optimiser).url,
        ARCHITECT_MODEL="big",
        # To save time: the fewest that give a verdict, and a pytest that starts quickly.
        EVOLVER_MEASUREMENTS="6",
        EVOLVER_ALLOW_ENV="PYTEST_DISABLE_PLUGIN_AUTOLOAD",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    before, after = (contents(root / "examples/near_duplicates") for root in (ROOT, Path()))
    assert all(before[path] != after[path] for path in ("neardup/pairs.py", "neardup/shingles.py"))


def test_a_coding_agent_as_the_architect(endpoint):
    follow("4-agent", OPENAI_BASE_URL=endpoint(skimmer).url, WORKER_MODEL="small")
    assert "class LastMention" in Path("runs/agent/best.py").read_text()
