"""The code, diffs, turns and trials of one candidate."""

from __future__ import annotations

import math

from archive.events import Proposal
from archive.hashing import short
from archive.trials import Trial
from evolver.inspection.run import Run
from evolver.inspection.scores import Row, value_of
from evolver.report.text import CODE_CHARS, diff_lines, excerpt
from evolver.report.trials import trial_row
from evolver.text.forms import Bundle, Form
from evolver.text.terminal import safe

_TURN_CHARS = 1000
_LEAST_FILE_CHARS = 400


def detail(run: Run, name: str, most_trials: int, traces: int = 0) -> Row:
    """The worst trials come first, and the first `traces` of them hold their trace."""
    history = run.history
    candidate, seed = history.find(name), history.started.seed
    parents = [sha for sha in candidate.parents if sha in history.candidates]
    source = history.source(candidate.sha)

    def diff(against: str) -> list[str]:
        return diff_lines(run.form.diff(history.source(against), source))

    def rank(trial: Trial) -> float:
        value = value_of(trial, bounded=run.bounded)
        return -math.inf if value is None else value

    trials = sorted(history.journal.trials.of(candidate.sha), key=rank)
    return {
        **_code(run.form, source),
        "diffs": [{"against": short(sha), "lines": diff(sha)} for sha in parents],
        "since_seed": diff(seed) if candidate.sha == history.best != seed else None,
        "turns": turns(candidate.proposal),
        "trial_count": len(trials),
        "trials": [
            trial_row(run, trial, traced=place < traces)
            for place, trial in enumerate(trials[:most_trials])
        ],
    }


def _code(form: Form, source: str) -> Row:
    """The `source` of one file, or paths and texts of several `files`, which share the room."""
    share = min(1.0, CODE_CHARS / max(1, len(source)))

    def cut(text: str) -> str:
        return excerpt(text.removesuffix("\n"), max(_LEAST_FILE_CHARS, int(share * len(text))))

    if isinstance(form, Bundle):
        return {"files": [(safe(path), cut(text)) for path, text in form.files(source).items()]}
    return {"source": cut(source)}


def turns(proposal: Proposal) -> list[Row]:
    """Of an agent that wrote it. A user's own generator may keep anything under that note."""
    found = proposal.notes.get("turns")
    if proposal.generator not in ("agent", "command") or not found:
        return []
    return [
        {
            "text": excerpt(turn["text"], _TURN_CHARS),
            "fault": excerpt(turn.get("fault") or "", _TURN_CHARS),
            "tools": [
                {
                    part: excerpt(tool.get(part, ""), _TURN_CHARS)
                    for part in ("name", "arguments", "result")
                }
                for tool in turn["tools"]
            ],
        }
        for turn in found
    ]
