"""TDG mode: write tests, answer, and repair the answer until it passes them."""

import asyncio
import string
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from loaders.contract import CallRefused, Host, Job, Outcome, TaskLimits
from loaders.runtimes.generated import Workbench
from loaders.runtimes.sanitize import Code, salvage_tests, sanitize_tests
from loaders.session import CONTEXT, MESSAGES, OutOfCalls, run_session
from protocols.text import shorten
from sandbox import ChildFailed, Sandbox

REPAIRS = 2
_QUOTED_CHARS = 8000
_CAUSE_CHARS = 400
_TESTS_OWN_FAULTS = ("NameError", "UnboundLocalError", "ImportError", "OracleFailed")
_METRICS = (
    *("compiled", "executed", "test_pass_rate", "wrong_answer_pass_rate"),
    *("raw_test_count", "sanitized_test_drop_count", "answer_repairs", "used_fallback"),
)
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)


class Result(NamedTuple):
    state: Literal["passed", "failed", "broken"]  # a broken test says nothing about the answer
    cause: str = ""


Results = Mapping[str, Result]


async def run_tdg(job: Job, host: Host, sandbox: Sandbox, limits: TaskLimits) -> Outcome:
    return await run_session(lambda s: _tdg(Workbench(s)), job, host, sandbox, limits)


def assess_tdg(outcome: Outcome, score: float) -> Mapping[str, float]:
    measured = dict.fromkeys(_METRICS, 0.0) | dict(outcome.metrics)
    false_positive = float(measured["test_pass_rate"] == 1 and score < 1)
    fitness = (
        0.55 * score
        + 0.25 * measured["test_pass_rate"]
        + 0.15 * measured["executed"]
        + 0.05 * measured["compiled"]
        - 0.5 * false_positive
        - 0.2 * measured["wrong_answer_pass_rate"]
    )
    return {"fitness": fitness, "false_positive": false_positive}


async def _tdg(bench: Workbench) -> Outcome:
    session, metrics = bench.session, bench.session.metrics
    metrics.update(dict.fromkeys(_METRICS, 0))
    suite = await _compile_tests(bench)
    metrics["compiled"] = int(bool(suite.tests))
    metrics["raw_test_count"] = len(suite.tests) + len(suite.dropped)
    metrics["sanitized_test_drop_count"] = len(suite.dropped)
    if suite.dropped:
        session.note("dropped tests", "\n".join(suite.dropped))

    query = session.job.query
    answer = await session.call("generate_answer", CONTEXT, query, MESSAGES, returns=str)
    if not answer.strip():
        metrics["used_fallback"] = 1
        answer = await bench.answer()
    if not answer:
        detail = "generate_answer gave an empty answer, and so did the model when asked directly"
        return Outcome(status="blocked", detail=detail)
    if not suite.tests:
        session.note("no usable tests", suite.fault or "no `def test_*(answer)` is left to run")
        return Outcome(status="answered", answer=answer)

    answer, results = await _improve(bench, suite, answer)
    metrics["executed"] = int(_count(results, "broken") < len(results))
    metrics["test_pass_rate"] = _count(results, "passed") / len(results)
    # Last, so that its oracle calls cannot starve a repair.
    decoy = _scrambled(answer, session.job.seed)
    probe = await _run_tests(bench, suite, decoy, results, "a scrambled, surely wrong answer")
    passed = _count(probe, "passed")
    metrics["wrong_answer_pass_rate"] = passed / (passed + _count(probe, "failed") or 1)
    return Outcome(status="answered", answer=answer)


async def _compile_tests(bench: Workbench) -> Code:
    session = bench.session
    try:
        reply = await session.call("compile_tests", CONTEXT, session.job.query, returns=str)
    except ChildFailed as failure:
        if failure.kind != "raised":
            raise
        return Code("", f"compile_tests raised {failure.cause}")
    suite = await _load(bench, await asyncio.to_thread(sanitize_tests, reply, bench.rules), "tests")
    # The last call is the answer's, which matters more than its tests.
    if suite.fault and session.calls + 1 < session.limits.model_calls:
        try:
            reply = await bench.repair(suite.source, suite.fault)
        except CallRefused as refusal:
            session.note("the tests were not repaired", str(refusal))
        else:
            repaired = await asyncio.to_thread(sanitize_tests, reply, bench.rules)
            repaired = await _load(bench, repaired, "repaired tests")
            suite = repaired if repaired.tests else suite
    if suite.fault.startswith("syntax"):
        salvaged = await asyncio.to_thread(salvage_tests, suite.source, bench.rules)
        if salvaged.tests:
            suite = await _load(bench, salvaged, "tests that are valid Python")
    return suite


