"""Select and reorder the context, by adding one step at a time to a chain in `_focus`."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

import libcst as cst

from evolver.architect.offline import tree
from evolver.architect.offline.edit import Edit, Material
from evolver.architect.offline.graft import FOCUS, on_seed, with_steps
from evolver.architect.offline.tree import SeedTree

_CHAIN = f'''
def {FOCUS}(self, context: str, query: str) -> str:
    """The context as the model should see it."""
    lines = self._sentences(context)
    return "\\n".join(lines)
'''
_KEPT = "full_context"  # our key in what `perception` returns, where it has none for the text


def context_step(
    step: str, intent: str, *, uses: str = "", after: Sequence[str] = (), **choices: Sequence[float]
) -> Callable[[Material], Edit | None]:
    """An operator that adds `step(lines, *uses, **choices)`, with one value of each choice.

    A step with `after` makes sense only behind one of those.
    """

    def add(seed: SeedTree, material: Material) -> Edit | None:
        if "query" in uses and "compile_sandbox" in seed.methods:
            return None  # a CaS seed compiles its context before it sees the query
        chained = seed if FOCUS in seed.methods else _with_chain(seed)
        chain = chained and chained.method(FOCUS)
        if not (chained and chain) or tree.parameters(chain) != ["self", "context", "query"]:
            return None
        if tree.calls(chain, step) or (after and not tree.calls(chain, *after)):
            return None
        values = {name: material.rng.choice(options) for name, options in choices.items()}
        arguments = filter(None, ["lines", uses, *(f"{k}={v}" for k, v in values.items())])
        line = cst.parse_statement(f"lines = self.{step}({', '.join(arguments)})")
        body = tree.statements(chain)
        body.insert(_place(body, after, material.rng), line)
        changed = chained.replacing(chain, tree.with_statements(chain, body))
        return with_steps(changed, intent.format(**values), "_sentences", step)

    return on_seed(add)


def _place(body: list[cst.BaseStatement], after: Sequence[str], rng: random.Random) -> int:
    earlier = [i for i, line in enumerate(body) if tree.calls(line, "_sentences", *after)]
    last = len(body) - 1
    return rng.choice([last, last, max(earlier, default=last - 1) + 1])


def _with_chain(seed: SeedTree) -> SeedTree | None:
    """Pass the context through an empty chain, at the first place where the query is known too."""
    if method := seed.method("generate_answer", "compile_sandbox"):
        match tree.parameters(method):
            case [_, context]:
                line = f'{context} = self.{FOCUS}({context}, query="")'
            case [_, context, query, *_]:
                line = f"{context} = self.{FOCUS}({context}, {query})"
            case _:
                return None
        hooked: SeedTree | None = seed.replacing(method, tree.prepend(method, line))
    else:
        hooked = _hook_cognition(seed)
    return hooked and hooked.adding(cst.parse_statement(_CHAIN))


def _hook_cognition(seed: SeedTree) -> SeedTree | None:
    perception, cognition = seed.method("perception"), seed.method("cognition")
    if not (perception and cognition):
        return None
    match tree.parameters(perception), tree.parameters(cognition):
        case [_, context, *_], [_, query, info, *_]:
            pass
        case _:
            return None
    if key := _text_key(perception, context):
        line = f"{info} = {info} | {{{key}: self.{FOCUS}({info}[{key}], {query})}}"
        return seed.replacing(cognition, tree.prepend(cognition, line))
    # Perception digests the context in some way of its own, so let it digest the focused text.
    line = f'{info} = {info} | self.perception(self.{FOCUS}({info}["{_KEPT}"], {query}))'
    seed = seed.replacing(cognition, tree.prepend(cognition, line))
    perception = seed.methods["perception"]
    if _KEPT in tree.code(perception):
        return seed
    keeping = tree.wrap_returns(perception, lambda value: f'{{**{value}, "{_KEPT}": {_KEPT}}}')
    return seed.replacing(perception, tree.prepend(keeping, f"{_KEPT} = {context}"))


def _text_key(perception: cst.FunctionDef, context: str) -> str | None:
    """The key, as source, under which `perception` hands on the context as plain text."""
    texts = {context}
    for assignment in tree.find(perception, cst.Assign):
        names = {tree.code(target.target) for target in assignment.targets}
        texts = texts | names if _is_text(assignment.value, texts) else texts - names
    match tree.returned(perception):
        case [cst.Dict(elements=elements)]:
            for entry in elements:
                match entry:
                    case cst.DictElement(key=cst.SimpleString()) if _is_text(entry.value, texts):
                        return tree.code(entry.key)
    return None


def _is_text(node: cst.BaseExpression, texts: set[str]) -> bool:
    match node:
        case cst.Name(value=name):
            return name in texts
        case cst.Call(args=[first, *_]) if tree.own_member(node) == "_prepare_prompt_text":
            return _is_text(first.value, texts)
        case cst.Call(func=cst.Attribute(value=inner, attr=cst.Name(value="strip"))):
            return _is_text(inner, texts)
        case cst.Subscript(value=inner):
            return _is_text(inner, texts)
    return False
