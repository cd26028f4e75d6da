"""The commands that show a run in a browser: report and ui."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from evolver.cli.options import Json, RunFolder
from evolver.cli.output import say, say_json
from evolver.errors import BadInput


def report(
    folder: RunFolder,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="[default: DIR/report.html]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a run's report: one HTML file that works offline. The run need not be over.

    Example:
      evolver report runs/first
    """
    from evolver.report.page import write_report

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--output must name an .html file, and {output} is none")
    path = write_report(folder, output).absolute()
    if as_json:
        say_json({"path": str(path), "bytes": path.stat().st_size})
    else:
        say(path)


def ui(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A run's folder, or a folder of runs."),
    ] = Path("runs"),
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="[default: 8642, or else a free one]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Watch and steer runs in a browser. Only this machine can connect, with the printed token.

    Example:
      evolver ui
      evolver ui runs/first --port 9000
    """
    from evolver.webserver import require_extra

    require_extra("evolver ui")
    from evolver.ui.server import serve

    def announce(url: str, token: str) -> None:
        if as_json:
            say_json({"url": url, "token": token})
        else:
            say(f"{url}/?token={token}")
        sys.stdout.flush()
        if not folder.expanduser().exists():
            say(f"{folder} does not exist yet. Runs will show as they start there.", err=True)
        say("Open that address. Whoever has it can steer these runs. Ctrl-C ends this.", err=True)

    serve(folder.expanduser(), port, announce)
