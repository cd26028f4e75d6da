"""Scores, a verdict and an ablation in words, which the terminal and the pages show as they are."""

from __future__ import annotations

from dataclasses import dataclass

from archive.events import Holdout, Standing, Started
from evolver.inspection.scores import Row
from evolver.text.numbers import change, count, interval, points, ratio, score
from evolver.trials.statistics import FEWEST_GROUPS

EDIT_COLUMNS = ("edit", "worth", "95% interval", "fixes", "breaks", "verdict", "minimal", "change")
EARLIER_VERDICT = (
    "this result is from before the run was taken further. What came since has no verdict yet, "
    "and is in the cost"
)
OUTSIDE = (
    "an outside agent wrote the winner. It was not confined, so this result holds only if it kept "
    "to the brief and the dossier"
)


@dataclass(frozen=True, kw_only=True)
class HoldoutWords:
    """A part that does not apply is empty."""

    seed: str
    best: str
    basis: str
    gain: str
    interval: str
    ratio: str
    power: str  # what a test that found no clear gain could have proved
    assumes: str
    cautions: list[str]


def holdout_words(holdout: Holdout, begun: Started) -> HoldoutWords:
    bounded = begun.bounded
    span = f"95% interval {change(holdout.ci_low, bounded)} to {change(holdout.ci_high, bounded)}"
    if holdout.ci_low is None:
        span = f"no interval: that takes at least {FEWEST_GROUPS} results on each side"
    times, cautions = "", []
    if holdout.ratio and holdout.ratio_low and holdout.ratio_high:
        ends = f"{ratio(holdout.ratio_low)} to {ratio(holdout.ratio_high)}"
        times = f"{ratio(holdout.ratio)} times as good as the seed (95% interval {ends})"
    if (holdout.best_failures or holdout.seed_failures) and not bounded:
        cautions.append(
            f"the champion failed {count(holdout.best_failures, 'time')} and the seed "
            f"{count(holdout.seed_failures, 'time')}; a failure counts as the worst score seen"
        )
    if holdout.uses > 1:
        cautions.append(
            f"the test split has been used {holdout.uses} times in this run, "
            "so the interval overstates the certainty"
        )
    return HoldoutWords(
        seed=score(holdout.seed_accuracy, bounded=bounded),
        best=score(holdout.best_accuracy, bounded=bounded),
        basis=_basis(holdout, begun),
        gain=points(holdout.gain, bounded),
        interval=span,
        ratio=times,
        power=_power(holdout, bounded) if holdout.verdict == "no_clear_gain" else "",
        assumes=holdout.assumes,
        cautions=cautions,
    )


def search_score(value: float | None, begun: Started, objective: int = 0) -> str:
    """A stored score as the user measures it. An objective's values are never percentages."""
    if objective:  # made of shares, it has no need of the digits that a program's score has
        rounded = float(f"{value:.4g}") if value and begun.bounded else value
        return score(rounded, bounded=False)
    return score(-value if value and begun.minimize else value, bounded=begun.bounded)


def estimate_mark(standing: Standing | None) -> str:
    """A run from before there were common tasks stored estimates."""
    raced = standing and standing.rival and standing.score is not None
    return "~" if standing and raced and not standing.common else ""


def unanswered(tokens: int) -> str:
    return f"up to {tokens:,} of the tokens for calls never answered" if tokens else ""


def edit_cells(edit: Row, bounded: bool) -> tuple[str, ...]:
    """One row of an ablation, under `EDIT_COLUMNS`."""
    overlaps = f"(overlaps {', '.join(map(str, edit['overlaps']))}) " if edit["overlaps"] else ""
    return (
        str(edit["edit"]),
        change(edit["worth"], bounded),
        interval(edit, bounded, signed=True),
        str(edit["fixed"]),
        str(edit["broken"]),
        edit["verdict"],
        "kept" if edit["kept"] else "removed",
        overlaps + edit["intent"],
    )


def ablation_lines(found: Row) -> dict[str, str]:
    """What stands beneath an ablation's table, by label."""
    bounded, total, minimal = found["bounded"], found["total"], found["minimal"]
    seed, best, least = (
        score(-value if value and found.get("minimize") else value, bounded=bounded)
        for value in (total["before"], total["after"], minimal["after"])
    )
    tasks = count(found["tasks"], f"{found['split']} task")
    lines = {"Champion": f"{best} against the seed's {seed} on {tasks}"}
    if total["gain"] is not None:
        span = interval(total, bounded, signed=True)
        lines["Gain"] = f"{change(total['gain'], bounded)} ({span})"
    kept = f"{len(minimal['edits'])} of {count(len(found['edits']), 'edit')}"
    return lines | {"Minimal": f"{least} with {kept}"}


def _basis(holdout: Holdout, begun: Started) -> str:
    parts = [f"by {holdout.metric}"] if holdout.metric else []
    if begun.splits["test"]:
        parts.append(f"on {count(holdout.tasks, 'sealed task')}")
    if holdout.measurements > 1:
        parts.append(f"in {holdout.measurements} fresh measurements")
    return " ".join(parts + ["(lower is better)"] * begun.minimize)


def _power(holdout: Holdout, bounded: bool) -> str:
    if holdout.provable_gain is not None:
        least = points(holdout.provable_gain, bounded)
        more = "--measurements" if holdout.measurements > 1 else "test tasks"
        if holdout.gain >= holdout.provable_gain:
            return f"This test can prove {least} only if nothing gets worse; it needs more {more}."
        return f"This test cannot prove a gain below {least}; a smaller one needs more {more}."
    if holdout.measurements == 1 and (bounded or holdout.ci_low is None):
        return "This test is too small to prove any gain; it needs more test tasks."
    return ""
