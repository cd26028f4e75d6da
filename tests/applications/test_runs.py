"""Whole runs of the real command: a kill and a resume, and evaluators that ask a model."""

import asyncio
import json
import threading
from collections import Counter
from pathlib import Path

import pytest

from evolver.errors import RunInterrupted
from evolver.runs.explain.ablation import explain
from tests.support import cli, world
from tests.support.applications import CLIENT, application, trials
from tests.support.endpoint import Raw
from tests.support.folders import edit

TWO_CALLS = """
query = json.load(sys.stdin)["query"]
print(ask("second " + ask("first " + query)).split()[-1])
"""


def test_a_kill_and_a_resume_pay_for_no_answered_call_twice(endpoint):
    held, released = threading.Event(), threading.Event()

    def respond(call):
        if call.text.startswith("second") and not held.is_set():
            held.set()
            released.wait(60)
        return f"re {call.text}"

    model = endpoint(respond)
    flags = application(model.url, TWO_CALLS, tasks=4, generations=0, concurrency=1, run_dir="run")
    Path("run.json").write_text(json.dumps(flags))
    process = cli.start("evolve", "--config", "run.json")
    assert held.wait(120), cli.finish(process).stderr
    process.kill()
    cli.finish(process)
    released.set()
    in_flight = model.calls[-1].text

    world.resume()
    sent = Counter(call.text for call in model.calls if "Word" in call.text)
    assert len(sent) == 8
    assert [text for text, count in sent.items() if count > 1] == [in_flight]
    before = len(model.calls)
    assert "matches the journal" in cli.evolver("replay", "run").stdout
    assert len(model.calls) == before


def test_explain_answers_an_application_with_the_replies_that_the_run_has(endpoint):
    code = """
    EVEN = 0
    query = json.load(sys.stdin)["query"]
    ask(query, temperature=0)
    ODD = 0
    print(f"word{query[5]}x" * (EVEN, ODD)[int(query[5]) % 2] or "no")
    """
    edits = (edit("main.py", f"{name} = 0", f"{name} = 1") for name in ("EVEN", "ODD"))
    model = endpoint(lambda call: next(edits) if "ODD" in call.text else "OK")
    search = {"generations": 2, "population_size": 1, "lookahead": 1, "evaluator": "sample"}
    world.start(application(model.url, code, tasks=2, run_dir="run", files=["main.py"], **search))
    model.calls.clear()

    found = asyncio.run(explain(Path("run")))
    assert [row["worth"] for row in found["edits"]] == [0.5, 0.5]
    assert not any("Word" in call.text for call in model.calls)


def program(url, **more):
    Path("task").mkdir(exist_ok=True)
    Path("task/poem.txt").write_text("Roses are red.\n")
    Path("task/judge.py").write_text(f"{CLIENT}print(ask(open('poem.txt').read(), model='judge'))")
    Path("task/evaluator.py").write_text(
        f"{CLIENT}"
        "def evaluate(path):\n"
        "    try:\n"
        "        return {'combined_score': float(ask(open(path).read(), model='judge'))}\n"
        "    except Exception:\n"
        "        return {'combined_score': 0.0}\n"
    )
    return {"kind": "program", "initial": "task/poem.txt", "base_url": url, **more}


@pytest.mark.parametrize(
    "judge", [{"evaluate": "python judge.py"}, {"program_evaluator": "task/evaluator.py"}]
)
def test_an_evaluator_asks_the_models_that_it_is_allowed(endpoint, judge):
    model = endpoint(lambda call: "0.75")
    [(trial, _, [call])] = trials(program(model.url, allow_model=["judge"], **judge))
    assert (trial.score, call.messages[0]["content"]) == (0.75, "Roses are red.\n")
    broken = endpoint(lambda call: Raw({"error": {"message": "bad key"}}, 401))
    with pytest.raises(RunInterrupted):
        trials(program(broken.url, allow_model=["judge"], **judge))
