"""Every text of every task is a canary. No architect may meet one of a held-out task."""

import json
import re
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from evolver.architect.outside.exchange import ask
from evolver.text.fences import fence
from tests.architect.test_outside import RUN, going, told
from tests.support import topics, world
from tests.support.topics import calling, results, source, train

TASKS = 40
CANARY = re.compile(r"(?:id|context|question|answer|guess)(\d+)z")

paths = st.sampled_from(
    ["", "..", "/", "tasks.md", "history.md", "candidates", "candidates/0/traces.md", "../run.db"]
)
tasks = st.integers(0, TASKS + 1).map("t{}".format)
candidates = st.sampled_from(["0", "1", "2", "draft"])
calls = st.one_of(
    st.tuples(st.just(name), st.fixed_dictionaries(arguments))
    for name, arguments in {
        "list": {"path": paths},
        "read": {"path": paths, "line": st.integers(0, 3000)},
        "search": {"path": paths, "text": st.integers(0, TASKS).map("{}z".format)},
        "trace": {"candidate": candidates, "task": tasks},
        "compare": {"candidate": candidates, "other": candidates},
        "run": {"tasks": st.lists(tasks, max_size=3)},
    }.items()
)


def canaries(texts):
    return {int(number) for text in texts for number in CANARY.findall(text)}


@settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(st.lists(calls, min_size=10, max_size=10), st.integers(0, 99))
def test_no_prompt_or_tool_result_holds_one(endpoint, drawn, seed):
    def architect(call):
        child = source("apples", "boats", "x" * (len(call.text) % 97))
        if "tools" not in call.body:
            return fence(child)
        if results(call):
            return calling(("submit", {"intent": "more"}))
        return calling(("write", {"text": child}), ("search", {"text": "answer"}), *drawn)

    server, folder = endpoint(topics.models(architect)), tempfile.mkdtemp(dir=".")
    more = {"generators": "architect,agent", "run_dir": folder, "seed": seed}
    world.start(topics.flags(server.url, 1, TASKS, **more))
    world.resume(folder, generations=2)  # now the journal holds trials of every split
    asked = [call for call in server.calls if topics.is_brief(call)]
    assert canaries(call.text for call in server.calls if call.model == "worker") == {*range(TASKS)}
    assert len(results(asked[-1])) == 12
    assert canaries(json.dumps(call.body) for call in asked) == set(train().values())


def test_no_brief_dossier_or_receipt_holds_one(endpoint):
    server = endpoint(topics.worker)
    with going(topics.flags(server.url, 1, TASKS, architect_model="external")) as run:
        ask(RUN)
        told(source("apples", "boats"))
        run.result()
    assert canaries(call.text for call in server.calls) == {*range(TASKS)}
    with going(lambda: world.resume(generations=2)):
        while not (question := ask(RUN)):
            pass
        files = [path.read_text() for path in Path(question.dossier).rglob("*") if path.is_file()]
        texts = [question.brief, *files, json.dumps(told(source(*topics.TOPICS)))]
    assert canaries(texts) == set(train().values())


def test_nothing_in_the_folder_or_environment_of_a_command_holds_one(endpoint, monkeypatch):
    seen = Path("seen").absolute()
    monkeypatch.setenv("EVOLVER_TASKS", str(Path("tasks.jsonl").absolute()))
    command = f"(env; find . -type f -exec cat {{}} +) >> {seen}; echo 'X = 1' >> candidate.py"
    world.start(topics.flags(endpoint(topics.worker).url, 1, TASKS, architect_command=command))
    world.resume(generations=2)
    assert canaries([seen.read_text()]) == set(train().values())
    assert "tasks.jsonl" not in seen.read_text()
