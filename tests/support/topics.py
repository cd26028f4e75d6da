"""A problem with exact results: the worker is right on the topics that the candidate lists."""

import json
import re
from pathlib import Path

from tests.support import world
from tests.support.endpoint import completion

TOPICS = ("apples", "boats", "clocks", "doors")
KNOWS = re.compile(r"knows:([a-z ]*)\.")

_SHARES = {"validation_share": 0.15, "test_share": 0.15}
_APP = """\
import json, os, sys, urllib.request
from pathlib import Path

task = json.load(sys.stdin)
text = f"{Path('guide.txt').read_text()} {task['context']} {task['query']}"
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}], "temperature": 0})
headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
with urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)) as reply:
    print(json.load(reply)["choices"][0]["message"]["content"])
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


def app():
    """The same as a folder. Returns the settings that differ."""
    Path("app").mkdir(exist_ok=True)
    Path("app/main.py").write_text(_APP)
    Path("app/guide.txt").write_text(guide(TOPICS[0]) + "\n")
    return {"initial": "app", "run": "python3 main.py"}


def train(topic=None):
    """The numbers of the run's train tasks, by their names in the dossier."""
    from evolver.problems import load_problem
    from evolver.settings.merge import resolve

    problem = load_problem(resolve({"initial": "seed.py", "tasks": "tasks.jsonl", **_SHARES}))
    numbers = (int(task.task_id[2:-1]) for task in problem.splits.train)
    named = {f"t{place}": number for place, number in enumerate(numbers, 1)}
    return {name: n for name, n in named.items() if topic in (None, TOPICS[n % len(TOPICS)])}


def command(given):
    """The arguments of `evolver` that start this run."""
    Path("run.json").write_text(json.dumps(given))
    return "evolve", "--config", "run.json", "--json"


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
