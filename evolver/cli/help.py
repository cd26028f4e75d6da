"""How `--help` is laid out: the example as written, the main options, and the rest on request."""

from __future__ import annotations

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

_ALL = "evolver.help_all"


def show_all(ctx: typer.Context, asked: bool) -> None:
    if asked:
        ctx.meta[_ALL] = True
        print(ctx.get_help())
        raise typer.Exit


def _keep_example(help: str | None) -> str | None:
    return help and help.replace("\nExample:", "\n\b\nExample:")  # \b: do not rewrap


class Command(TyperCommand):
    def __init__(self, name: str | None, **details: Any) -> None:
        details["rich_markup_mode"] = None
        super().__init__(name, **details)
        self.help = _keep_example(self.help)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                title = getattr(parameter, "rich_help_panel", None) or usual
                panels.setdefault(title, []).append(row)
        for title, rows in panels.items():
            if rows and (title in ("Arguments", "Options") or ctx.meta.get(_ALL)):
                with formatter.section(title):
                    formatter.write_dl(rows)


class Group(TyperGroup):
    def __init__(self, **details: Any) -> None:
        details["rich_markup_mode"] = None
        super().__init__(**details)
        self.help = _keep_example(self.help)
