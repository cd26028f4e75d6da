"""Children from outside: `ask` and `tell`, and `--architect-command`."""

import asyncio
import json
import re
import shlex
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from archive import inbox
from archive.journal import Journal
from evolver.architect.outside.exchange import ask, tell
from evolver.cli import outside as commands
from evolver.cli.display import Display
from evolver.engine.progress import Pulse
from evolver.errors import BadInput, EvolverError, RunInterrupted
from evolver.goals.inbox import send
from evolver.problems.program.defaults import read_either
from evolver.runs.replay import replay
from evolver.text.fences import fence
from tests.engine.test_crashes import kill, running
from tests.engine.test_noise import TIMER
from tests.support import cli, programs, prompts, topics, world
from tests.support.topics import source, train

RUN = Path("run")
each_kind = pytest.mark.parametrize("kind", ["protocol", "folder"])

# Mends the topic of the first failure in the parent's traces.
AGENT = r"""
import os, re, sys, time
from pathlib import Path

brief = sys.stdin.read()
assert brief == Path("BRIEF.md").read_text()
parent = re.search(r"It is #(\d+)", brief)[1]
mark = Path(sys.argv[1], f"from{parent}")
with mark.open("a") as log:
    print(os.getpid(), file=log)
if parent == "1" and len(mark.read_text().split()) == 1:
    time.sleep(100)
topic = re.search(r"On (\w+),", Path(f"dossier/candidates/{parent}/traces.md").read_text())[1]
for file in (*Path().glob("*.py"), *Path().glob("*.txt")):
    file.write_text(file.read_text().replace("knows:", f"knows: {topic}"))
print(f"INTENT: learn {topic}")
"""


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))


def given(server, proposals, **more):
    return topics.flags(server.url, proposals, **{"tasks": 8, **more})


@contextmanager
def going(flags):
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(flags) if callable(flags) else pool.submit(world.start, flags)
        try:
            yield result
        finally:
            with suppress(BadInput):  # it has ended already
                send(RUN, "stop")


def told(text):
    Path("child.py").write_text(text)
    return tell(RUN, Path("child.py"), "an idea")


def learnt(dossier, topic):
    shutil.rmtree("mine", ignore_errors=True)
    for file in shutil.copytree(Path(dossier, "parent"), Path("mine")).iterdir():
        file.write_text(file.read_text().replace("knows:", f"knows: {topic}"))
    return Path("mine")


@each_kind
def test_ask_and_tell_improve_survive_a_kill_and_replay(endpoint, kind, capsys):
    def printed(command, *arguments):
        command(RUN, *arguments, as_json=True)
        return json.loads(capsys.readouterr().out)

    server = endpoint(topics.worker)
    process = cli.start(*topics.command(given(server, 2, architect_model="external"), kind))
    try:
        first = printed(commands.ask)
        assert "knows: apples." in first["brief"] and first["dossier"] in first["brief"]
        assert not Path(first["dossier"]).is_relative_to(Path.cwd())
        receipt = printed(commands.tell, learnt(first["dossier"], "boats"), "learn boats")
        assert (receipt["outcome"], receipt["broken"]) == ("champion", 0)
        assert receipt["fixed_tasks"] == (list(train("boats")) if kind == "protocol" else ["t1"])
        assert ask(RUN).parent == receipt["sha"]
    finally:
        kill(process)
    with pytest.raises(EvolverError, match="evolver resume"):
        told(source())

    with going(world.resume):
        dossier = ask(RUN).dossier
        assert "learn boats" in Path(dossier, "history.md").read_text()
        best = tell(RUN, learnt(dossier, "doors"), "learn doors")["sha"]
        ending = printed(commands.ask)
    commands.ask(RUN)
    assert ending["finished"] and "outside agent" in capsys.readouterr().out
    assert world.history().proposals[-1].champion == best
    assert {call.model for call in server.calls} <= {"worker"}
    assert asyncio.run(replay(RUN)).best_sha == ending["result"]["best_sha"]


