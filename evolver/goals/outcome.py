"""What became of a run's goal and requirements, from its journal alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from archive.events import Note
from archive.hashing import short
from archive.history import History
from evolver.engine.final import NONE_FEASIBLE, conclusion_name
from evolver.goals.inbox import objectives

_ORDERS = {"pin": "Pinned", "unpin": "Unpinned", "ban": "Banned", "unban": "Unbanned"}


def outcome(history: History) -> dict[str, Any] | None:
    """JSON data; None until a run that has a goal or requirements is over.

    `goal_met` is None where code cannot tell. `broken` counts the tasks for each requirement.
    """
    finished = history.finished
    conclusion = finished and history.journal.decision(conclusion_name(finished))
    if not (finished and conclusion):
        return None
    return {
        "goal": history.journal.settings.get("goal"),
        "measured_on": finished.measured_on,
        "winner": finished.no_verdict != NONE_FEASIBLE,
        **conclusion,
    }


def closing_lines(history: History) -> list[str]:
    if not (result := outcome(history)):
        return []
    lines = [objective_line(objective) for objective in objectives(history)]
    where = f"the {result['measured_on']} split"
    if result["goal"]:
        lines.append(f"Goal, on {where}: {_verdict(result, adopted=bool(lines))}.")
    for target in result["targets"]:
        value, seed = (_number(target[side]) for side in ("value", "seed"))
        met = "met" if target["met"] else "not met"
        lines.append(f"Target {target['target']}: {met} (seed {seed}, champion {value})")
    lines += (f"Not measured: {part}" for part in result["unmeasured"])
    if not result["winner"]:
        return [*lines, f"No candidate meets the requirements: {', '.join(result['broken'])}."]
    for text, broken in result["broken"].items():
        how = f"broken on {broken} of {result['tasks']} tasks" if broken else "met on every task"
        lines.append(f"Requirement {text}: {how} of {where}.")
    return lines


def objective_line(objective: Mapping[str, Any]) -> str:
    weights = ", ".join(f"{name} {weight:g}" for name, weight in objective["weights"].items())
    only = "".join(f"; only if {text}" for text in objective["constraints"])
    return (
        f"Objective {objective['version']} (generation {objective['generation']}, "
        f"{objective['strategy']}): {weights}{only}. Why: {objective['reason']}."
    )


def news(note: Note) -> list[str]:
    """What a watcher is told of a note."""
    data = note.data
    if note.topic == "objective":
        unmeasured = data["unmeasured"] if data["version"] == 1 else ()
        warnings = (f"Warning: no measure covers this part of the goal: {p}" for p in unmeasured)
        return [objective_line(data), *warnings]
    if note.topic == "round" and data["kept"]:
        return [f"The scorer and weights stay: {data['outcome']}."]
    if note.topic != "order":
        return []
    if data["kind"] == "hint":
        return [f"Hint for the architect: {data['value']}"]
    if data["kind"] == "stop":
        return ["Stopping as asked, once the proposals under way are done."]
    return [f"{_ORDERS[data['kind']]} {short(data['value'])}."]


def _verdict(result: Mapping[str, Any], *, adopted: bool) -> str:
    if result["goal_met"] is not None:
        return "met" if result["goal_met"] else "not met"
    if not adopted:
        return "no objective was adopted, so the original measure ranked the run"
    if result["unmeasured"]:
        return "only partly measured"
    return "open-ended, with no target to meet"


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.4g}"
