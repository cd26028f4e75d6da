"""Sample runs of each released format, and the fake model that made them.

`format_N/NAME/` holds a run's input files and `run/run.db`. They are never written again.
"""

import contextlib
import json
import random
import re
import shutil
import sqlite3
import zlib
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from tests.support.endpoint import completion

HERE = Path(__file__).parent
STORED = sorted((run.parts[-3], run.parts[-2]) for run in HERE.glob("format_*/*/run"))
RUN = Path("run")

# A run stores absolute paths and its endpoint. In a sample these stand for them.
NEUTRAL_FOLDER = "/sample"
NEUTRAL_URL = "http://sample.invalid/v1"

HINT = "Mind the third digit."
DIAL = re.compile(r"dial-(\d{4})")

PROTOCOL = """\
from protocols import BaseProtocol

DIAL = "dial-0000"


class Dialled(BaseProtocol):
    def perception(self, context):
        return {"context": context}

    def cognition(self, query, perceived_info):
        prompt = f"{DIAL} {perceived_info['context']} {query}"
        return self._call_llm([{"role": "user", "content": prompt}])

    def verification(self, answer, context):
        return True
"""
WARM_PROTOCOL = PROTOCOL.replace("prompt}])", "prompt}], temperature=0.7)")
PROGRAM = """\
# EVOLVE-BLOCK-START
DIAL = "dial-0000"
# EVOLVE-BLOCK-END


def guess(size):
    return size * sum(map(int, DIAL[-4:]))
"""
PROMPT = "Name the word in the box, with the setting dial-0000.\n"
BUNDLE = f"==> prompt.txt <==\n{PROMPT}\n"

_LETTERS = {"planet": "B", "metal": "C", "animal": "A"}
_SCORER = """\
def score(trial):
    seed = trial["seed"]["tokens"] or 1
    thrift = seed / (seed + trial["metrics"]["tokens"])
    return {"accuracy": trial["metrics"]["score"], "thrift": thrift}
"""
_SKILL = {
    "name": "raise-the-dial",
    "description": "Raise one digit of a dial at a time, and keep what helps",
    "trigger_keywords": ["dial"],
    "steps": [{"action": "Raise one digit", "tool": None}],
    "expected_outcome": "More right answers",
}


@dataclass(frozen=True)
class Sample:
    command: str  # the arguments of `evolver`, beside the models and the limits
    seed: str = PROTOCOL
    state: str = "killed"  # or "finished", or "review": killed while one waits
    generations: int = 5
    stalls_at: int = 7  # the child that a killed run waits for, which must come before it is solved
    has_test: bool = True
    hint: str = ""  # that a committed step gave the architect

    def respond(self, call):
        """Every model. It goes by names and data formats, never by the wording of a prompt."""
        if call.path.endswith("/embeddings"):
            data = [{"index": n, "embedding": _vector(t)} for n, t in enumerate(call.body["input"])]
            return {"data": data, "usage": {"prompt_tokens": 7, "total_tokens": 7}}
        if call.model == "judge" and (rubrics := set(re.findall(r"w\d+x(?= is named)", call.text))):
            met = f"{rubrics.pop()}!" in call.text
            return json.dumps({"requirement_status": ["yes" if met else "no"]})
        if call.model == "architect" and (reply := _side_question(call)):
            return reply
        if not DIAL.search(call.text):
            return "OK"
        if call.model == "architect":
            return completion(self._child(call), prompt_tokens=400, completion_tokens=100)
        return completion(_answer(call.text), prompt_tokens=40, completion_tokens=10)

    def _child(self, call):
        """The parent with one digit changed. Now and then it is broken, and needs a repair."""
        rng = random.Random(call.text.split()[-1])  # the nonce
        digits = list((DIAL.search(call.messages[-1]["content"]) or DIAL.search(call.text))[1])
        place = rng.randrange(len(digits))
        digits[place] = rng.choice([digit for digit in "15789" if digit != digits[place]])
        source = self.seed.replace("0000", "".join(digits))
        if self.seed not in (PROMPT, BUNDLE) and rng.random() < 0.15:
            source = source.replace('DIAL = "', 'DIAL = ("')
        return f"INTENT: turn digit {place + 1}\n```\n{source}```"


def asks_for_a_child(call):
    return call.model == "architect" and not _side_question(call) and bool(DIAL.search(call.text))