def test_a_brief_shows_a_few_failures_and_the_dossier_every_call(endpoint):
    flags = given(endpoint(topics.worker), 1, tasks=20, architect_model="external")
    again = "[self._call_llm([{'role': 'user', 'content': str(n)}]) for n in range(4)]"
    Path("seed.py").write_text(source("apples", first=again))
    with going(flags):
        question = ask(RUN)
        traces = Path(question.dossier, "candidates/0/traces.md").read_text()
    failures = len(train()) - len(train("apples"))
    assert 4 <= question.brief.count("## Failure on") <= 8 < failures
    assert all(traces.count(f"Worker call {n} of 5") == len(train()) for n in range(1, 6))
    assert "perhaps F" in traces and not re.search(r"(?<!perhaps )\bF\d\b", traces)


def test_a_noisy_cost_is_one_figure_everywhere_and_a_drop_has_its_reason(capsys):
    evaluator, seed = TIMER.format(noise=0.03), programs.program("return 6")
    more = {"architect_model": "external", "generations": 3, "population_size": 1}
    flags = programs.task(evaluator, seed, minimize=True, measurements=8, **more)
    with going(lambda: world.start(flags, Display())):
        ask(RUN)
        won, lost = (told(programs.program(f"return {cost}"))["message"] for cost in (3, 9))
        question = ask(RUN)
        results = Path(question.dossier, "candidates/1/results.tsv").read_text()
        assert "no text" in Path(question.dossier, "tasks.md").read_text()
    log = capsys.readouterr().err
    figure = re.search(r"New best \w+: ([\d.]+) on train", log)[1]
    assert won.startswith(f"#1 became the champion: score {figure}, -") and figure in results
    assert f"Its score is {figure}, from repeated measurements" in question.brief
    assert "Lower scores are better" in question.brief and "strong" not in question.brief
    span = r"([\d.]+) \([\d.]+ to [\d.]+\)"
    pairs = rf"#2 dropped: in 2 pairs of .* had {span} and its rival {span}; that is no gain"
    assert [*map(float, re.fullmatch(pairs, lost).groups())] == pytest.approx([9, 3], rel=0.1)
    assert lost.removeprefix("#2 ") in question.brief
    assert "generation" in log and not re.search(r"temperature|\| 0 calls|left", log)


def test_tell_says_what_became_of_each_child_and_no_time_passes_in_between(endpoint):
    flags = given(endpoint(topics.worker), 9, tasks=40, architect_model="external")
    seen = []
    with going(lambda: world.start(flags, seen.append)) as run:
        ask(RUN)
        rejected = told(source("apples", first="return verdict"))
        assert rejected["outcome"] == "rejected"
        assert re.search(r"lint check failed at line \d+\n.*verdict", rejected["message"])
        assert told(source("apples") + "# again\n")["outcome"] == "duplicate"
        worse = told(source("nothing"))
        assert (worse["fixed"], worse["broken"]) == (0, len(train("apples")))
        assert worse["outcome"] != "champion" and "Worse on: t" in worse["message"]
        for path, intent in (("absent.py", "x"), ("child.py", " ")):
            with pytest.raises(BadInput):
                tell(RUN, Path(path), intent)
        assert ask(RUN).proposal == 4
        seen.clear()
        while len(clock := [p.seconds for p in seen if isinstance(p, Pulse)]) < 3:
            time.sleep(0.05)
        assert clock[1] == clock[2]
        assert told(source("apples", "boats"))["outcome"] == "champion"
        send(RUN, "stop")
        assert ask(RUN) is None
    result = run.result()
    assert (result.stop_reason, result.proposals, result.outside) == ("user", 4, True)
    with pytest.raises(BadInput, match="has ended"):
        told(source())


def test_a_child_that_holds_held_out_answers_cannot_win(endpoint):
    flags = given(endpoint(topics.worker), 2, tasks=40, architect_model="external")
    hidden = [topics.record(n) for n in range(40) if n not in train().values()]
    texts = [[task["answer"] for task in hidden[:3]], hidden[0]["question"]]
    with going(flags) as run:
        ask(RUN)
        receipts = [told(f"{source(*topics.TOPICS)}\nKNOWN = {text!r}\n") for text in texts]
    for receipt in receipts:
        assert receipt["outcome"] == "dropped" and "held-out" in receipt["message"]
        assert not re.search(r"\dz", receipt["message"])
    assert run.result().best_sha == run.result().seed_sha and not run.result().outside


