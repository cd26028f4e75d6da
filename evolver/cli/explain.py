"""`evolver explain`: what each edit of the champion is worth."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from archive.hashing import short
from archive.usage import Usage
from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, RunFolder, setting_options
from evolver.cli.output import say, say_diff, say_json, say_table, without_prices
from evolver.cli.runs import overrides_in
from evolver.text.numbers import cost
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

    Writes the smallest version that keeps the gain, or its share --keep, to minimal.py. The budget
    is explain's own, over all its uses on this run; the run's usage does not change.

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
    from evolver.inspection.wording import EDIT_COLUMNS, ablation_lines, edit_cells

    for edit in found["edits"]:
        authors = " ".join(map(short, edit["authors"]))
        say(one_line(f"Edit {edit['edit']}  {authors}  {edit['intent']}"))
        say_diff(edit["diff"], headers=False)
        say()
    rows = [edit_cells(edit, found["bounded"]) for edit in found["edits"]]
    say_table([EDIT_COLUMNS, *([one_line(cell, 80) for cell in row] for row in rows)])
    say()
    lines = ablation_lines(found)
    lines["Minimal"] += f": {folder / found['minimal']['file']}"
    for label, line in lines.items():
        say(f"{label:10}{line}")
    say("          It was picked on these same tasks, and has not met the sealed test.")
    usage = Usage(*(found["usage"][name] for name in Usage._fields))
    left_out = without_prices(found["unpriced"])
    say(f"Cost      {cost(usage)}, over every explain of this run{left_out}")
    if found["objective"]:
        blind = "this is your own measure, so edits for the rest of the goal may seem idle"
        say(f"Caution   {blind}", colour="yellow")
    if found["cut"]:
        say(f"Caution   not all was measured: {found['cut']}", colour="yellow")
