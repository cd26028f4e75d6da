"""A child that costs no model call: two candidates' changes, joined."""

from __future__ import annotations

import asyncio
from typing import NamedTuple

from evolver.engine.slot import Slot
from evolver.text.forms import form_of
from evolver.text.merge import merge_additions


class Joined(NamedTuple):
    source: str  # valid
    way: str


async def join(
    slot: Slot, base: str, ours: str, theirs: str, *, additions: bool = False
) -> Joined | None:
    """Of three sources. None where the changes conflict, or the result fails the chain.

    With `additions`, lines that both added at one place are no conflict.
    """
    ways = {"text merge": form_of(slot.problem.contract.suffix).merge}
    if slot.problem.contract.suffix == ".py":
        from evolver.text.tree_merge import merge_trees  # libcst is slow to import

        ways = {"tree merge": merge_trees, **ways}
    if additions:
        ways["both additions"] = merge_additions
    for name, way in ways.items():
        if (merged := await asyncio.to_thread(way, base, ours, theirs)) is not None:
            checked = await slot.validate(merged)
            if not checked.rejection:
                return Joined(checked.source, name)
    return None
