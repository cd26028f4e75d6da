"""Where the search lost effort: failed trials, duplicates and rejected proposals."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from statistics import fmean

from archive.history import History
from evolver.inspection.rows import failure_of, proposal_row
from evolver.inspection.run import Run
from evolver.inspection.scores import Row
from evolver.report.detail import turns
from evolver.report.text import excerpt
from evolver.report.trials import mode_name

_BARS = 40
_DEAD_ENDS = 100
_MODES = 5  # as many as the page has colours for; the rest count as one


def failures(run: Run) -> Row:
    """Train trials by failure mode, in `bins` of the generations that made their candidates."""
    born = {sha: c.proposal.generation for sha, c in run.history.candidates.items()}
    width = math.ceil((max(born.values(), default=0) + 1) / _BARS)
    bins: dict[int, Counter[str | None]] = defaultdict(Counter)
    for *_, trial in run.history.journal.trials.since():  # one by one: there may be millions
        if trial.candidate in born and run.labels[trial.task].split == "train":
            mode = failure_of(trial, bounded=run.bounded)
            bins[born[trial.candidate] // width * width][mode] += 1
    overall = sum(bins.values(), Counter[str | None]())
    ranked = [mode for mode, _ in overall.most_common() if mode]
    groups = {mode: [mode] for mode in ranked[:_MODES]}
    if rest := ranked[_MODES:]:
        groups["all others"] = rest
    return {
        "modes": [mode_name(mode) for mode in groups],
        "bins": [
            {
                "first": first,
                "last": first + width - 1,
                "trials": seen.total(),
                "counts": [sum(seen[mode] for mode in group) for group in groups.values()],
            }
            for first, seen in sorted(bins.items())
        ],
    }


def heat(run: Run) -> Row:
    """Temperature and duplicate rate, as means over `width` generations."""
    rows = run.generations()
    width = math.ceil(len(rows) / _BARS) or 1
    names = ("number", "temperature", "duplicate_share")
    points = [
        {name: fmean(row[name] for row in rows[at : at + width]) for name in names}
        for at in range(0, len(rows), width)
    ]
    return {"width": width, "points": points}


def rejections(history: History) -> list[Row]:
    """By stage: the proposals that ended there, and those that a repair got past it."""
    rejected, repaired = Counter[str](), Counter[str]()
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for proposal in history.proposals:
        if fault := proposal.fault:
            rejected[fault.stage] += 1
            reasons[fault.stage][fault.message] += 1
            continue
        mended = {a.fault.stage: a.fault.message for a in proposal.attempts if a.fault}
        for stage, message in mended.items():
            repaired[stage] += 1
            reasons[stage][message] += 1
    return [
        {
            "stage": stage,
            "rejected": rejected[stage],
            "repaired": repaired[stage],
            "example": excerpt(reasons[stage].most_common(1)[0][0], 160),
        }
        for stage in sorted(reasons, key=lambda stage: -rejected[stage])
    ]


def dead_ends(history: History) -> Row:
    """The latest proposals that gave no candidate, and so are not in the graph."""
    lost = [proposal for proposal in history.proposals if proposal.fate != "accepted"]
    shown = [
        {
            "proposal": proposal.number,
            "outcome": proposal.fate,
            "intent": excerpt(proposal.intent, 240),
            "reason": excerpt(proposal_row(history, proposal)["reason"], 400),
            "turns": turns(proposal),
        }
        for proposal in lost[-_DEAD_ENDS:]
    ]
    return {"count": len(lost), "shown": shown}
