"""The data behind every view but that of a single candidate. Hashes are short throughout."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

from archive.activity import BEGAN
from archive.hashing import short
from archive.history import IMPORTED, Candidate, History
from evolver.goals.inbox import objectives
from evolver.goals.outcome import outcome
from evolver.inspection.result import is_outside, result_of
from evolver.inspection.rows import proposal_row
from evolver.inspection.run import Run
from evolver.inspection.scores import Row
from evolver.inspection.state import state_of
from evolver.inspection.wording import EDIT_COLUMNS, ablation_lines, edit_cells, estimate_mark
from evolver.report.comparison import comparison
from evolver.report.decisions import decisions
from evolver.report.health import dead_ends, failures, heat, rejections
from evolver.report.progress import front, progress
from evolver.report.text import diff_lines, excerpt, train_score, without_folders, without_places
from evolver.report.verdict import costs, verdict
from evolver.text.numbers import cost, score
from evolver.text.terminal import safe
from sandbox.grants import Grants

_ROLES = ("worker", "architect", "judge")
_INTENT_CHARS = 240


def overview(run: Run) -> Row:
    """It names no path, address or key, so that the page can be passed on."""
    history = run.history
    places = {sha: place for place, sha in enumerate(history.candidates)}
    line = {candidate.sha for candidate in history.ancestry(history.best)}
    leader = history.candidates.get(history.champion)
    compared, state = comparison(run), state_of(history.journal, Path("DIR"))
    more = {
        "objective": history.objective(),
        "outside": is_outside(history.started.components.get("generator")),
        "common": leader.standing.common if leader and leader.standing else 0,
        "leader": short(history.best if history.finished else history.champion),
    }
    return {
        "run": headline(run, compared) | more,
        "state": asdict(state) | {"why": safe(without_places(state.why))},
        "steering": decisions(history.journal),
        "candidates": [_candidate(history, c, places, line) for c in history.candidates.values()],
        "progress": progress(history, places),
        "front": front(history, places),
        "failures": failures(run),
        "heat": heat(run),
        "rejections": rejections(history),
        "dead_ends": dead_ends(history),
        "comparison": compared,
        "ablation": _ablation(found) if (found := run.ablation()) else None,
        "objectives": [o | {"scorer": safe(o["scorer"].strip())} for o in objectives(history)],
        "outcome": outcome(history),
        "left_out": [],
    }


def headline(run: Run, compared: Row | None = None) -> Row:
    history, summary = run.history, run.summary()
    settings, result = history.journal.settings, result_of(history, run.folder)
    kept = (
        *("mode", "bounded", "grader", "splits", "usage", "usage_by_role"),
        *("holdout", "no_verdict", "measured_on", "stop_reason", "candidates", "proposals"),
    )
    return {
        **{name: summary[name] for name in kept},
        "name": run.folder.resolve().name,
        "began": history.journal.decision(BEGAN),
        "finished": bool(history.finished),
        "imported": history.started.mode == IMPORTED,
        "minimize": history.started.minimize,
        "seed": short(result.seed_sha),
        "best": short(result.best_sha),
        "best_score": summary["best_accuracy"],
        "validation": {short(sha): value for sha, value in summary["validation"].items()},
        "verdict": verdict(history, result, compared),
        "costs": costs(history, result, compared),
        "cost": cost(result.usage),
        "cost_by_role": {role: cost(used) for role, used in history.journal.calls.totals().items()},
        "models": {
            role: without_folders(model.rstrip("/"))
            for role in _ROLES
            if (model := settings.get(f"{role}_model"))
        },
        "components": {kind: without_folders(name) for kind, name in result.components.items()},
        "grants": Grants(
            read=tuple(settings.get("allow_read", ())),
            env=tuple(settings.get("allow_env", ())),
            gpu=bool(settings.get("allow_gpu")),
        ).flags(),
        "goal": settings.get("goal"),
        "require": settings.get("require", []),
        "seconds": history.journal.decision("clock") or 0.0,
    }


def _ablation(found: Row) -> Row:
    def shown(part: Row) -> Row:
        kept = {name: value for name, value in part.items() if name not in ("diff", "source")}
        return kept | {"lines": diff_lines(part["diff"])}

    def edit(row: Row) -> Row:
        row = row | {"intent": excerpt(row["intent"], _INTENT_CHARS)}
        return shown(row) | {"cells": edit_cells(row, found["bounded"])}

    return found | {
        "columns": EDIT_COLUMNS,
        "edits": list(map(edit, found["edits"])),
        "summary": ablation_lines(found),
        "minimal": shown(found["minimal"]) | {"keeps": _share_kept(found)},
    }


def _share_kept(found: Row) -> str:
    if "keep" in found:
        return (
            "the gain" if found["keep"] == 1 else f"at least {100 * found['keep']:g}% of the gain"
        )
    # Format 1 did not store what was asked for.
    least, whole = (found[part]["after"] or 0.0 for part in ("minimal", "total"))
    return "the gain" if least >= whole - 1e-12 else "part of the gain"


def _candidate(history: History, candidate: Candidate, places: Row, line: set[str]) -> Row:
    proposal, standing = candidate.proposal, candidate.standing
    bounded = history.started.bounded and not history.objective()
    validated = history.ending.validation.get(candidate.sha) if history.ending else None
    return {
        "sha": short(candidate.sha),
        "parents": [places[sha] for sha in candidate.parents if sha in places],
        "proposal": proposal.number,
        "generation": proposal.generation,
        "generator": proposal.generator,
        "intent": excerpt(proposal.intent, _INTENT_CHARS),
        "flags": [excerpt(flag, _INTENT_CHARS) for flag in proposal.flags],
        "outcome": candidate.outcome,
        "reason": "" if proposal.flags else proposal_row(history, proposal)["reason"],
        "score": candidate.score,
        "shown": estimate_mark(standing) + train_score(history, candidate.score),
        "validation": "" if validated is None else score(validated, bounded=bounded),
        "tasks": standing.tasks if standing else 0,
        "race": standing.tally(bounded=bounded) if standing else "",
        "tokens": round(standing.tokens, 1) if standing else 0,
        "feasible": standing.feasible if standing else True,
        "in_line": candidate.sha in line,
    }
