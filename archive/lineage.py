"""A family of candidates, drawn for a terminal, for Graphviz and for Mermaid."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

# Each candidate's parents, in commit order. Parents that are not among the keys are ignored.
Family = Mapping[str, Sequence[str]]


def tree(family: Family, trunk: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    """The branches to draw before each candidate, which stands under its first parent.

    One child carries its parent's line on, unindented: the one in `trunk`, else the one with the
    most descendants. So the width grows with the logarithm of the size, and not with the depth.
    """
    children: dict[str | None, list[str]] = {}
    for sha, parents in family.items():
        children.setdefault(next((p for p in parents if p in family), None), []).append(sha)
    size: dict[str, int] = {}
    for sha in reversed(list(family)):
        size[sha] = 1 + sum(size[child] for child in children.get(sha, ()))

    pending = [("", "", root) for root in reversed(children.get(None, []))]
    while pending:
        branch, indent, sha = pending.pop()
        yield branch, sha
        if own := children.get(sha):
            heir = max(reversed(own), key=lambda child: (child in trunk, size[child]))
            pending.append((indent, indent, heir))
            others = (child for child in reversed(own) if child != heir)
            pending += ((f"{indent}├─", f"{indent}│ ", child) for child in others)


def dot(family: Family, labels: Mapping[str, Sequence[str]], trunk: Collection[str] = ()) -> str:
    """A label is its lines. The edge from a merge's further parent is dashed."""
    lines = ["digraph lineage {", "  node [shape=box];"]
    for sha in family:
        label = r"\n".join(re.sub(r'["\\]', r"\\\g<0>", line) for line in labels[sha])
        bold = ", penwidth=3" if sha in trunk else ""
        lines.append(f'  "{sha}" [label="{label.replace("&", "&amp;")}"{bold}];')
    for parent, child, first in _edges(family):
        lines.append(f'  "{parent}" -> "{child}"{"" if first else " [style=dashed]"};')
    return "\n".join([*lines, "}"])


def mermaid(
    family: Family, labels: Mapping[str, Sequence[str]], trunk: Collection[str] = ()
) -> str:
    ids = {sha: f"c{place}" for place, sha in enumerate(family)}
    lines = ["flowchart TD", "  classDef trunk stroke-width:3px"]
    for sha in family:
        label = "<br>".join(re.sub(r"[^\w .,+-]|_", _entity, line) for line in labels[sha])
        lines.append(f'  {ids[sha]}["{label}"]{":::trunk" if sha in trunk else ""}')
    for parent, child, first in _edges(family):
        lines.append(f"  {ids[parent]} {'-->' if first else '-.->'} {ids[child]}")
    return "\n".join(lines)


def _entity(found: re.Match[str]) -> str:
    return f"#{ord(found[0])};"


def _edges(family: Family) -> Iterator[tuple[str, str, bool]]:
    for sha, parents in family.items():
        yield from ((p, sha, place == 0) for place, p in enumerate(parents) if p in family)
