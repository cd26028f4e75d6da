"""The commands for writing a seed: new and check."""

from __future__ import annotations

import shlex
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from evolver.cli.options import Given, Json, Seed, setting_options
from evolver.cli.output import say, say_json
from evolver.errors import BadInput
from evolver.text.terminal import one_line


@setting_options(names=("mode", "allow_import"))
def check(given: Given, seed: Seed, as_json: Json = False) -> None:
    """Validate a seed: syntax, lint, security, contract. The source is never run.

    Example:
      evolver check seed.py
    """
    from evolver.problems.inputs import task_limits
    from evolver.problems.protocol import read_seed
    from loaders.modes import contract_for

    settings, source = given.settings(), read_seed(seed)
    contract = contract_for(source, task_limits(settings), settings.run.mode)
    checked = contract.validate(source)
    fault = checked.rejection
    if as_json:
        details = vars(fault) if fault else {"stage": None, "line": None, "message": ""}
        say_json({"ok": not fault, "mode": contract.name, **details})
    elif fault:
        place = f"{seed}:{fault.line}" if fault.line else seed
        say(one_line(f"{place}: {fault.stage}: {fault.message}"), colour="red")
    else:
        mended = " (a run mends its harmless lint)" if checked.source != source else ""
        say(
            one_line(f"{seed}: ok, a valid seed for --mode {contract.name}{mended}"), colour="green"
        )
    if fault:
        raise typer.Exit(1)


@setting_options(names=("mode",), config=False)
def new(
    given: Given,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")] = Path(
        "seed.py"
    ),
    baseline: Annotated[
        str | None, typer.Option("--from", metavar="BASELINE", help="Start from this baseline.")
    ] = None,
) -> None:
    """Write a working seed, with the rules of its mode in comments. Never overwrites.

    Example:
      evolver new seed.py --mode legacy
    """
    import baselines
    from evolver.problems.inputs import task_limits, valid_seed
    from evolver.problems.protocol import DEFAULT_SEEDS
    from loaders.modes import MODES, contract_for

    settings = given.settings(environment=False)
    name = baseline or DEFAULT_SEEDS[settings.run.mode]
    try:
        source = baselines.source(name)
    except LookupError as error:
        raise BadInput(str(error)) from None
    contract = contract_for(source, task_limits(settings), settings.run.mode)
    valid_seed(source, contract, name)
    guide = _GUIDE.format(mode=contract.name, flow=MODES[contract.name].flow)
    comments = "".join(f"# {line}".rstrip() + "\n" for line in _wrapped(guide))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(comments + source)
    except FileExistsError as error:
        raise BadInput(f"{error.filename} exists already: choose another name") from None
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
    quoted = shlex.quote(str(file))
    say(f"Wrote {file}, a {contract.name} seed. Edit it, then:")
    say(f"  evolver check {quoted}")
    say(f"  evolver try {quoted} --tasks FILE --worker-model MODEL --max-samples 3 --show")


_GUIDE = """\
A {mode} seed. For each task the runtime builds the class anew: `query` is the question, and
`context` is all the rest of the task's text.

{flow}

self._call_llm(messages, temperature=0.0) is the only way to the model. You may add helpers, and
import re, json, math, collections and the like. There is no `while`, no file and no network."""


def _wrapped(text: str) -> list[str]:
    return "\n\n".join(textwrap.fill(part, 98) for part in text.split("\n\n")).split("\n")
