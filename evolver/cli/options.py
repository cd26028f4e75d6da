"""A command's options, generated from the settings that it takes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from evolver.cli.exits import hide_keys
from evolver.cli.help import show_all
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve
from evolver.settings.schema import Setting, catalogue

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value to stdout.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")]
Seed = Annotated[str, typer.Argument(metavar="SEED", help="A file, or a baseline's name.")]
MaxSamples = Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N tasks.")]

_Handler = Callable[..., None]
_CONFIG = typer.Option("--config", metavar="FILE", help="Settings in YAML, JSON or TOML.")
_HELP_ALL = typer.Option("--help-all", callback=show_all, is_eager=True, help="Show every option.")
_FEW = 12  # options, which `--help` shows whole


@dataclass(frozen=True, repr=False)  # a URL may hold a password
class Given:
    """The settings on a command line."""

    flags: dict[str, Any]
    config: Path | None
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the command's own

    def settings(self, *, environment: bool = True, **arguments: Any) -> Settings:
        """`arguments` are settings that the command takes in some other way, as by position."""
        settings = resolve(
            arguments | self.flags,
            config=self.config,
            environment=environment,
            defaults=self.defaults,
        )
        hide_keys(settings.models)
        return settings


def setting_options(
    *,
    groups: Collection[str] = (),
    names: Collection[str] = (),
    where: Callable[[Setting], bool] = lambda setting: False,
    without: Collection[str] = (),
    config: bool = True,
    defaults: Mapping[str, Any] | None = None,
) -> Callable[[_Handler], _Handler]:
    """Give a command a flag for each setting picked, and hand them to its parameter `given`."""
    own_defaults = defaults or {}
    picked = [
        replace(setting, default=own_defaults.get(setting.name, setting.default))
        for setting in catalogue().values()
        if setting.option.flag and setting.name not in without
        if setting.group in groups or setting.name in names or where(setting)
    ]

    def decorate(command: _Handler) -> _Handler:
        def call(**values: Any) -> None:
            flags = {setting.name: values.pop(f"setting_{setting.name}") for setting in picked}
            flags = {name: value for name, value in flags.items() if value not in (None, [], ())}
            file = values.pop("config", None)
            values.pop("help_all", None)
            command(given=Given(flags, Path(file) if file else None, own_defaults), **values)

        parameters = [_parameter(setting, in_panel=len(picked) > _FEW) for setting in picked]
        if config:
            parameters.append(_keyword("config", Annotated[str | None, _CONFIG]))
        parameters += [
            own.replace(kind=own.KEYWORD_ONLY)
            for own in inspect.signature(command, eval_str=True).parameters.values()
            if own.name != "given"
        ]
        if len(picked) > _FEW:
            parameters.append(_keyword("help_all", Annotated[bool | None, _HELP_ALL]))
        call.__name__, call.__doc__ = command.__name__, command.__doc__
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        vars(call)["__signature__"] = inspect.Signature(parameters)
        return call

    return decorate


def _parameter(setting: Setting, *, in_panel: bool) -> inspect.Parameter:
    """Values stay text, so that flags, files and variables all meet the same check."""
    help = setting.option.help
    if setting.default not in (None, (), "") or setting.default == 0:
        help += "" if setting.kind is bool else f" [default: {setting.default}]"
    switch = setting.kind is bool
    option = typer.Option(
        f"{setting.flag}/--no-{setting.flag[2:]}" if switch else setting.flag,
        help=help,
        metavar=None if switch else _metavar(setting),
        show_default=False,
        autocompletion=(lambda: list(setting.choices)) if setting.choices else None,
        rich_help_panel=setting.group.title() if in_panel and not setting.option.main else None,
    )
    kind = bool if switch else list[str] if setting.many else str
    return _keyword(f"setting_{setting.name}", Annotated[kind | None, option])


def _metavar(setting: Setting) -> str:
    if setting.choices:
        return "|".join(setting.choices)
    if setting.option.json:
        return "JSON"
    if setting.name == "knowledge":
        return "FILE_OR_URL"
    last = setting.name.rpartition("_")[2]
    text = "FILE" if setting.option.path else last.upper()
    return {int: "N", float: "X"}.get(setting.kind, text)


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=annotation)
