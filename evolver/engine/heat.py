"""The architect's adaptive temperature."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from archive.events import Proposal
from evolver.settings.architect import HeatSettings


def next_temperature(now: float, proposals: Sequence[Proposal], heat: HeatSettings) -> float:
    """After the last of `proposals`: up when duplicates pile up, down on a novel child."""
    latest = proposals[-1]
    if latest.fate == "accepted":
        return max(heat.temp_base, round(now - heat.temp_cooldown, 6))
    if latest.fate == "rejected":
        return now

    def recent(count: int) -> list[bool]:
        children = (p for p in reversed(proposals) if p.fate != "rejected" and p.number)
        return [child.fate == "duplicate" for child in islice(children, count)]

    frequent = sum(recent(heat.temp_window)) >= heat.temp_dup_rate_trigger * heat.temp_window
    in_a_row = sum(recent(heat.temp_dup_streak_trigger)) == heat.temp_dup_streak_trigger
    if frequent or in_a_row:
        return max(now, min(heat.temp_max, round(now + heat.temp_step, 6)))
    return now
