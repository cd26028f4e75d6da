"""Replies with the grade that a careful reader gives them. All are model-labelled."""

import json
from pathlib import Path

import pytest

from evolver.grading import algebra
from evolver.grading.choose import choose_grader
from evolver.settings.tasks import TaskSettings
from evolver.tasks.reader import tasks_from_records
from loaders.contract import Outcome

pytestmark = pytest.mark.anyio

CASES = sorted(Path(__file__).with_name("cases").glob("*.jsonl"))


@pytest.mark.parametrize("extra", [True, False], ids=["with math-verify", "without"])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
async def test_the_default_grader_agrees(path, extra, monkeypatch):
    if not extra:
        monkeypatch.setattr(algebra, "version", lambda: None)
    misgraded = []
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        record = {key: case[key] for key in ("question", "choices", "answer") if key in case}
        (task,) = tasks_from_records([record], ()).tasks
        grader, _ = choose_grader([task], TaskSettings())
        grade = await grader.grade(task, Outcome(status="answered", answer=case["reply"]), None)
        right = case["right"] and (extra or not case.get("needs_algebra"))
        if grade.score != right:
            misgraded.append(
                f"{grader.name} gave {grade.score:g}: {case['answer']!r} {case['reply']!r}"
            )
    assert not misgraded, "\n".join(misgraded)
