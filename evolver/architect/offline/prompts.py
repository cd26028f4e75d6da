"""Reshape the prompt: its order, its sentences, and the wording of the query."""

from __future__ import annotations

import re

import libcst as cst

from evolver.architect.offline import tree
from evolver.architect.offline.edit import Edit, Material
from evolver.architect.offline.graft import FOCUS, library, on_seed
from evolver.architect.offline.tree import SeedTree

Text = cst.SimpleString | cst.FormattedString

_FRAMES = ("Question: {}", "{} Answer:", "Based on the text above, answer this: {}")
_DEMANDS = (
    "{} Give only the answer.",
    "{} Answer in a few words.",
    "{} Use only the information given.",
    "{} Think step by step, then give the answer on the last line.",
)
_SENTENCE = re.compile(r"(?:^|(?<=[.!?] )|(?<=\\n)|(?<=\n))[A-Z][^.!?{}\\\n]* [^.!?{}\\\n]*[.!?] ?")
_BARE = re.compile(
    r"(?:^|(?<=\\n\\n)|(?<=\n\n))"  # at the start of a paragraph
    r"""\{(?:\w+\[['"])?(?P<name>\w+)(?:['"]\])?\}"""  # {name} or {info["name"]}
    r"(?=$|\\n|\n)"
)
_BREAKS = (r"\n\n", "\n\n", r"\n")


@on_seed
def reword_query(seed: SeedTree, material: Material) -> Edit | None:
    method = seed.method(*tree.ASKING)
    if not method or len(names := tree.parameters(method)) < 3:
        return None
    query = names[2 if method.name.value == "generate_answer" else 1]
    wording = material.rng.choice(_FRAMES + _DEMANDS)
    line = rewording(query, wording)
    if line in tree.code(method):
        return None
    body = tree.statements(method)
    # Behind the selection of context, which should match the user's words and not ours.
    selections = [i + 1 for i, statement in enumerate(body) if tree.calls(statement, FOCUS)]
    at = min(selections, default=tree.after_docstring(body))
    body.insert(at, cst.parse_statement(line))
    module = tree.replace(seed.module, method, tree.with_statements(method, body))
    return Edit(module.code, f'Word the query as "{wording.format("…")}"')


def rewording(query: str, wording: str) -> str:
    return f'{query} = f"{wording.format("{" + query + "}")}"'


def is_rewording(statement: cst.BaseStatement) -> bool:
    line = tree.code(statement).strip()
    return any(line == rewording(line.split()[0], wording) for wording in _FRAMES + _DEMANDS)


@on_seed
def label_parts(seed: SeedTree, material: Material) -> Edit | None:
    """Head each paragraph that is only a placeholder with the name of what it holds."""

    def label(placeholder: re.Match[str]) -> str:
        name = placeholder["name"].replace("_", " ").strip()
        return f"{'Question' if name in ('query', 'q') else name.capitalize()}: {placeholder[0]}"

    options = [
        (text, labelled)
        for text in _texts(seed)
        if isinstance(text, cst.FormattedString) and any(gap in _inside(text) for gap in _BREAKS)
        if (labelled := _BARE.sub(label, _inside(text))) != _inside(text)
    ]
    if not options:
        return None
    return _rewrite(seed, *material.rng.choice(options), "Label the parts of a prompt")


@on_seed
def reorder_prompt(seed: SeedTree, material: Material) -> Edit | None:
    options = [
        (text, gap, parts)
        for text in _texts(seed)
        for gap in _BREAKS
        if len(parts := _inside(text).split(gap)) > 1 and all(parts)
    ]
    if not options:
        return None
    text, gap, parts = material.rng.choice(options)
    at = material.rng.randrange(len(parts) - 1)
    parts[at : at + 2] = parts[at + 1], parts[at]
    return _rewrite(seed, text, gap.join(parts), f"Swap parts {at + 1} and {at + 2} of a prompt")


@on_seed
def drop_sentence(seed: SeedTree, material: Material) -> Edit | None:
    options = [(text, hit) for text in _texts(seed) for hit in _SENTENCE.finditer(_inside(text))]
    if not options:
        return None
    text, hit = material.rng.choice(options)
    rest = hit.string[: hit.start()] + hit.string[hit.end() :]
    return _rewrite(seed, text, rest, f"Drop {hit[0].strip()[:60]!r} from a prompt")


def _texts(seed: SeedTree) -> list[Text]:
    """The strings that may be prompts: no docstring, pattern or error, and nothing of ours."""
    ours = {FOCUS, *library().methods}
    texts: list[Text] = []

    def visit(node: cst.CSTNode) -> None:
        match node:
            case cst.Raise() | cst.Expr(value=cst.SimpleString()):
                pass
            case cst.FunctionDef(name=name) if name.value in ours:
                pass
            case cst.SimpleString() | cst.FormattedString():
                if node.prefix in ("", "f"):
                    texts.append(node)
            case _:
                for child in node.children:
                    visit(child)

    visit(seed.module)
    return texts


def _inside(text: Text) -> str:
    return tree.code(text.with_changes(lpar=[], rpar=[]))[
        len(text.prefix + text.quote) : -len(text.quote)
    ]


def _rewrite(seed: SeedTree, text: Text, inside: str, intent: str) -> Edit | None:
    try:
        new = cst.parse_expression(f"{text.prefix}{text.quote}{inside}{text.quote}")
    except cst.ParserSyntaxError:  # the cut went through a placeholder or an escape
        return None
    edited = seed.replacing(text, new.with_changes(lpar=text.lpar, rpar=text.rpar))
    return Edit(edited.module.code, intent)
