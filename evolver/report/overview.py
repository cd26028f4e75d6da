"""The data behind every view but that of a single candidate. Hashes are short throughout."""

from __future__ import annotations

import re

from archive.hashing import short
from archive.history import Candidate
from evolver.goals.inbox import objectives
from evolver.goals.outcome import outcome
from evolver.inspection.run import Run
from evolver.inspection.scores import Row
from evolver.models.prices import unpriced
from evolver.report.comparison import comparison
from evolver.report.health import failures, heat, rejections
from evolver.report.progress import front, progress
from evolver.report.text import diff_lines, excerpt
from evolver.text.terminal import safe
from sandbox.grants import Grants

_ROLES = ("worker", "architect", "judge")
_FOLDERS = re.compile(r"(?:^|(?<=,)|(?<=local:))[/~.][^,]*/")  # above a model or a component
_INTENT_CHARS = 240


def overview(run: Run) -> Row:
    """It names no path, address or key, so that the page can be passed on."""
    history = run.history
    places = {sha: place for place, sha in enumerate(history.candidates)}
    line = {candidate.sha for candidate in history.ancestry(history.best)}
    stretches = progress(history, places)
    seed, bounded = history.candidates.get(history.started.seed), run.bounded
    common = seed.standing.common if seed and seed.standing else 0
    return {
        "run": headline(run) | {"objective": stretches[-1]["objective"], "common": common},
        "candidates": [_candidate(c, places, line, bounded) for c in history.candidates.values()],
        "progress": stretches,
        "front": front(history, places),
        "failures": failures(run),
        "heat": heat(run),
        "rejections": rejections(history),
        "comparison": comparison(run),
        "ablation": _ablation(found) if (found := run.ablation()) else None,
        "objectives": [o | {"scorer": safe(o["scorer"].strip())} for o in objectives(history)],
        "outcome": outcome(history),
        "left_out": [],
    }


def headline(run: Run) -> Row:
    history, summary = run.history, run.summary()
    settings = history.journal.settings
    kept = (
        *("mode", "bounded", "grader", "splits", "usage", "usage_by_role"),
        *("holdout", "no_verdict", "measured_on", "stop_reason", "candidates", "proposals"),
    )
    return {
        **{name: summary[name] for name in kept},
        "name": run.folder.resolve().name,
        "finished": summary["state"] == "finished",
        "imported": summary["state"] == "imported",
        "seed": short(summary["seed_sha"]),
        "best": short(summary["best_sha"]),
        "best_score": summary["best_accuracy"],
        "validation": {short(sha): score for sha, score in summary["validation"].items()},
        "models": {
            role: _FOLDERS.sub("", model.rstrip("/"))
            for role in _ROLES
            if (model := settings.get(f"{role}_model"))
        },
        "unpriced": [
            _FOLDERS.sub("", model)
            for model in unpriced(history.journal.calls, settings.get("price", ()))
        ],
        "components": {kind: _FOLDERS.sub("", n) for kind, n in summary["components"].items()},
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

    edits = [shown(e) | {"intent": excerpt(e["intent"], _INTENT_CHARS)} for e in found["edits"]]
    return found | {"edits": edits, "minimal": shown(found["minimal"])}


def _candidate(candidate: Candidate, places: dict[str, int], line: set[str], bounded: bool) -> Row:
    proposal, standing = candidate.proposal, candidate.standing
    return {
        "sha": short(candidate.sha),
        "parents": [places[sha] for sha in candidate.parents if sha in places],
        "generation": proposal.generation,
        "generator": proposal.generator,
        "intent": excerpt(proposal.intent, _INTENT_CHARS),
        "flags": [excerpt(flag, _INTENT_CHARS) for flag in proposal.flags],
        "score": candidate.score,
        "tasks": standing.tasks if standing else 0,
        "race": standing.tally(bounded=bounded) if standing else "",
        "tokens": round(standing.tokens, 1) if standing else 0,
        "feasible": standing.feasible if standing else True,
        "in_line": candidate.sha in line,
    }
