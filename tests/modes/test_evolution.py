"""Each mode evolves over HTTP: the worker gets it right only for a child that says CAREFUL."""

import re
from pathlib import Path

import pytest

import baselines
from tests.support import world

MODES = {
    "legacy": ("naive", '{query}"', '{query} CAREFUL"', "## Failure on"),
    "cas": ("cas_seed", "Turn the user's", "CAREFUL. Turn the user's", "FINAL_ANSWER = WORD"),
    "tdg": ("tdg_seed", "Do not answer", "CAREFUL. Do not answer", "test_word passed"),
}


def worker(text):
    if "FINAL_ANSWER" in text:
        return "FINAL_ANSWER = WORD"
    box = re.search(r"Box (\d+)", text)
    word = f"w{box[1]}x" if box and "CAREFUL" in text else "lid"
    if "Turn the user's text" in text:
        return f"WORD = {word!r}"
    if "def test_facts" in text:
        return f"def test_word(answer):\n    assert answer == {word!r}, 'say {word}'"
    told = re.search(r"say (\w+)", text)
    return told[1] if told else word


@pytest.mark.parametrize("mode", MODES)
def test_a_mode_evolves_end_to_end(endpoint, mode):
    name, old, new, evidence = MODES[mode]
    child = baselines.source(name).replace(old, new)
    reply = f"INTENT: take care\n````python\n{child}````"
    server = endpoint(lambda call: reply if call.model == "architect" else worker(call.text))
    small = {"generations": 1, "population_size": 1, "tasks_per_eval": 4}
    result = world.evolve(server.url, initial=None, mode=mode, tasks=40, **small)

    assert Path("run/best.py").read_text() == child
    assert (result.holdout.seed_accuracy, result.holdout.best_accuracy) == (0, 1)
    prompt = [call.text for call in server.calls if call.model == "architect"][-1]
    assert evidence in prompt

    journal = world.history().journal
    labels = journal.tasks.labels()
    analysed = {labels[t.task].split for _, _, t in journal.trials.since() if t.failure_mode}
    assert analysed == {"train"}
