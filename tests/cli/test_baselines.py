import json
import re
from itertools import count
from pathlib import Path

import pytest

from tests.cli.conftest import BETTER
from tests.support.cli import evolver


def test_a_seed_is_set_against_the_first_task_by_task(settings):
    Path("better.py").write_text(BETTER)
    given = ("--config", "run.json", "--max-samples", "8")
    naive, better = evolver("baselines", "naive", "better.py", *given, "--json").json
    gain = better["gain"]
    assert naive["gain"] is None
    assert (gain["against"], gain["mean"], gain["fixed"], gain["broken"]) == ("naive", 1, 8, 0)
    assert gain["ci_low"] > 0 and gain["verdict"] == "improved"
    table = evolver("baselines", "better.py", "naive", *given).stdout
    assert re.search(r"naive +better.py +-100.0 points +-100.0 to -\S+ +0 +8 +worse", table)


def test_each_of_votes_samples_is_a_call_of_its_own(endpoint):
    turn = count()
    model = endpoint(lambda call: "xyzyy"[next(turn)] if "Which?" in call.text else "ok")
    Path("t.jsonl").write_text(json.dumps({"question": "Which?", "answer": "y"}))
    given = ("--tasks", "t.jsonl", "--worker-model", "m", "--base-url", model.url, "--json")
    [result] = evolver("try", "vote", *given).json["results"]
    assert (result["answer"], result["calls"], next(turn)) == ("y", 5, 5)


def test_the_gain_is_by_the_metric_that_was_asked_for(endpoint):
    model = endpoint(lambda call: "spam" if "exact" in call.text else "ham")
    Path("better.py").write_text(BETTER)
    rows = (f"Mail {n},{'ham' if n else 'spam'}" for n in range(4))
    Path("t.csv").write_text("\n".join(["text,label", *rows]))
    given = ("--tasks", "t.csv", "--worker-model", "m", "--base-url", model.url, "--json")
    ham, spam = evolver("baselines", "naive", "better.py", *given, "--metric", "macro_f1").json
    assert (ham["macro_f1"], spam["macro_f1"]) == pytest.approx((3 / 7, 1 / 5))
    assert spam["gain"]["mean"] == pytest.approx(1 / 5 - 3 / 7)
