"""How `--help` is laid out: the example as written, and options in titled panels."""

from __future__ import annotations

from typing import Any

from typer.core import TyperCommand, TyperGroup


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
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class Group(TyperGroup):
    def __init__(self, **details: Any) -> None:
        details["rich_markup_mode"] = None
        super().__init__(**details)
        self.help = _keep_example(self.help)
