"""The dossier's figures in words, the same for a prompt, a tool, a folder and `evolver tell`."""

from __future__ import annotations

from collections import Counter

from archive.events import Proposal
from evolver.architect.dossier import Comparison, Dossier, Result, outcome
from evolver.architect.reply import one_line
from evolver.engine.slot import Case
from evolver.text.numbers import count

_NO_ANSWER = {
    "error": "raised an error",
    "timeout": "timed out",
    "crashed": "crashed",
    "limit": "hit a limit",
    "refused": "had a request refused",
    "blocked": "held back its answer",
}
_LABELS = {
    "F1": "prior knowledge overrode the context",
    "F2": "the right passage was not used",
    "F3": "the reasoning broke down",
    "F4": "a rule was not induced",
    "format": "the form is wrong",
}
_OUTCOMES = {"champion": "became the champion", "kept": "kept", "dropped": "dropped"}


def number(value: float | None) -> str:
    """With every digit that is not the noise of floating point."""
    return "none" if value is None else f"{value:.15g}"


def score(dossier: Dossier, value: float | None) -> str:
    """A mark's value, or a mean of them, in the user's own sign."""
    return number(-value if value and dossier.lower_is_better else value)


def kind(case: Case) -> str:
    """How it failed: its status, or else the label of the failure analysis."""
    if case.trial.status != "answered":
        return _NO_ANSWER.get(case.trial.status, case.trial.status)
    return one_line(case.trial.failure_mode)[:40]


def label(case: Case) -> str:
    """Its kind, for a title. The failure analysis only guesses."""
    found = kind(case)
    return f"perhaps {found}" if found in _LABELS else found


def explained(label: str) -> str:
    return f"{label} (perhaps {_LABELS[label]})" if label in _LABELS else label


def standing(dossier: Dossier, sha: str) -> str:
    """How a candidate did on the common tasks, or else on all that it has run."""
    common, train = dossier.view.common, len(dossier.tasks)
    whole = common and all(task in dossier.marks(sha) for task in common)
    result = dossier.result(sha, common if whole else None)
    who = "every champion runs" if whole else "it has run"
    tasks = "distinct " * (train < len(dossier.problem.splits.train)) + "training tasks"
    run = f"the {result.tasks:,} {tasks} that {who}, of {train:,}"
    if result.tasks == train:
        run = f"the {train:,} {tasks}"
    if not result.tasks:
        return "It has not been run."
    if result.mean is None:
        text = "It has no score"
    elif train == 1:
        text = f"Its score is {score(dossier, result.mean)}"
        text += ", from repeated measurements" * (dossier.remeasured(sha) is not None)
    elif result.right is None:
        text = f"Its mean score is {score(dossier, result.mean)} on {run}"
    else:
        text = f"It is right on {result.right:,} of {run}"
    text += f", at {result.tokens:,.0f} tokens a task." if result.tokens else "."
    feasible = all(mark.feasible for mark in dossier.marks(sha).values())
    return text + " It breaks a hard requirement." * (not feasible)


def versus(dossier: Dossier, sha: str, other: str) -> str:
    """As in `against #3 on 40 tasks, fixed 6 and broke 1`."""
    both, name = dossier.compare(sha, other), dossier.name(other)
    if not both.common:
        return f"no task in common with {name}"
    if len(dossier.tasks) == 1:
        return _scores(dossier, both, name)
    text = f"against {name} on {count(len(both.common), 'task')}, "
    if both.own.right is None or both.other.right is None:
        text += f"better on {len(both.fixed)} and worse on {len(both.broken)}, mean "
        text += _scores(dossier, both, name)
    else:
        text += f"fixed {len(both.fixed)} and broke {len(both.broken)}"
    return text + _thrift(both.own, both.other)


def fate(dossier: Dossier, made: Proposal, *, causes: bool = True) -> str:
    """What became of a proposal, and why."""
    if made.fault:
        return f"rejected ({made.fault.stage}): {one_line(made.fault.message)}"
    if made.fate == "duplicate" or not made.sha:
        twin = dossier.name(made.duplicate_of) if made.duplicate_of else "an earlier candidate"
        return f"not run: a duplicate of {twin}"
    if not made.parents:
        return "the seed"
    told = f"{_OUTCOMES[outcome(made)]}: {versus(dossier, made.sha, made.parents[0])}"
    if made.standing and (reason := made.standing.reason):
        # Figures that were measured at different times would say less than the pairs do.
        paired = dossier.remeasured(made.sha) is not None
        told = f"{_OUTCOMES[outcome(made)]}: {reason}" if paired else f"{told}; {reason}"
    flags = (f"flagged: {one_line(flag)}" for flag in made.flags)
    if trim := made.notes.get("trimmed"):
        told += f"; cut down to the {trim['kept']} of its {trim['edits']} edits that helped"
    return "; ".join([told, *(breakdowns(dossier, made.sha) if causes else ()), *flags])


def breakdowns(dossier: Dossier, sha: str) -> list[str]:
    """Each way in which it gave no answer, with one example of the cause."""
    cases = dossier.unanswered(sha)
    causes = {kind(case): case.evidence.feedback for case in reversed(cases)}
    return [
        how
        + f" on {count(times, 'task')}" * (len(dossier.tasks) > 1)
        + f" ({_cause(causes[how])})" * bool(causes[how])
        for how, times in Counter(map(kind, cases)).most_common()
    ]


def _cause(detail: str) -> str:
    """Both ends, since a traceback or a compiler's output names the cause last."""
    line = " ".join(detail.split())
    return one_line(line if len(line) <= 200 else f"{line[:70]} … {line[-125:]}")


def _scores(dossier: Dossier, both: Comparison, name: str) -> str:
    own, other = both.own.mean, both.other.mean
    if own is None:
        return "no score"
    if other is None:
        return f"score {score(dossier, own)}, where {name} has none"
    change = other - own if dossier.lower_is_better else own - other
    gap = f"{change:+.3g} from" if both.lead else "a tie with"
    return f"score {score(dossier, own)}, {gap} {name}"


def _thrift(own: Result, other: Result) -> str:
    ratio = own.tokens / other.tokens if other.tokens else 1.0
    return "" if 0.9 < ratio < 1.1 else f", with {ratio:.0%} of its tokens"
