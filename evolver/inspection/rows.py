"""The journal's records, each as one row of plain JSON data."""

from __future__ import annotations

from dataclasses import asdict

from archive.events import Attempt, Proposal
from archive.hashing import short
from archive.history import Candidate, History
from archive.journal import Journal
from archive.tasks import TaskLabel
from archive.trials import Trial
from evolver.inspection.scores import Row, value_of


def outcome_of(history: History, proposal: Proposal) -> str:
    if proposal.fate == "accepted" and proposal.sha:
        return history.candidates[proposal.sha].outcome
    return proposal.fate


def proposal_row(history: History, proposal: Proposal) -> Row:
    fault, outcome = proposal.fault, outcome_of(history, proposal)
    return {
        "proposal": proposal.number,
        "generation": proposal.generation,
        "fate": proposal.fate,
        "outcome": outcome,
        "stage": fault.stage if fault else None,
        "line": fault.line if fault else None,
        "reason": _reason(history, proposal, outcome),
        "sha": proposal.sha,
        "parents": list(proposal.parents),
        "duplicate_of": proposal.duplicate_of,
        "written_for": proposal.notes.get("written_for"),
        "trimmed": proposal.notes.get("trimmed"),
        "generator": proposal.generator,
        "intent": proposal.intent,
        "trace": proposal.trace,
        "temperature": proposal.temperature,
        "repairs": max(0, len(proposal.attempts) - 1),
        "champion": proposal.champion,
        "cost_calls": proposal.cost.calls,
        "cost_tokens": proposal.cost.tokens,
        "cost_usd": proposal.cost.usd,
    }


def exchange_row(journal: Journal, attempt: Attempt) -> Row:
    call = journal.calls.get(attempt.call)
    return {
        "model": call.model,
        "temperature": call.temperature,
        "messages": list(call.messages),
        "reply": call.reply,
        "finish": call.finish,
        "usage": call.usage.to_json(),
        "fault": asdict(attempt.fault) if attempt.fault else None,
    }


def failure_of(trial: Trial, *, bounded: bool) -> str | None:
    """The classifier's name for it where that ran; else what is plain from the trial."""
    if trial.failure_mode or trial.status != "answered":
        return trial.failure_mode or trial.status
    if not trial.graded:
        return "ungraded"
    return "wrong answer" if bounded and trial.score < 1 else None


def trial_row(trial: Trial, label: TaskLabel, *, bounded: bool) -> Row:
    return {
        "trial": trial.key,
        "sha": trial.candidate,
        "task": trial.task,
        "task_id": label.task_id,
        "split": label.split,
        "category": label.category,
        "repeat": trial.repeat,
        "status": trial.status,
        "score": value_of(trial, bounded=bounded),
        "failure_mode": failure_of(trial, bounded=bounded),
        "tokens": trial.metrics["tokens"],
        "calls": trial.metrics["calls"],
        "metrics": dict(trial.metrics),
    }


def texts_row(journal: Journal, trial: Trial) -> Row:
    evidence = journal.trials.evidence(trial.key)
    query = journal.tasks.get(trial.task)["query"]
    return {"query": query, "answer": evidence.answer, "feedback": evidence.feedback}


def side_by_side(journal: Journal, label: TaskLabel, before: Trial, after: Trial) -> Row:
    task = journal.tasks.get(before.task)
    row = {"task_id": label.task_id, "split": label.split, "category": label.category}
    row |= {"query": task["query"], "expected": task.get("answers", [])}
    for side, trial in (("before", before), ("after", after)):
        evidence = journal.trials.evidence(trial.key)
        row[f"{side}_status"] = trial.status
        row[f"{side}_answer"] = evidence.answer
        row[f"{side}_feedback"] = evidence.feedback
    return row


def candidate_row(history: History, candidate: Candidate) -> Row:
    return {
        **candidate.row(),
        "objective": history.objective(),  # a new one re-ranks them all
        "written_for": candidate.proposal.notes.get("written_for"),
        "spent_tokens": candidate.spent.tokens,
        "spent_usd": candidate.spent.usd,
    }


def _reason(history: History, proposal: Proposal, outcome: str) -> str:
    if fault := proposal.fault:
        return f"line {fault.line}: {fault.message}" if fault.line else fault.message
    if proposal.duplicate_of:
        return f"the same code as {short(proposal.duplicate_of)}"
    if outcome != "dropped" or proposal.flags:
        return "; ".join(proposal.flags)
    own = proposal.standing
    if own is None or own.score is None:
        return "it could not be scored"
    if not own.feasible:
        return "it missed a hard requirement"
    rival = short(own.rival) if own.rival else "the champion"
    if tally := own.tally(bounded=history.started.bounded and not history.objective()):
        return "; ".join(filter(None, (f"it did not beat {rival}: {tally}", own.reason)))
    if own.reason:
        return own.reason
    verb = "trailed" if ((own.lead if own.common else own.gain) or 0.0) < 0 else "did not beat"
    return f"it {verb} {rival} on {own.tasks} train task{'' if own.tasks == 1 else 's'}"
