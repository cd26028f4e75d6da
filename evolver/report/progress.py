"""Scores over the course of a run, and against what a candidate costs."""

from __future__ import annotations

from collections.abc import Mapping

from archive.events import Proposal, Regraded
from archive.history import History
from evolver.goals.inbox import objectives
from evolver.inspection.scores import Row
from evolver.report.text import train_score

_TRUSTED_TASKS = 16  # a lucky draw on fewer would take over the front


def progress(history: History, places: Mapping[str, int]) -> list[Row]:
    """A stretch for each objective and each grader, with every score as it stood at the time."""
    changes = {objective["proposal"]: objective["version"] for objective in objectives(history)}
    stretches: list[Row] = [{"objective": 0, "regraded": False, "children": [], "champions": []}]
    scores: dict[str, float | None] = {}
    tokens = 0
    # A leg grades again before its first proposal.
    steps: list[tuple[int, Regraded | Proposal]] = [
        *((history.legs[event.leg].first_proposal, event) for event in history.regradings),
        *((event.number, event) for event in history.proposals),
    ]
    for number, event in sorted(steps, key=lambda step: step[0]):
        if isinstance(event, Regraded):
            stretches.append({**stretches[-1], "regraded": True, "children": [], "champions": []})
            child = None
        else:
            if number in changes:  # its standings are already under the new objective
                new = {"objective": changes[number], "children": [], "champions": []}
                stretches.append(stretches[-1] | new)
            child = event.sha if event.fate == "accepted" else None
        stretch = stretches[-1]
        tokens += event.cost.tokens
        scores.update((standing.sha, standing.measured) for standing in event.standings)
        for series, sha in (("children", child or ""), ("champions", event.champion)):
            if sha in places and (score := scores.get(sha)) is not None:
                shown = train_score(history, score, stretch["objective"])
                step = {"number": number, "tokens": tokens, "score": score, "shown": shown}
                stretch[series].append({**step, "candidate": places[sha]})
    for stretch in stretches:
        stretch["champions"] = _corners(stretch["champions"])
    return [s for s in stretches[:-1] if s["children"] or s["champions"]] + stretches[-1:]


def front(history: History, places: Mapping[str, int]) -> Row:
    """The Pareto front of score and tokens, cheapest first. Empty where nothing costs tokens."""
    standings = [c.standing for c in history.candidates.values() if c.standing]
    champion = [standing.tasks for standing in standings if standing.sha == history.best]
    least = max(1, min([_TRUSTED_TASKS, *champion]))
    trusted = [
        (standing.tokens, -standing.measured, places[standing.sha])
        for standing in standings
        if standing.measured is not None and standing.tasks >= least and standing.exact
    ]
    members: list[int] = []
    least_loss = float("inf")
    if any(tokens for tokens, _, _ in trusted):
        for _, loss, place in sorted(trusted):
            if loss < least_loss:
                least_loss = loss
                members.append(place)
    return {"members": members, "least_tasks": least}


def _corners(steps: list[Row]) -> list[Row]:
    """Where the champion or its score changed, and the end."""
    states = [(step["candidate"], step["score"]) for step in steps]
    return [
        step
        for i, step in enumerate(steps)
        if i in (0, len(steps) - 1) or states[i] != states[i - 1]
    ]
