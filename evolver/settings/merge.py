"""Flag, then config file, then environment and `.env`, then default: merged once, here."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evolver.errors import BadInput
from evolver.settings.config_file import MAX_BYTES, ConfigFile
from evolver.settings.groups import Settings
from evolver.settings.models import without_credentials
from evolver.settings.schema import Setting, catalogue, find, groups
from evolver.text.files import read_text

_URL = re.compile(r"\s*[\w+]+://\S+\s*")
_CODE = re.compile(r"(?P<file>[^\n,]+\.py)(?P<name>:\w+)")


def resolve(
    flags: Mapping[str, Any],
    *,
    config: Path | None = None,
    saved: Mapping[str, Any] | None = None,
    environment: bool = True,
    defaults: Mapping[str, Any] | None = None,
) -> Settings:
    """A flag that is None was not given. Raises `BadInput`, naming the bad value's origin.

    `saved` is a run's `saved_form`. The environment then gives only secrets, and only
    resumable settings may differ from what was saved.
    """
    given = (read_config(config) if config else {}) | _from_flags(flags)
    wanted = [s for s in catalogue().values() if s.name not in given] if environment else []
    values = _from_environment(wanted) | given if saved is None else _resumed(saved, given, wanted)
    values = {**(defaults or {}), **values}
    return Settings(
        **{
            group: holder(**{n: v for n, v in values.items() if catalogue()[n].group == group})
            for group, holder in groups().items()
        }
    )


def saved_form(settings: Settings) -> dict[str, Any]:
    """Flat JSON data, with no secret and no credentials inside a URL."""
    return {
        name: _public(setting, getattr(getattr(settings, setting.group), name))
        for name, setting in catalogue().items()
        if not setting.option.secret
    }


def endpoint_warnings(settings: Settings, flags: Mapping[str, Any]) -> Iterator[str]:
    """For a resumed run: keys come from the environment, which may now mean them for others."""
    unnamed = catalogue().keys() - _from_flags(flags).keys()
    urls = [s for name, s in catalogue().items() if name in unnamed and name.endswith("base_url")]
    for name, named in _from_environment(urls).items():
        kept = getattr(settings.models, name) or settings.models.base_url or "OpenAI"
        kept, named = (without_credentials(url).rstrip("/") for url in (kept, named))
        if kept != named:
            yield (
                f"Warning: the environment now names {named}, but the run keeps {kept}, and sends "
                f"your key there. To move it, give {catalogue()[name].flag}."
            )


def read_config(path: Path) -> dict[str, Any]:
    """The checked values of a config file, by flat name."""
    file = ConfigFile(Path(os.path.expanduser(path)))
    values: dict[str, Any] = {}
    for group, key, value in _entries(file.data):
        where = f"{file.where(key)}: "
        setting = find(key, where)
        if group not in (None, setting.group):
            raise BadInput(f"{where}{key} belongs under {setting.group}, not {group}")
        if setting.name in values:
            raise BadInput(f"{where}{setting.name} is given twice")
        values[setting.name] = anchored(
            setting, setting.check(value, where + key), file.path.parent
        )
    return values


def _entries(data: Mapping[str, Any]) -> Iterator[tuple[str | None, str, Any]]:
    for key, value in data.items():
        # A name such as `tasks` is both a group and a setting.
        if key in groups() and isinstance(value, dict | None):
            yield from ((key, *entry) for entry in (value or {}).items())
        else:
            yield None, key, value


def _from_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for key, value in flags.items():
        setting = find(key)
        if value is not None:
            where = setting.flag if setting.option.flag else setting.name
            values[setting.name] = anchored(setting, setting.check(value, where), Path())
    return values


def _from_environment(wanted: list[Setting]) -> dict[str, Any]:
    sources = {"": os.environ, " in .env": _dotenv(wanted)} if wanted else {}
    values: dict[str, Any] = {}
    for setting in wanted:
        found = (
            (text, name + place)
            for place, variables in sources.items()
            for name in setting.variables
            if (text := (variables.get(name) or "").strip())
        )
        if first := next(found, None):
            text, where = first
            value = [part.strip() for part in text.split(",")] if setting.many else text
            values[setting.name] = anchored(setting, setting.check(value, where), Path())
    return values


def _dotenv(wanted: list[Setting]) -> Mapping[str, str | None]:
    if not os.path.isfile(".env"):  # it is a common name for a virtualenv, too
        return {}
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    ours = {name for setting in wanted for name in setting.variables if not os.environ.get(name)}
    readable = io.StringIO()
    for entry in parse_stream(io.StringIO(read_text(".env", limit=MAX_BYTES))):
        text = entry.original.string
        if not entry.error:
            readable.write(text)
            continue
        # Other tools share the file, so only a broken line of ours matters.
        for word in re.finditer(r"\w+", text):
            if word[0] in ours:
                line = entry.original.line + text.count("\n", 0, word.start())
                raise BadInput(f".env, line {line}: write {word[0]}=VALUE, and close any quote")
    readable.seek(0)
    return dotenv_values(stream=readable)


def _resumed(
    saved: Mapping[str, Any], given: Mapping[str, Any], wanted: list[Setting]
) -> dict[str, Any]:
    values = {
        name: setting.check(saved.get(name, setting.default), f"the run's saved {name}")
        for name, setting in catalogue().items()
    }
    private = [s for s in wanted if s.option.secret or _is_url(s, values[s.name])]
    for name, value in _from_environment(private).items():
        # A URL was saved without its credentials, which the same URL here gives back.
        setting = catalogue()[name]
        if setting.option.secret or _public(setting, value) == values[name]:
            values[name] = value
    for name, value in given.items():
        setting = catalogue()[name]
        was, now = _public(setting, values[name]), _public(setting, value)
        if was != now and not (setting.option.resumable or setting.option.secret):
            raise BadInput(f"{name} cannot change in a run that has begun: it was {was!r}")
    return values | dict(given)


def _is_url(setting: Setting, value: object) -> bool:
    return isinstance(value, str) and (setting.name.endswith("_url") or bool(_URL.fullmatch(value)))


def _public(setting: Setting, value: Any) -> Any:
    if isinstance(value, tuple):
        return [_public(setting, item) for item in value]
    return without_credentials(value.strip()) if _is_url(setting, value) else value


def anchored(setting: Setting, value: Any, folder: Path) -> Any:
    """With the files that it names made absolute, so that a run resumes from any folder."""
    if isinstance(value, tuple):
        return tuple(anchored(setting, item, folder) for item in value)
    if not isinstance(value, str) or not value or setting.option.secret or _is_url(setting, value):
        return value

    def absolute(name: str) -> str:
        return os.path.abspath(folder / os.path.expanduser(name))

    parts = [(part, _CODE.fullmatch(part)) for part in map(str.strip, value.split(","))]
    if any(code for _, code in parts) and all(code or part.isidentifier() for part, code in parts):
        return ",".join(absolute(c["file"]) + c["name"] if c else part for part, c in parts)
    if setting.name.endswith("_dir"):
        return absolute(value)
    if setting.name.endswith("_model") and value.startswith("local:"):
        model = absolute(value.removeprefix("local:"))
        return f"local:{model}" if os.path.isdir(model) else value
    if setting.option.path and "\n" not in value:
        # A bare word that is no file names a baseline or a benchmark.
        from_elsewhere = folder != Path() and re.search(r"[./]", value)
        return absolute(value) if from_elsewhere or os.path.isfile(absolute(value)) else value
    return value
