"""Vote on the model's reply, and tidy the answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import libcst as cst

from evolver.architect.offline import tree
from evolver.architect.offline.edit import Edit, Material
from evolver.architect.offline.graft import on_seed, with_steps
from evolver.architect.offline.tree import SeedTree


@on_seed
def vote(seed: SeedTree, material: Material) -> Edit | None:
    if "_vote" in seed.methods:  # votes on votes would use up the task's calls
        return None
    asks = [call for call in tree.calls(seed.module, "_call_llm") if call.args]
    asks = [call for call in asks if call.args[0].keyword is None and not call.args[0].star]
    if not asks:
        return None
    call, samples = material.rng.choice(asks), material.rng.choice((3, 5))
    settings = cst.parse_expression(f"self._vote(messages, temperature=0.7, samples={samples})")
    voting = cst.ensure_type(settings, cst.Call)
    voting = tree.replace(voting, voting.args[0].value, call.args[0].value)
    return with_steps(seed.replacing(call, voting), f"Vote among {samples} replies", "_vote")


def answer_step(
    step: str, intent: str, *, with_query: bool = False, **choices: Sequence[float]
) -> Callable[[Material], Edit | None]:
    """An operator that passes the answer through `step`, with one value of each choice."""

    def add(seed: SeedTree, material: Material) -> Edit | None:
        method = seed.method(*tree.ANSWERING)
        if not method or tree.calls(method, step) or len(names := tree.parameters(method)) < 3:
            return None
        values = {name: material.rng.choice(options) for name, options in choices.items()}
        query = [names[1 if method.name.value == "cognition" else 2]] if with_query else []
        arguments = ", ".join(["answer", *query, *(f"{k}={v}" for k, v in values.items())])
        tidied = _before_returning(method, f"answer = self.{step}({arguments})")
        return with_steps(seed.replacing(method, tidied), intent.format(**values), step)

    return on_seed(add)


def _before_returning(method: cst.FunctionDef, line: str) -> cst.FunctionDef:
    """Name the last returned value `answer`, and run `line` on it."""
    *body, last = tree.statements(method)
    match last:
        case cst.SimpleStatementLine(body=[cst.Return(value=cst.BaseExpression() as value)]):
            if tree.code(value) != "answer":
                naming = cst.Assign([cst.AssignTarget(cst.Name("answer"))], value)
                body.append(last.with_changes(body=[naming]))
            ending = map(cst.parse_statement, (line, "return answer"))
            return tree.with_statements(method, [*body, *ending])
    call = line.removeprefix("answer = ")  # it returns from branches, so wrap each of them
    return tree.wrap_returns(method, lambda value: call.replace("(answer", f"({value}", 1))
