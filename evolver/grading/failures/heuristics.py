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
_REMEDIES = {
    "error": "Mend the line named. Expect replies that are empty or in another form.",
    "timeout": "Bound every loop, and avoid nested repeats in regular expressions.",
    "crashed": "Avoid deep recursion and huge values.",
    "limit": "Stay within the limit named, also when every retry is taken.",
    "refused": "If the request was too long, shorten it with self._prepare_prompt_text.",
    "blocked": "No answer always scores 0: see in the steps what was turned down, and why.",
}


class _Sign(NamedTuple):
    """Something that the runtime measured on the way to a failure."""

    stage: str
    seen: str
    action: str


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
        finding = Finding(outcome.status, 1.0, cause, (_REMEDIES[outcome.status],), stage=stage)
    signs = list(_signs(task, outcome)) if outcome.status in ("answered", "blocked") else []
    if not signs:
        return finding
    general = finding.repair_actions if outcome.status == "answered" else ()
    return replace(
        finding,
        root_cause=" ".join([finding.root_cause, *(sign.seen for sign in signs)]).strip(),
        repair_actions=(*(sign.action for sign in signs), *general),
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
                "Loosen the check that turned it down: test only what the task surely demands.",
            )
            break
    if "solver_attempts" in outcome.metrics:
        yield from _solver_signs(outcome)
    if tested:
        yield from _test_signs(outcome)


def _solver_signs(outcome: Outcome) -> Iterator[_Sign]:
    if not outcome.metrics["compiled"]:
        yield _Sign(
            "compile_sandbox",
            "No solver was tried.",
            "Ask for shorter and plainer code, or build the sandbox in compile_sandbox itself.",
        )
    elif not outcome.metrics["executed"]:
        yield _Sign(
            "generate_solver",
            "No solver ran to an answer, so the runtime's fixed prompt was used.",
            "Prevent the solvers' errors in the steps: show the worker a short solver to imitate.",
        )
    else:
        yield _Sign(
            "generate_solver",
            "A solver ran and gave this answer.",
            "See in the steps whether the sandbox lost the fact or the solver misread it.",
        )


def _test_signs(outcome: Outcome) -> Iterator[_Sign]:
    metrics = outcome.metrics
    written, dropped = metrics["raw_test_count"], metrics["sanitized_test_drop_count"]
    if not metrics["executed"]:
        yield _Sign(
            "compile_tests",
            f"No test checked the answer ({written:g} written, {dropped:g} dropped).",
            "Show the worker one short `def test_x(answer):` to imitate.",
        )
    elif metrics["test_pass_rate"] == 1:
        blind = metrics["wrong_answer_pass_rate"]
        yield _Sign(
            "compile_tests",
            f"Every test passed this wrong answer, and {blind:.0%} passed a scrambled one.",
            "Ask for tests of content: these check little but form."
            if blind >= 0.5
            else "The tests share the answer's mistake: derive them from quoted passages.",
        )
    else:
        yield _Sign(
            "generate_answer",
            f"The answer passed {metrics['test_pass_rate']:.0%} of its tests, after "
            f"{metrics['answer_repairs']:g} repairs.",
            "See in the steps whether the failing tests are right; if so, have their messages say "
            "what to change.",
        )
