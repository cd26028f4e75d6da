"""What a proposal is asked to attempt: how bold to be, and where to look that siblings do not."""

from __future__ import annotations

from evolver.architect.evidence import Evidence
from evolver.text.numbers import count

# By the children since the last gain. Many models refuse or ignore a temperature, but all read.
_BOLDNESS = (
    (3, "Keep what works, and remove the commonest causes of lost score."),
    (6, "Choose a change that is less obvious."),
    (12, "Replace one whole step with another technique."),
    (float("inf"), "The search is stuck. Rethink the approach, and try one that is unlike it."),
)
_DIRECTIONS = (
    "change what the method starts from, or what it is given to work on",
    "change the main step, by another technique",
    "add a step that checks or refines the result",
    "remove or simplify what does not help, and spend what that frees",
    "tune the choices and constants that matter most",
)


def aim(evidence: Evidence, *, merging: bool) -> str:
    if merging:
        return "Write one child that joins the strengths of both parents, by editing the first."
    sentences = [_goal(evidence), _boldness(evidence), _direction(evidence)]
    return " ".join(filter(None, sentences))


def _goal(evidence: Evidence) -> str:
    dossier = evidence.dossier
    if dossier.marks(evidence.sha) and not dossier.failed(evidence.sha):
        return "The parent has no known failure. Write a child that is as right, for fewer tokens."
    return "Work out from the evidence what holds the parent back, and write a better child."


def _boldness(evidence: Evidence) -> str:
    since = evidence.dossier.plateau()
    stale = since.total() - since["rejected"]  # one that never ran says nothing of its idea
    wording = next(text for below, text in _BOLDNESS if stale + since["duplicate"] < below)
    if wording == _BOLDNESS[0][1]:
        return wording if evidence.dossier.failed(evidence.sha) else ""
    return f"The last {count(since.total(), 'attempt')} brought no gain. {wording}"


def _direction(evidence: Evidence) -> str:
    """Only where the history cannot tell what a sibling is doing."""
    if not evidence.unfinished:
        return ""
    others = "Other children are being written at the same time. So that yours differs,"
    bounded = evidence.dossier.problem.bounded
    if bounded and evidence.turn < len(evidence.groups) and evidence.chosen:
        return f"{others} start from the first failures shown."
    return f"{others} lean this way: {_DIRECTIONS[evidence.turn % len(_DIRECTIONS)]}."
