"""Make the sample runs of a format, with the `evolver` command of the code that writes it.

python -m tests.promises.make_samples tests/promises/format_2 [NAME ...] [--code CHECKOUT]
"""

import argparse
import contextlib
import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.promises import samples
from tests.support import ROOT
from tests.support.endpoint import Endpoint

EVALUATOR = """\
def instances():
    return [{"size": size} for size in range(1, 25)]


def score(program, instance):
    miss = 36 * instance["size"] - program.guess(instance["size"])
    return {"score": -miss / 100, "feedback": f"short by {miss}"}
"""
GRADER = """\
def grade(task, answer):
    return task.answers[0] in answer, f"the answer was {answer}"
"""
MEASURE = """\
digits=$(tr -cd 0-9 < prompt.txt | sed 's/./&+/g')
printf '{"score": %d, "feedback": "more is better"}' "$(( (${digits}0) * $(cat) ))"
"""
APPLICATION = """\
import json
import os
import sys
import urllib.request
from pathlib import Path

task = json.load(sys.stdin)
text = f"{Path('prompt.txt').read_text()} {task['context']} {task['query']}"
body = {"model": "worker", "temperature": 0, "messages": [{"role": "user", "content": text}]}
request = urllib.request.Request(
    os.environ["OPENAI_BASE_URL"] + "/chat/completions",
    json.dumps(body).encode(),
    {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"},
)
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""
CONTROLLER = f"""\
import time

from evolver.engine.interfaces import Directive


class Coach:
    def stop_reason(self, view):
        return None

    async def steer(self, slot):
        assert slot.decide("when", time.time) > 0
        if slot.number != 1:
            return None
        kept = slot.rng("pin").choice(sorted(slot.view.candidates))
        return Directive(hints=("{samples.HINT}",), pinned=frozenset([kept]))
"""
OPTION_COLUMNS = """\
Question,A,B,C,D,Answer
Which planet is the largest?,Mars,Jupiter,Venus,Mercury,B
Which metal is liquid at room temperature?,Iron,Tin,Mercury,Lead,C
Which animal barks?,Dog,Cat,Cow,Hen,A
"""
IDEAS = [{"idea": f"Digit {n}", "method": f"Raise digit {n}"} for n in range(1, 5)]
FLAGS = (
    "--architect-model architect --architect-max-tokens 500 --price architect=1/1 "
    "--population-size 2 --lookahead 3 --tasks-per-eval 12"
)
WORKER_FLAGS = "--worker-model worker --worker-max-tokens 50 --price worker=1/1"


def write_inputs(sample):
    def boxes(gold):
        rows = (
            {"id": f"t{n}", "context": f"Box {n} is shut.", "question": "Its word?", **gold(n)}
            for n in range(24)
        )
        return "".join(json.dumps(row) + "\n" for row in rows)

    files = {
        "seed.py": sample.seed,
        "initial.py": sample.seed,
        "system.md": sample.seed,
        "tasks.jsonl": boxes(lambda n: {"answer": f"w{n}x"}),
        "rubrics.jsonl": boxes(lambda n: {"rubrics": [f"w{n}x is named"]}),
        "evaluation/evaluator.py": EVALUATOR,
        "grader.py": GRADER,
        "controller.py": CONTROLLER,
        "option_columns.csv": OPTION_COLUMNS,
        "sizes.json": json.dumps([*range(1, 25)]),
        "project/prompt.txt": samples.PROMPT,
        "project/measure.sh": MEASURE,
        "app/prompt.txt": samples.PROMPT,
        "app/app.py": APPLICATION,
    }
    words = sample.command.split()
    named = [name for name in files if name in sample.command or str(Path(name).parent) in words]
    for name in named:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(files[name])
    return named


class Stalling:
    """A model that falls silent in mid-search, so that a kill finds proposals under way."""

    def __init__(self, sample):
        self._sample = sample
        self._lock = threading.Lock()
        self._children = self._since = 0
        self.last_call = time.monotonic()
        self.stalled, self.released = threading.Event(), threading.Event()

    def __call__(self, call):
        with self._lock:
            self.last_call = time.monotonic()
            self._children += samples.asks_for_a_child(call)
            self._since += self._children >= self._sample.stalls_at
            # That child never comes. A few more calls are answered, and then none.
            silent = self._since == 1 or self._since > 10
        if silent:
            self.stalled.set()
            self.released.wait()
        return self._sample.respond(call)


def start(arguments):
    command = [sys.executable, "-m", "evolver", *shlex.split(arguments)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)


def evolver(arguments):
    process = start(f"{arguments} --json")
    printed, _ = process.communicate()
    assert process.returncode == 0, arguments
    return json.loads(printed)


def wait_for(condition, process):
    while not (found := condition()):
        assert process.poll() is None, "the run ended too soon"
        time.sleep(0.2)
    return found


def steer_to_a_later_review(process):
    def waiting():
        return evolver("review run")["review"]

    wait_for(Path("run/archive").exists, process)
    for order in (f"--hint '{samples.HINT}'", "--pin seed"):
        wait_for(waiting, process)
        evolver(f"review run --approve {order}")
    wait_for(waiting, process)
    evolver("review run --approve --ban best")
    wait_for(waiting, process)


def run(sample):
    """In the current folder. Returns the URL that the run stored."""
    with Endpoint(sample.respond) as endpoint:
        flags = f"{FLAGS} --base-url {endpoint.url} --generations {sample.generations}"
        if not sample.command.startswith("program"):
            flags += f" {WORKER_FLAGS}"
        if "--knowledge" in sample.command:  # a store with ideas, and an earlier run's case
            Path("ideas.json").write_text(json.dumps(IDEAS))
            embedder = f"--embedding-model embedder --base-url {endpoint.url}"
            evolver(f"knowledge add knowledge.db ideas.json {embedder}")
            evolver(f"{sample.command} {flags} --run-dir earlier --seed 1")
        arguments = f"{sample.command} {flags} --run-dir run"
        if sample.state == "finished":
            evolver(arguments)
            return endpoint.url
        model = Stalling(sample)
        if sample.state == "killed":
            endpoint.respond = model
        process = start(arguments)
        try:
            if sample.state == "review":
                steer_to_a_later_review(process)
            else:
                wait_for(model.stalled.is_set, process)
                wait_for(lambda: time.monotonic() - model.last_call > 4, process)
        finally:
            process.kill()
            process.wait()
            model.released.set()
        return endpoint.url


def make(sample, target):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        inputs, here = write_inputs(sample), Path.cwd()
        url = run(sample)
        samples.relocate("run/run.db", {url: samples.NEUTRAL_URL, here: samples.NEUTRAL_FOLDER})
        databases = ["run/run.db", *map(str, Path().glob("*.db"))]
        for name in databases:
            with contextlib.closing(sqlite3.connect(name)) as connection:
                connection.execute("VACUUM")  # closing then moves the log into the file
            assert here.name.encode() not in Path(name).read_bytes(), f"{name} holds a local path"
        for name in (*inputs, *databases):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(name, target / name)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="default: those that the folder lacks")
    parser.add_argument("--code", type=Path, default=ROOT, help="default: this checkout")
    given = parser.parse_args()
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "EVOLVER_", "EVO_", "ARCHITECT_", "WORKER_", "JUDGE_")):
            del os.environ[name]
    os.environ["PYTHONPATH"] = str(given.code.resolve())
    folder = given.folder.resolve()
    for name in given.names or [name for name in samples.SAMPLES if not (folder / name).exists()]:
        make(samples.SAMPLES[name], folder / name)


if __name__ == "__main__":
    main()
