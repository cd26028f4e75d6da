"""Tune a number or a flag. This works on any Python source."""

from __future__ import annotations

import random
from collections.abc import Iterator

import libcst as cst

from evolver.architect.offline import tree
from evolver.architect.offline.edit import Edit, Material
from evolver.architect.offline.graft import library

Constant = cst.Integer | cst.Float | cst.Name


def tune_constant(material: Material) -> Edit | None:
    # Warming up a lone greedy call adds only luck, which the search would take for a gain.
    sites = [
        (node, label)
        for node, label in _sites(material.module, "")
        if "temperature" not in label.lower() or _value(node)
    ]
    if not sites:
        return None
    # A constant with a name was meant as a setting. A bare one is more often structure.
    weights = [4 if label else 1 for _, label in sites]
    [(node, label)] = material.rng.choices(sites, weights)
    value = repr(_nudge(_value(node), label, material.rng))
    module = tree.replace(material.module, node, cst.parse_expression(value))
    return Edit(module.code, f"Change {label or 'a constant'} from {node.value} to {value}")


def _sites(node: cst.CSTNode, label: str) -> Iterator[tuple[Constant, str]]:
    """Each constant worth tuning, with the name that it is given to, if any."""
    match node:
        case cst.FunctionDef(name=name) if name.value in library().methods:
            return
        case cst.Index() | cst.Annotation() | cst.Decorator() | cst.MatchValue():
            return
        case cst.Integer() | cst.Float():
            yield node, label
        case cst.Name(value="True" | "False") if label:
            yield node, label
        case (
            cst.Arg(keyword=cst.Name() as target, value=value)
            | cst.Param(name=target, default=cst.BaseExpression() as value)
            | cst.Assign(targets=[cst.AssignTarget(target=target)], value=value)
            | cst.AnnAssign(target=target, value=cst.BaseExpression() as value)
        ):
            yield from _sites(value, " ".join(tree.code(target).split()))
        case _:
            for child in node.children:
                yield from _sites(child, "")


def _value(node: Constant) -> float:
    # Not through `ast`, whose parser is not safe in threads on early releases of Python 3.11.
    if isinstance(node, cst.Name):
        return node.value == "True"
    return int(node.value, 0) if isinstance(node, cst.Integer) else float(node.value)


def _nudge(value: float, label: str, rng: random.Random) -> float:
    if isinstance(value, bool):
        return not value
    if "temperature" in label.lower():
        return rng.choice([heat for heat in (0.0, 0.3, 0.7, 1.0) if heat != value])
    if isinstance(value, int):
        steps = (value - 1, value + 1) if value < 8 else (value * 2 // 3, value * 3 // 2)
        return rng.choice(sorted({*steps, value // 2, value * 2} - {value, 0, -1}))
    scaled = value * rng.choice((0.5, 0.8, 1.25, 2))
    return float(f"{scaled:.3g}") or 0.1
