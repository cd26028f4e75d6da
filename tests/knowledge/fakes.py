"""The remote models of these tests, and what they are asked about."""

import json
import re
import zlib
from dataclasses import replace

from evolver.knowledge.record import Record, record_id
from evolver.models.vectors import Embedding, pack
from tests.support import world

EMBEDDER = "embedder"
SKILL = {
    "name": "sort-rows",
    "description": "Sort the rows of a table by their date in ascending order before comparing",
    "trigger_keywords": ["sort"],
    "steps": [{"action": "Read {table}", "tool": "read"}, {"action": "Sort it", "tool": None}],
    "tools_used": ["read"],
    "parameters": {"table": "which one"},
    "preconditions": {},
    "expected_outcome": "Sorted rows",
}


def words(text):
    """A vector that counts words, so that like a real one it finds shared wording."""
    counts = [0.0] * 128
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(word.encode()) % len(counts)] += 1
    return counts


def embedding(text, model=EMBEDDER):
    return Embedding(model, pack(words(text)))


def record(text, kind="idea", **more):
    made = Record(id=record_id(kind, text), kind=kind, name=text, description="", status="approved")
    return replace(made, **{"embedding": embedding(text), **more})


def state(number=0, **more):
    steps = [{"tool": "read", "result": step} for step in range(3)]
    told = {"reflection": {"success": True, "summary": f"work {number}"}, "tool_results": steps}
    return {**told, "agent_id": "analyst", "session_id": f"s{number}", **more}


class Model:
    """Answers each question of the knowledge layer with an attribute, which may be a function."""

    def __init__(self):
        self.skill = SKILL
        self.same = {"same": True}
        self.rating = {"quality_score": 0.9, "reusability_score": 0.7}
        self.choice = {"ideas": [1]}

    def __call__(self, call):
        if call.path.endswith("/embeddings"):
            data = [{"index": n, "embedding": words(t)} for n, t in enumerate(call.body["input"])]
            return {"data": data[::-1], "usage": {"prompt_tokens": 7, "total_tokens": 7}}
        openings = {
            "Draw one reusable skill": self.skill,
            "These two skills": self.same,
            "Rate this skill": self.rating,
            "We are improving": self.choice,
        }
        for opening, reply in openings.items():
            if call.text.startswith(opening):
                reply = reply(call) if callable(reply) else reply
                fenced = isinstance(reply, dict)
                return f"Here it is:\n```json\n{json.dumps(reply)}\n```" if fenced else reply
        return world.respond(call)