def _side_question(call):
    """The architect's reply to a planner's, a scorer's or a knowledge store's request."""
    rules = call.messages[0]["content"]
    if '"open_ended"' in rules:
        thrift = 0.25 if "Open more boxes" in call.text else 0.5  # the second plan differs
        plan = {
            "description": "Open more boxes.",
            "measures": {"accuracy": "the user's grade", "thrift": "fewer tokens than the seed"},
            "weights": {"accuracy": 1, "thrift": thrift},
            "targets": ["score >= seed"],
            "open_ended": True,
        }
        return f"```json\n{json.dumps(plan)}\n```"
    if "def score(trial)" in rules:
        return f"```python\n{_SCORER}```"
    by_key = {
        '"quality_score"': {"quality_score": 0.9, "reusability_score": 0.7},
        '"same"': {"same": True},
        '"trigger_keywords"': _SKILL,
        '"ideas"': {"ideas": [1]},
    }
    return next((json.dumps(reply) for key, reply in by_key.items() if key in rules), None)


def _answer(text):
    """The higher the dial's digits, the more often it is right."""
    accuracy = 0.15 + sum(map(int, DIAL.search(text)[1])) / 30
    if box := re.search(r"Box (\d+)", text):
        task, right = box[1], f"w{box[1]}x!"
    else:
        task, right = next(pair for pair in _LETTERS.items() if pair[0] in text)
    return right if random.Random(task).random() < accuracy else "unsure"


def _vector(text):
    counts = [0.0] * 16
    for word in text.split():
        counts[zlib.crc32(word.encode()) % len(counts)] += 1
    return counts


_EVOLVE = "evolve seed.py --tasks tasks.jsonl"
_PROGRAM = "program initial.py evaluation/evaluator.py"
_OPTIMIZE = "optimize prompt system.md --tasks tasks.jsonl"

SAMPLES = {
    "protocol_finished": Sample(_EVOLVE, state="finished", generations=2),
    "protocol_killed": Sample(_EVOLVE),
    "program_finished": Sample(_PROGRAM, PROGRAM, state="finished", generations=2),
    "program_killed": Sample(_PROGRAM, PROGRAM),
    "prompt_finished": Sample(_OPTIMIZE, PROMPT, state="finished", generations=2),
    "prompt_killed": Sample(_OPTIMIZE, PROMPT),
    "traces": Sample(f"{_EVOLVE} --traces 2", generations=6),
    "goal": Sample(
        f"{_EVOLVE} --goal 'accurate, with few tokens' --require 'calls <= 1' "
        "--review semi-pilot --goal-generations 1 --goal-patience 9",
        state="review",
        hint=HINT,
    ),
    "knowledge": Sample(
        f"{_EVOLVE} --knowledge knowledge.db --embedding-model embedder", stalls_at=2
    ),
    "judge": Sample("evolve seed.py --tasks rubrics.jsonl --judge-model judge", WARM_PROTOCOL),
    "user_files": Sample(
        f"{_EVOLVE} --grader grader.py:grade --controller controller.py:Coach", hint=HINT
    ),
    "option_columns": Sample(
        "evolve seed.py --tasks option_columns.csv", stalls_at=3, has_test=False
    ),
    "folder": Sample(
        "program project --files prompt.txt --evaluate 'sh measure.sh' --instances sizes.json",
        BUNDLE,
    ),
    "application": Sample(
        "evolve app --files prompt.txt --run 'python3 -S app.py' --tasks tasks.jsonl", BUNDLE
    ),
}


def restore(name, url=NEUTRAL_URL, stored_in="format_1"):
    """Copy a sample into the current folder, as if it had been made here against `url`.

    Returns the run's folder.
    """
    shutil.copytree(HERE / stored_in / name, ".", dirs_exist_ok=True)
    relocate(RUN / "run.db", {NEUTRAL_URL: url, NEUTRAL_FOLDER: Path.cwd()})
    return RUN


def relocate(database, places):
    """Change the paths and URLs that a run stored. Plain SQL, so that its format stays as it is."""
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        # A place begins a JSON string, or follows a comma in a list of components.
        for table, pair, before in product(("decisions", "events"), places.items(), '",'):
            texts = [before + json.dumps(str(place))[1:-1] for place in pair]
            connection.execute(f"UPDATE {table} SET body = replace(body, ?, ?)", texts)
