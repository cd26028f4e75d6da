"""A scorer: model-written code that measures trials. It is validated and confined as any other."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from loaders import chain
from loaders.chain.rules import Rules
from loaders.contract import Checked, Rejection
from loaders.imports import STANDARD_IMPORTS
from sandbox import ChildFailed, Limits, Sandbox

Measures = dict[str, float]

BRIEF = f"""\
A scorer is one Python 3.11 file that defines `def score(trial)`. It returns a dict with a number
from 0 to 1 for each measure; higher is better. `trial` is a dict:
- "answer": the candidate's answer to one task, which may be empty
- "query", "context": the task's texts
- "source": the candidate's own text
- "metrics": what the engine measured, by name. metrics["score"] is the user's own grade.
- "seed": the seed's mean of each metric, to scale by. A mean may be 0 or negative.
There are no gold answers, files, network or model calls, and nothing is kept between trials.
Allowed imports: {", ".join(STANDARD_IMPORTS)}. No `while`, eval, exec or open."""


def validate(source: str) -> Checked:
    """The validation chain. Never runs `source`."""
    return chain.validate(source, Rules(), _check_contract)


def _check_contract(tree: ast.Module) -> Rejection | None:
    found = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == "score"]
    if not found:
        return Rejection("contract", None, "define a top-level function `score(trial)`")
    arguments = found[-1].args
    if len(arguments.posonlyargs) + len(arguments.args) != 1:
        return Rejection("contract", found[-1].lineno, "`score` must take one argument, the trial")
    return None


async def run(
    source: str,
    names: Sequence[str],
    trials: Iterable[Mapping[str, Any]],
    sandbox: Sandbox,
    limits: Limits,
) -> list[Measures | str]:
    """The measures of each trial, or what went wrong with it, from one confined child.

    If the child dies the list ends early. Only the first trial is ever blamed for that, since the
    limits are shared by all.
    """
    results: list[Measures | str] = []
    async with sandbox.child(
        "loaders.scorer_guest", limits=limits, preload=STANDARD_IMPORTS
    ) as child:
        try:
            await child.call("load", {"source": source, "imports": STANDARD_IMPORTS})
            for trial in trials:
                try:
                    results.append(_measures(await child.call("score", {"trial": trial}), names))
                except ChildFailed as failure:
                    if failure.kind != "raised":
                        raise
                    results.append(failure.cause)
        except ChildFailed as failure:
            return results or [failure.cause]
    return results


def _measures(result: object, names: Sequence[str]) -> Measures | str:
    if not isinstance(result, dict):
        return f"`score` must return a dict with {', '.join(names)}, not {result!r:.60}"
    for name in names:
        if name not in result:
            return f"the result of `score` has no measure {name!r}"
        if not isinstance(result[name], int | float) or not 0 <= result[name] <= 1:
            return f"the measure {name!r} must be a number from 0 to 1, not {result[name]!r:.60}"
    return {name: float(result[name]) for name in names}
