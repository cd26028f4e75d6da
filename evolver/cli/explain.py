"""`evolver explain`: what each edit of the champion is worth."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from archive.hashing import short
from archive.usage import Usage
from evolver.cli.archive_text import interval
from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, RunFolder, setting_options
from evolver.cli.output import change, cost, count, say, say_diff, say_json, say_table, score
from evolver.cli.runs import overrides_in
from evolver.text.terminal import one_line

if TYPE_CHECKING:
    from evolver.inspection.scores import Row


@setting_options(
    where=lambda setting: (
        setting.option.resumable
        and setting.group in ("models", "budget", "sandbox")
        and "architect" not in setting.name
    )
)
def explain(
    given: Given,
    folder: RunFolder,
    max_samples: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Score on at most N tasks.")
    ] = None,
    keep: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="X", help="The share of the gain that must remain."),
    ] = 1.0,
    as_json: Json = False,
) -> None:
    """Revert each edit of the champion in turn, and measure on validation what is lost.

    Writes the smallest version that keeps the gain to minimal.py. The budget is explain's own,
    over all its uses on this run; the run's usage does not change.

    Example:
      evolver explain runs/first --budget-tokens 500000
    """
    from evolver.cli.display import Display
    from evolver.report.page import write_report
    from evolver.runs.explain import ablation

    overrides = overrides_in(given)
    found = wait_for(
        ablation.explain(folder, overrides, Display(), max_samples=max_samples, keep=keep)
    )
    if ablation.store(folder, found):
        write_report(folder)
    else:
        say(
            "The run is going on, so this is its champion so far, and its report is not updated. "
            "Explain again when it has ended: no call is paid twice.",
            err=True,
        )
    if as_json:
        say_json(found)
    else:
        _say_ablation(found, folder)


def _say_ablation(found: Row, folder: Path) -> None:
    bounded, total, minimal = found["bounded"], found["total"], found["minimal"]
    for edit in found["edits"]:
        authors = " ".join(map(short, edit["authors"]))
        say(one_line(f"Edit {edit['edit']}  {authors}  {edit['intent']}"))
        say_diff(edit["diff"], headers=False)
        say()
    header = ("edit", "worth", "95% interval", "fixes", "breaks", "verdict", "minimal", "change")
    say_table([header, *(_row(edit, bounded) for edit in found["edits"])])

    seed, best, least = (
        score(-value if value and found["minimize"] else value, bounded=bounded)
        for value in (total["before"], total["after"], minimal["after"])
    )
    tasks = count(found["tasks"], f"{found['split']} task")
    kept = f"{len(minimal['edits'])} of {count(len(found['edits']), 'edit')}"
    say(f"\nChampion  {best} against the seed's {seed} on {tasks}")
    if total["gain"] is not None:
        say(f"Gain      {change(total['gain'], bounded)} ({interval(total, bounded, signed=True)})")
    say(f"Minimal   {least} with {kept}: {folder / minimal['file']}")
    say("          It was picked on these same tasks, and has not met the sealed test.")
    usage = Usage(*(found["usage"][name] for name in Usage._fields))
    say(f"Cost      {cost(usage)}, over every explain of this run")
    if found["objective"]:
        blind = "this is your own measure, so edits for the rest of the goal may seem idle"
        say(f"Caution   {blind}", colour="yellow")
    if found["cut"]:
        say(f"Caution   not all was measured: {found['cut']}", colour="yellow")


def _row(edit: Row, bounded: bool) -> tuple[object, ...]:
    overlaps = f"(overlaps {', '.join(map(str, edit['overlaps']))}) " if edit["overlaps"] else ""
    return (
        edit["edit"],
        change(edit["worth"], bounded),
        interval(edit, bounded, signed=True),
        edit["fixed"],
        edit["broken"],
        edit["verdict"],
        "kept" if edit["kept"] else "removed",
        overlaps + one_line(edit["intent"], 60),
    )
