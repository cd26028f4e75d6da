"""Figures as people read them. The terminal and the pages both write them from here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from archive.usage import Usage


def score(value: float | None, *, bounded: bool = True) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" if bounded else f"{value:.9g}"


def change(value: float | None, bounded: bool) -> str:
    """In points, where scores are shares."""
    if value is None:
        return "-"
    return f"{100 * value:+.1f}" if bounded else f"{value:+.6g}"


def ratio(value: float) -> str:
    """Four digits, or all that stand before the point."""
    return f"{value:,.{max(0, 4 - len(str(int(value))))}f}"


def points(gain: float, bounded: bool) -> str:
    return change(gain, bounded) + " points" * bounded


def interval(row: Mapping[str, Any], bounded: bool, *, signed: bool = False) -> str:
    if row["ci_low"] is None:
        return "no interval"
    ends = (row["ci_low"], row["ci_high"])
    return " to ".join(change(v, bounded) if signed else score(v, bounded=bounded) for v in ends)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(usd: float) -> str:
    return f"${usd:,.{2 if usd >= 1 else 4}f}"


def cost(usage: Usage) -> str:
    price = f", {dollars(usage.usd)}" if usage.usd else ""
    return f"{count(usage.calls, 'call')}, {count(usage.tokens, 'token')}{price}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )
