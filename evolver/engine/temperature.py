"""The architect's adaptive temperature."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from archive.events import Proposal
from evolver.settings.architect import TemperatureSettings


def next_temperature(
    now: float, proposals: Sequence[Proposal], settings: TemperatureSettings
) -> float:
    """After the last of `proposals`: up when duplicates pile up, down on a novel child."""
    latest = proposals[-1]
    if latest.fate == "accepted":
        return max(settings.temp_base, round(now - settings.temp_cooldown, 6))
    if latest.fate == "rejected":
        return now

    def recent(count: int) -> list[bool]:
        children = (p for p in reversed(proposals) if p.fate != "rejected" and p.number)
        return [child.fate == "duplicate" for child in islice(children, count)]

    frequent = (
        sum(recent(settings.temp_window)) >= settings.temp_dup_rate_trigger * settings.temp_window
    )
    in_a_row = sum(recent(settings.temp_dup_streak_trigger)) == settings.temp_dup_streak_trigger
    if frequent or in_a_row:
        return max(now, min(settings.temp_max, round(now + settings.temp_step, 6)))
    return now