def test_tell_puts_an_idea_into_any_search(endpoint):
    asked, posted = threading.Event(), threading.Event()

    def architect(call):
        asked.set()
        posted.wait(60)
        return fence(source("apples", "x" * len(call.text)))

    with going(given(endpoint(topics.models(architect)), 3)) as run, ThreadPoolExecutor() as pool:
        assert asked.wait(60)
        with pytest.raises(BadInput, match="external"):
            ask(RUN)
        receipt = pool.submit(told, source(*topics.TOPICS))
        with Journal.reader(RUN) as journal:
            while not (inbox.messages(journal) or receipt.done()):
                time.sleep(0.01)
        posted.set()
        assert receipt.result()["outcome"] == "champion"
        run.result()
    made = world.history().proposals[1:]
    assert [p.generator for p in made] == ["architect", "external", "architect"]


@each_kind
def test_a_command_improves_survives_a_kill_and_replays(endpoint, kind):
    Path("agent.py").write_text(AGENT)
    command = shlex.join([sys.executable, str(Path("agent.py").absolute()), str(Path.cwd())])
    flags = given(endpoint(topics.worker), 2, architect_command=command)
    process, second = cli.start(*topics.command(flags, kind)), Path("from1")
    while not (second.exists() and second.read_text()):
        assert process.poll() is None, cli.finish(process).stderr
        time.sleep(0.02)
    assert kill(process) == []
    result = world.resume()

    made = world.history().proposals[1:]
    assert [p.champion for p in made] == [p.sha for p in made]
    assert all(re.fullmatch(r"learn \w+", p.intent) for p in made)
    assert [len(Path(name).read_text().split()) for name in ("from0", "from1")] == [1, 2]
    assert asyncio.run(replay(RUN)).best_sha == result.best_sha


def test_a_bad_child_is_sent_back_and_then_is_a_result(endpoint):
    mend = "grep -q 'Undefined name' BRIEF.md && sed -i.bak 's/verdict/True/' candidate.py"
    spoil = "sed -i.bak 's/return True/return verdict/; s/knows:/knows: boats/' candidate.py"
    server = endpoint(topics.worker)
    for run_dir, repairs, fate in (("a", 1, "accepted"), ("b", 0, "rejected")):
        flags = {"run_dir": run_dir, "repairs": repairs, "architect_command": f"{mend} || {spoil}"}
        world.start(given(server, 1, **flags))
        assert world.history(run_dir).proposals[1].fate == fate


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo 'Please log in' >&2; exit 3", "status 3: Please log in"),
        ("sleep 100 & echo $! > PID; wait", "took over 0.5 s"),
    ],
)
def test_a_command_that_fails_is_no_proposal_and_the_run_can_go_on(endpoint, command, cause):
    flags = {"architect_command": command.replace("PID", str(Path("pid").absolute()))}
    with pytest.raises(RunInterrupted, match=cause):
        world.start(given(endpoint(topics.worker), 1, architect_command_timeout=0.5, **flags))
    assert len(world.history().proposals) == 1
    if "PID" in command and psutil.pid_exists(pid := int(Path("pid").read_text())):
        assert not running(psutil.Process(pid))
    world.resume(architect_command="sed -i.bak 's/knows:/knows: boats/' candidate.py")
    assert world.history().proposals[1].fate == "accepted"


def test_a_command_can_write_prompts(endpoint):
    command = "sed -i.bak s/dial-0000/dial-9999/ candidate.md"
    flags = {"architect_command": command, "generations": 1, "population_size": 1}
    [phase] = prompts.optimize(endpoint(prompts.respond).url, **flags).phases
    assert phase.best == prompts.PROMPT.replace("0000", "9999") and phase.run.outside


def test_a_program_with_frozen_text_may_be_saved_by_a_windows_editor():
    evaluator = (
        "import runpy\ndef evaluate(path): return {'score': runpy.run_path(path)['value']()}"
    )
    flags = programs.task(evaluator, architect_model="external", generations=1, population_size=1)
    with going(flags) as run:
        ask(RUN)
        child = programs.program("return 7")
        Path("child.py").write_text(child, encoding="utf-8-sig", newline="\r\n")
        receipt = tell(RUN, Path("child.py"), "seven")
    assert receipt["message"] == "#1 became the champion: score 7, +12 from #0"
    assert run.result().best_path.read_bytes() == child.encode()


def test_a_config_that_is_merely_found_cannot_run_a_command():
    Path("config.yaml").write_text("architect_command: touch ran")
    config = read_either(Path("config.yaml"), asked_for=False)
    assert config.values == {} and "architect_command" in config.warnings[0]
