"""The tutorials' own commands give what their pages show, with scripted models."""

import json
import re
from pathlib import Path

from tests.manual.tutorials import follow
from tests.support import ROOT
from tests.support.folders import contents

# In place of a time, which a busy machine can upset: a count of calls, with a little noise.
COUNTED_BENCH = """\
import cProfile, pstats, random
from neardup import near_duplicates

with cProfile.Profile() as profile:
    near_duplicates([f"text number {n} of ten" for n in range(10)])
print(pstats.Stats(profile).total_calls + random.random())
"""


def prepare(name, text):
    """`evolver examples` keeps a file that is there."""
    Path(name).parent.mkdir(parents=True)
    Path(name).write_text(text)


def skimmer(call):
    """It ends on the first fact that it reads, whichever place that is about."""
    fact = re.search(
        r"(?:is|be|painted|exports|on|an?) (?!held|painted)(\w+)(?: flag)?\.", call.text
    )
    return fact[1] if fact else "OK"


def hiker(call):
    """It guesses where it should give search terms, and finds a fact only in its notes."""
    if len(call.messages) == 1:
        return "OK"
    system, question = (message["content"] for message in call.messages)
    hut, topic = re.search(r"\w+ Hut", question)[0], re.search("warden|beds|power", question)[0]
    notes = [line for line in system.splitlines() if hut in line and topic in line]
    return re.search(r"(\w+)( beds)?\.$", notes[0])[1] if notes else "3"


def test_a_protocol_on_a_csv(endpoint):
    url = endpoint(skimmer).url
    follow("1-protocol", OPENAI_BASE_URL=url, WORKER_MODEL="small", ARCHITECT_MODEL="offline")
    assert Path("runs/first/best.py").read_text() != Path("seed.py").read_text()


def test_an_existing_application(endpoint):
    model, script, brief = endpoint(hiker), "examples/architects/rag.py", Path("brief").absolute()
    keep_brief = f"Path({str(brief)!r}).write_bytes(Path('BRIEF.md').read_bytes())\n"
    prepare(script, (ROOT / script).read_text() + keep_brief)
    follow("2-application", OPENAI_BASE_URL=model.url, WORKER_MODEL="small")
    shown = brief.read_text(encoding="utf-8")
    assert re.search(r"Use these notes:\s+[\w ]+ Hut", shown)  # only a trace has them filled in
    assert "* prompts/search.txt" in shown and "* docs/huts.txt" not in shown
    usage = json.loads(Path("runs/rag/evolution_result.json").read_text())["usage"]
    made = len(model.calls) - 5  # less those of `try`
    assert (usage["calls"], usage["tokens"]) == (made, 15 * made)
    assert "{question} {terms}" in Path("examples/rag/app.py").read_text()
    assert not Path("runs/rag/best/tasks.jsonl").exists()


def test_a_faster_repository():
    prepare("examples/near_duplicates/bench.py", COUNTED_BENCH)
    follow(
        "3-repository",
        # To save time: the fewest that give a verdict, and a pytest that starts quickly.
        EVOLVER_MEASUREMENTS="6",
        EVOLVER_ALLOW_ENV="PYTEST_DISABLE_PLUGIN_AUTOLOAD",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    before, after = (contents(root / "examples/near_duplicates") for root in (ROOT, Path()))
    assert before["neardup/pairs.py"] != after["neardup/pairs.py"]


def test_a_coding_agent_as_the_architect(endpoint):
    follow("4-agent", OPENAI_BASE_URL=endpoint(skimmer).url, WORKER_MODEL="small")
    assert "class LastMention" in Path("runs/agent/best.py").read_text()
