"""The frameworks' examples, unchanged, from the seed to the verdict. A tutorial runs `rag`."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import evolver
from archive.usage import Usage
from evolver.models.wire import responses_body
from tests.support import ROOT
from tests.support.endpoint import completion

EXAMPLES = ROOT / "examples"
# An interpreter that has LangChain and DSPy, which are too large to install for every run of tests.
FRAMEWORKS = os.environ.get("FRAMEWORKS_PYTHON", sys.executable)
BRIEF = "Reply with the answer alone."


def edit(path, old, new):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def evolve(endpoint, folder, command, tasks, worker, reply):
    """Returns the result, and what the architect was shown."""
    model = endpoint(
        lambda call: (
            "OK" if "word OK" in call.text else (reply if call.model == "big" else worker(call))
        )
    )
    result = evolver.evolve(
        EXAMPLES / folder,
        tasks,
        run=f"{command} --lines",
        stay_up=1,
        run_dir="run",
        base_url=model.url,
        worker_model="small",
        architect_model="big",
        generations=1,
        outage_timeout=1,
        population_size=1,
    )
    assert result.to_json()["holdout"]["verdict"] == "improved"
    assert (result.usage.calls, result.usage.tokens) == (len(model.calls), 15 * len(model.calls))
    return result, [call.text for call in model.calls if call.model == "big"][-1]


def product(text):
    a, b = re.search(r"(\d+) times (\d+)", text).groups()
    return int(a), int(b)


def tool_user(call):
    if call.messages[-1]["role"] == "tool":
        return call.messages[-1]["content"] if BRIEF in call.text else "It is large."
    arguments = json.dumps(dict(zip("ab", product(call.text), strict=True)))
    function = {"name": call.body["tools"][0]["function"]["name"], "arguments": arguments}
    body = completion(None, finish="tool_calls")
    body["choices"][0]["message"]["tool_calls"] = [
        {"id": "c", "type": "function", "function": function}
    ]
    return body


def field_filler(call):
    a, b = product(call.text)
    answer = a * b if BRIEF in str(call.body) else "large"
    text = f"<plan>\nMultiply.\n</plan>\n\n<answer>\n{answer}\n</answer>"
    is_chat = call.path.endswith("completions")
    return text if is_chat else responses_body("r", call.model, text, Usage(1, 10, 5))


@pytest.mark.parametrize(
    ("package", "folder", "file", "worker", "line", "traced"),
    [
        (
            "langchain_openai",
            "langchain_agent",
            "agent.py",
            tool_user,
            'SYSTEM = "{}"',
            "[calls multiply(",
        ),
        (
            "dspy",
            "dspy_program",
            "program.py",
            field_filler,
            '    """{}"""',
            "</plan>",
        ),
    ],
    ids=["LangChain", "DSPy"],
)
def test_a_framework_needs_no_adapter(endpoint, package, folder, file, worker, line, traced):
    look = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({package!r}))"
    if subprocess.run([FRAMEWORKS, "-c", look], check=False).returncode:
        pytest.skip(f"{package} is not installed; FRAMEWORKS_PYTHON may name a Python that has it")
    tasks = [{"question": f"What is {n} times 37?", "answer": str(n * 37)} for n in range(41, 101)]
    reply = edit(file, line.format("You help with arithmetic."), line.format(BRIEF))
    _, shown = evolve(endpoint, folder, f"{shlex.quote(FRAMEWORKS)} {file}", tasks, worker, reply)
    assert traced in shown
