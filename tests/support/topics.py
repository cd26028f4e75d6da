"""A problem with exact results: the worker is right on the topics that the candidate lists."""

import json
import re
from pathlib import Path

from tests.support import world
from tests.support.endpoint import completion

TOPICS = ("apples", "boats", "clocks", "doors")
KNOWS = re.compile(r"knows:([a-z ]*)\.")

_SHARES = {"validation_share": 0.15, "test_share": 0.15}
_SCORE = f"""\
missing = [topic for topic in {TOPICS} if topic not in open("guide.txt").read()]
print(*(f"On {{topic}}, the guide says nothing." for topic in missing))
print(4 - len(missing))
"""


def guide(*topics):
    return f"knows:{''.join(f' {topic}' for topic in topics)}."


def source(*topics, first=""):
    """`first` is a statement that runs before the worker is asked."""
    text = world.source().replace("dial-0000", guide(*topics))
    return text.replace("        prompt =", f"        {first}\n        prompt =") if first else text


def record(number):
    topic = TOPICS[number % len(TOPICS)]
    filler = "A clerk filed one more paper.\n" * 30
    return {
        "id": f"id{number}z",
        "context": f"{filler}Crate {number} has the mark context{number}z.\n{filler}",
        "question": f"On {topic}, what is in crate {number}, asks question{number}z?",
        "answer": f"answer{number}z",
    }


def worker(call):
    asked = re.search(r"On (\w+), what is in crate (\d+)", call.text)
    if not asked:
        return completion("OK")
    right = asked[1] in KNOWS.search(call.text)[1].split()
    return completion(f"answer{asked[2]}z" if right else f"guess{asked[2]}z")


def models(architect):
    """For an endpoint. `architect` gets the calls that hold a candidate."""
    return lambda call: (architect if is_brief(call) else worker)(call)


def is_brief(call):
    return call.model == "architect" and "knows:" in json.dumps(call.body)


def flags(url, proposals, tasks=40, **more):
    """A serial run in which every child meets every train task."""
    given = world.flags(url, generations=proposals, population_size=1, lookahead=1)
    Path("seed.py").write_text(source(TOPICS[0]))
    Path("tasks.jsonl").write_text("".join(json.dumps(record(n)) + "\n" for n in range(tasks)))
    return given | _SHARES | {"evaluator": "sample", "tasks_per_eval": tasks, **more}


def train(topic=None):
    """The numbers of the run's train tasks, by their names in the dossier."""
    from evolver.problems import load_problem
    from evolver.settings.merge import resolve

    problem = load_problem(resolve({"initial": "seed.py", "tasks": "tasks.jsonl", **_SHARES}))
    numbers = (int(task.task_id[2:-1]) for task in problem.splits.train)
    named = {f"t{place}": number for place, number in enumerate(numbers, 1)}
    return {name: n for name, n in named.items() if topic in (None, TOPICS[n % len(TOPICS)])}


def command(given, kind):
    """The arguments of `evolver` that start this run, on a protocol or on a folder."""
    if kind == "protocol":
        Path("run.json").write_text(json.dumps(given))
        return "evolve", "--config", "run.json"
    Path("app").mkdir()
    Path("app/score.py").write_text(_SCORE)
    Path("app/guide.txt").write_text(guide(TOPICS[0]) + "\n")
    Path("app/notes.txt").write_text("A second file that may change.\n")
    own = {name: given[name] for name in given.keys() - {"initial", "tasks", *_SHARES}}
    Path("run.json").write_text(json.dumps(own | {"measurements": 1}))
    scoring = ("--evaluate", "python3 score.py", "--files", "*.txt")
    return "program", "app", *scoring, "--config", "run.json"


def calling(*calls, **more):
    """A reply that calls tools, each given as its name and its arguments."""
    body = completion(None, finish="tool_calls")
    body["choices"][0]["message"] |= more | {
        "tool_calls": [
            {
                "id": f"call{place}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": given if isinstance(given, str) else json.dumps(given),
                },
            }
            for place, (name, given) in enumerate(calls)
        ]
    }
    return body


def results(call):
    """What the tools have returned so far in this conversation."""
    return [message["content"] for message in call.messages if message.get("role") == "tool"]