async def _load(bench: Workbench, suite: Code, title: str) -> Code:
    """The suite, or its fault if the code that its tests share does not run."""
    bench.session.note(title, suite.source)
    fault = suite.fault
    for source in suite.tests.values():
        try:
            async with bench.child(source) as call:
                await call("execute", source=source, name="tests")
            return suite
        except ChildFailed as failure:
            fault = failure.cause
            if failure.kind != "raised":  # waiting out a timeout once is enough
                break
    if not fault:
        return suite
    bench.session.note(f"{title} failed to load", fault)
    lost = (f"{name}: the file does not load" for name in suite.tests)
    return replace(suite, fault=fault, tests={}, dropped=(*suite.dropped, *lost))


async def _improve(bench: Workbench, suite: Code, answer: str) -> tuple[str, Results]:
    """The answer that passes most tests; of equals, the earliest."""
    best = answer, (results := await _run_tests(bench, suite, answer, {}, "the draft answer"))
    for attempt in range(1, REPAIRS + 1):
        failed = {name: result for name, result in results.items() if result.state == "failed"}
        if not failed:
            break
        try:
            repaired = await bench.answer(
                f"Answer {attempt} was:\n{shorten(answer, _QUOTED_CHARS)}",
                f"It failed these checks:\n{_report(failed)}",
                f"The checks are:\n{shorten(suite.source, _QUOTED_CHARS)}",
                "Correct the answer. Where a check contradicts the task, follow the task.",
            )
        except (CallRefused, OutOfCalls) as trouble:
            bench.session.note("the answer was not repaired", str(trouble))
            break
        bench.session.metrics["answer_repairs"] = attempt
        if repaired in ("", answer.strip()):
            bench.session.note(f"repair {attempt} changed nothing", repaired)
            break
        answer = repaired
        results = await _run_tests(bench, suite, answer, results, f"repaired answer {attempt}")
        if _count(results, "passed") > _count(best[1], "passed"):
            best = answer, results
    return best


async def _run_tests(
    bench: Workbench, suite: Code, answer: str, before: Results, title: str
) -> Results:
    """Run each test in a child of its own. One that was broken `before` is not run again."""
    results = {name: result for name, result in before.items() if result.state == "broken"}
    for name, source in suite.tests.items():
        if name not in results:
            results[name] = await _run_test(bench, source, name, answer)
    passed = f"{_count(results, 'passed')} of {len(results)} passed"
    bench.session.note(
        f"tests on {title}", f"{shorten(answer, 500)}\n\n{passed}\n{_report(results)}"
    )
    return results


async def _run_test(bench: Workbench, source: str, name: str, answer: str) -> Result:
    loaded = False
    try:
        async with bench.child(source) as call:
            await call("execute", source=source, name="tests")
            loaded = True
            await call("test", name=name, answer=answer)
    except OutOfCalls as excess:
        return Result("broken", str(excess))
    except ChildFailed as failure:
        judged = failure.kind == "raised" and not failure.cause.startswith(_TESTS_OWN_FAULTS)
        return Result("failed" if loaded and judged else "broken", failure.cause)
    return Result("passed")


def _count(results: Results, state: str) -> int:
    return sum(result.state == state for result in results.values())


def _report(results: Results) -> str:
    return "\n".join(
        f"{name} {state}" + (f": {shorten(cause, _CAUSE_CHARS)}" if cause else "")
        for name, (state, cause) in results.items()
    )


def _scrambled(answer: str, seed: int) -> str:
    """The answer's shape with every letter and digit changed: only tests of content reject it."""
    shift = 1 + seed % 9
    table = {ord(c): chr(ord(c) ^ 1) for c in set(answer) if c.isalnum()}
    for alphabet in _ALPHABETS:
        table.update(zip(map(ord, alphabet), alphabet[shift:] + alphabet[:shift], strict=True))
    scrambled = answer.translate(table)
    return scrambled if scrambled != answer else f"{answer} x"
