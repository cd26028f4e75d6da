"""The dial problem of `world`, for prompts: an answer's accuracy follows the digits in the text."""

import json
import random
import re
from pathlib import Path

from evolver.api.prompts import optimize as real_optimize
from tests.support import world
from tests.support.endpoint import completion

PROMPT = "# Role\nYou open boxes.\n\n# Rules\nSet dial-0000.\n"
VERDICT = {
    "error_types": ["format_error"],
    "action_vector": ["turn the dial up"],
    "candidate_injects": ["Prefer high digits."],
    "rationale": "It gave up.",
}
_FIRST_FENCE = re.compile(r"^(`{3,})\w*\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)


def solve(prompt, context):
    """An agent that needs no model. The last dial in the prompt counts."""
    box, dial = re.search(r"Box (\d+)", context)[1], world.DIAL.findall(prompt)[-1]
    right = random.Random(box).random() < world.true_accuracy(f"dial-{dial}")
    return f"w{box}x" if right else "unsure"


def shown(call):
    """The source that the architect is asked to edit."""
    return _FIRST_FENCE.search(call.messages[-1]["content"])[2]


def reply_with(text):
    return f"INTENT: turn the dial\n```\n{text}\n```"


def respond(call):
    """Worker, judge and architect, for any candidate that holds a dial."""
    if "Assess this response" in call.text:
        reference, response = re.findall(r"<(?:reference|response)-\w+>\n(.*)", call.text)
        leaky = [*VERDICT["candidate_injects"], f"Say {reference}."]
        return json.dumps(
            {**VERDICT, "candidate_injects": leaky, "score": int(reference == response)}
        )
    if call.text.startswith("You review"):
        return "The dial is too low."
    if call.text.startswith("You are the architect"):
        rng, parent = random.Random(call.text), shown(call) or "Set dial-5555."
        at = rng.randrange(*world.DIAL.search(parent).span(1))
        child = parent[:at] + str(rng.randrange(3, 10)) + parent[at + 1 :]
        return completion(reply_with(child), prompt_tokens=400, completion_tokens=100)
    if not world.DIAL.search(call.text):
        return "OK"
    return completion(solve(call.text, call.text), prompt_tokens=40, completion_tokens=10)


def optimize(url, what="prompt", prompt=PROMPT, name="system.md", tasks=30, **more):
    Path(name).write_text(prompt)
    flags = {**world.flags(url, tasks=tasks), "initial": None, "tasks_per_eval": 8, **more}
    return real_optimize(what, name, **flags)
