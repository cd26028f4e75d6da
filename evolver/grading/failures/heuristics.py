"""The free analysis of a failed trial: how the run went, then what is wrong with its answer."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from evolver.grading.failures.answers import explain, gold_texts
from evolver.grading.failures.finding import Finding
from evolver.grading.grade import Grade
from evolver.tasks.task import Task
from loaders.contract import Outcome

_METHOD = re.compile(r"<candidate> line \d+, in (\w+)")


class _Sign(NamedTuple):
    """Something that the runtime measured on the way to a failure."""

    stage: str
    seen: str


def diagnose(task: Task, outcome: Outcome, grade: Grade) -> Finding:
    if not grade.graded:
        cause = "The grader gave no verdict, so this says nothing about the answer."
        return Finding("ungraded", 1.0, cause, stage="grading")
    if outcome.status == "answered":
        unmet = tuple(map(str, grade.detail.get("unsatisfied_rubrics", ())))
        finding = replace(explain(task, outcome.answer, unmet), unsatisfied_rubrics=unmet)
    else:
        stage = (_METHOD.findall(outcome.detail) or ["run"])[-1]
        cause = f"No answer: {outcome.detail}."
        finding = Finding(outcome.status, 1.0, cause, stage=stage)
    signs = list(_signs(task, outcome)) if outcome.status in ("answered", "blocked") else []
    if not signs:
        return finding
    return replace(
        finding,
        root_cause=" ".join([finding.root_cause, *(sign.seen for sign in signs)]).strip(),
        stage=signs[0].stage,
    )


def _signs(task: Task, outcome: Outcome) -> Iterator[_Sign]:
    def bare(text: str) -> str:
        return text.strip().rstrip(".").lower()

    golds = set(gold_texts(task)) - {bare(outcome.answer)}
    tested = "raw_test_count" in outcome.metrics
    for step in outcome.steps:
        said = bare(step.text.partition("\n\n")[0])
        if "answer" in step.title and "wrong" not in step.title and said in golds:
            yield _Sign(
                "compile_tests" if tested else "verification",
                f"The right answer was at hand in the step {step.title!r}, and was not kept.",
            )
            break
    if "solver_attempts" in outcome.metrics:
        yield from _solver_signs(outcome)
    if tested:
        yield from _test_signs(outcome)


def _solver_signs(outcome: Outcome) -> Iterator[_Sign]:
    if not outcome.metrics["compiled"]:
        yield _Sign("compile_sandbox", "No solver was tried.")
    elif not outcome.metrics["executed"]:
        yield _Sign(
            "generate_solver", "No solver ran to an answer, so the runtime's fixed prompt was used."
        )
    else:
        yield _Sign("generate_solver", "A solver ran and gave this answer.")


def _test_signs(outcome: Outcome) -> Iterator[_Sign]:
    metrics = outcome.metrics
    written, dropped = metrics["raw_test_count"], metrics["sanitized_test_drop_count"]
    if not metrics["executed"]:
        yield _Sign(
            "compile_tests",
            f"No test checked the answer ({written:g} written, {dropped:g} dropped).",
        )
    elif metrics["test_pass_rate"] == 1:
        blind = metrics["wrong_answer_pass_rate"]
        yield _Sign(
            "compile_tests",
            f"Every test passed this wrong answer, and {blind:.0%} passed a scrambled one.",
        )
    else:
        yield _Sign(
            "generate_answer",
            f"The answer passed {metrics['test_pass_rate']:.0%} of its tests, after "
            f"{metrics['answer_repairs']:g} repairs.",
        )
