"""CaS mode: compile the context to code, then solve the query with code that runs after it."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from loaders.contract import CallRefused, Host, Job, Outcome, TaskLimits
from loaders.runtimes.generated import Workbench
from loaders.runtimes.sanitize import Code, sanitize
from loaders.session import CONTEXT, run_session
from protocols.text import shorten
from sandbox import ChildFailed, Sandbox

ATTEMPTS = 3
_QUOTED_CHARS = 2000


async def run_cas(job: Job, host: Host, sandbox: Sandbox, limits: TaskLimits) -> Outcome:
    return await run_session(lambda s: _cas(Workbench(s)), job, host, sandbox, limits)


def assess_cas(outcome: Outcome, score: float) -> Mapping[str, float]:
    executed, compiled = (outcome.metrics.get(name, 0.0) for name in ("executed", "compiled"))
    return {"fitness": 0.8 * score + 0.1 * executed + 0.1 * compiled}


async def _cas(bench: Workbench) -> Outcome:
    session = bench.session
    session.metrics.update(compiled=0, executed=0, solver_attempts=0, used_fallback=0)
    reply = await session.call("compile_sandbox", CONTEXT, returns=str)
    world = await _build(bench, reply, "sandbox code")
    if world.fault:
        reply = await bench.repair(world.source, world.fault)
        world = await _build(bench, reply, "repaired sandbox code")
    if world.fault:
        detail = f"the sandbox code did not run, even after a repair: {world.fault}"
        return Outcome(status="blocked", detail=detail)
    session.metrics["compiled"] = 1

    feedback = ""
    for attempt in range(1, ATTEMPTS + 1):
        session.metrics["solver_attempts"] = attempt
        query = session.job.query + feedback
        reply = await session.call("generate_solver", query, world.source, returns=str)
        solver = await asyncio.to_thread(sanitize, reply, bench.rules, world.source)
        session.note(f"solver {attempt}", solver.source)
        answer, fault = await _solve(bench, world, solver)
        if not fault:
            session.metrics["executed"] = 1
            return Outcome(status="answered", answer=answer)
        session.note(f"solver {attempt} failed", fault)
        feedback = (
            f"\n\nSolver {attempt} failed: {fault}\nIts code was:\n"
            f"{shorten(solver.source, _QUOTED_CHARS)}\nWrite one that works and sets FINAL_ANSWER."
        )
    return await _fall_back(bench, fault)


async def _build(bench: Workbench, reply: str, title: str) -> Code:
    code = await asyncio.to_thread(sanitize, reply, bench.rules)
    bench.session.note(title, code.source)
    if not code.fault:
        try:
            async with bench.child(code.source) as call:
                await call("execute", source=code.source, name="sandbox")
        except ChildFailed as failure:
            code = replace(code, fault=failure.cause)
    if code.fault:
        bench.session.note(f"{title} failed", code.fault)
    return code


async def _solve(bench: Workbench, world: Code, solver: Code) -> tuple[str, str]:
    """The answer, or else why there is none."""
    if solver.fault:
        return "", solver.fault
    try:
        async with bench.child(world.source + solver.source) as call:
            await call("execute", source=world.source, name="sandbox")
            answer = await call("solve", source=solver.source)
    except ChildFailed as failure:
        return "", failure.cause
    if isinstance(answer, str) and answer.strip():
        return answer, ""
    return "", "it left FINAL_ANSWER unset or empty at the top level"


async def _fall_back(bench: Workbench, fault: str) -> Outcome:
    bench.session.metrics["used_fallback"] = 1
    try:
        answer, trouble = await bench.answer(), "the direct answer was empty"
    except CallRefused as refusal:
        answer, trouble = "", str(refusal)
    if not answer:
        detail = f"all {ATTEMPTS} solvers failed (the last: {fault}), and {trouble}"
        return Outcome(status="blocked", detail=detail)
    bench.session.note("direct answer, since no solver worked", answer)
    return Outcome(status="answered", answer=answer)
