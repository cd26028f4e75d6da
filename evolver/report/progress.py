"""Scores over the course of a run, and against what a candidate costs."""

from __future__ import annotations

from collections.abc import Mapping

from archive.history import History
from evolver.goals.inbox import objectives
from evolver.inspection.scores import Row

_TRUSTED_TASKS = 16  # a lucky draw on fewer would take over the front


def progress(history: History, places: Mapping[str, int]) -> list[Row]:
    """A stretch for each objective, with every score as it stood at the time."""
    changes = {objective["proposal"]: objective["version"] for objective in objectives(history)}
    stretches: list[Row] = [{"objective": 0, "children": [], "champions": []}]
    scores: dict[str, float | None] = {}
    tokens = 0
    for proposal in history.proposals:
        if proposal.number in changes:  # its standings are already under the new objective
            stretches.append(
                {"objective": changes[proposal.number], "children": [], "champions": []}
            )
        tokens += proposal.cost.tokens
        scores.update((standing.sha, standing.measured) for standing in proposal.standings)
        child = proposal.sha if proposal.fate == "accepted" else None
        for series, sha in (("children", child), ("champions", proposal.champion)):
            if sha in places and (score := scores.get(sha or "")) is not None:
                step = {"number": proposal.number, "tokens": tokens, "score": score}
                stretches[-1][series].append({**step, "candidate": places[sha or ""]})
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
