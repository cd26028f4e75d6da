"""`evolver doctor`: what this machine and these settings can do."""

from __future__ import annotations

import platform
import re
from importlib import metadata
from typing import TYPE_CHECKING, Any

import typer

from evolver.cli.exits import wait_for
from evolver.cli.options import Given, Json, setting_options
from evolver.cli.output import say, say_json, say_table
from evolver.errors import EvolverError, install_command
from evolver.settings.models import OFFLINE, ModelSettings, is_local

if TYPE_CHECKING:
    from evolver.models.request import Role

_PATIENCE = 30.0  # seconds for an endpoint to answer


@setting_options(where=lambda s: s.name.endswith(("_model", "base_url", "_api_mode")))
def doctor(given: Given, as_json: Json = False) -> None:
    """Check the sandbox's layers, the extras, and whether each configured model answers.

    Each remote model is sent one tiny request. With none configured, nothing is contacted.

    Example:
      evolver doctor --base-url http://localhost:11434/v1 --worker-model qwen3
    """
    from sandbox import layers

    settings = given.settings()
    kernel, extras = layers(), _extras()
    models = wait_for(_check_models(settings.models, extras))
    ok = all(model["ok"] for model in models)
    if as_json:
        say_json({"ok": ok, "sandbox": vars(kernel), "extras": extras, "models": models})
    else:
        given_here = {True: "yes", False: "no"}
        say_table(
            [
                (
                    "Python",
                    f"{platform.python_version()} on {platform.system()} {platform.machine()}",
                ),
                ("Fork server", given_here[kernel.fork]),
                ("rlimits", given_here[kernel.rlimits]),
                ("Landlock", f"yes (ABI {kernel.landlock})" if kernel.landlock else "no"),
                ("seccomp", given_here[kernel.seccomp]),
                *(
                    (f"Extra {name}", "installed" if there else f"no: {install_command(name)}")
                    for name, there in extras.items()
                ),
                *(
                    (m["role"].title(), f"{m['model'] or 'no model'}: {m['detail']}")
                    for m in models
                ),
                *([] if models else [("Models", "none is configured, so nothing was contacted")]),
            ]
        )
        if kernel.warning:
            say(kernel.warning, colour="yellow")
    if not ok:
        raise typer.Exit(1)


def _extras() -> dict[str, bool]:
    """Whether each extra in the package's own metadata is installed."""
    found: dict[str, bool] = {}
    for requirement in metadata.requires("evolver") or ():
        match = re.match(r"""([\w.-]+).*extra == ['"](.+?)['"]""", requirement)
        if match and match[2] != "dev":
            there = any(True for _ in metadata.distributions(name=match[1]))
            found[match[2]] = found.get(match[2], True) and there
    return found


async def _check_models(settings: ModelSettings, extras: dict[str, bool]) -> list[dict[str, Any]]:
    import asyncio
    from dataclasses import replace

    from archive.journal import Journal
    from evolver.models.gateway import Gateway
    from evolver.models.routes import route

    async def check(role: Role, model: str | None) -> dict[str, Any]:
        ok, detail = True, "needs no model"
        if model is None:
            ok, detail = False, "an endpoint is set; give --worker-model to check it"
        elif is_local(model):
            ok = extras.get("local", False)
            detail = "runs on this machine" if ok else "needs the extra `local`"
        elif model != OFFLINE:
            try:
                await gateway.check(role, model)
                detail = f"answers at {route(settings, role).url}"
            except EvolverError as error:
                ok, detail = False, str(error)
        return {"role": role, "model": model, "ok": ok, "detail": detail}

    impatient = replace(
        settings, request_timeout=min(settings.request_timeout, _PATIENCE), outage_timeout=0
    )
    with Journal.in_memory() as journal:
        async with Gateway(
            impatient, journal.calls, notify=lambda text: say(text, err=True)
        ) as gateway:
            return await asyncio.gather(*(check(*pair) for pair in _configured(settings)))


def _configured(settings: ModelSettings) -> list[tuple[Role, str | None]]:
    """A role that only borrows the worker's model and endpoint needs no check of its own."""

    def has_own(role: str) -> bool:
        return any(getattr(settings, f"{role}_{part}") for part in ("model", "base_url", "api_key"))

    pairs: list[tuple[Role, str | None]] = []
    if settings.worker_model:
        pairs.append(("worker", settings.worker_model))
    if has_own("architect"):
        pairs += [("architect", model) for model in settings.architect_models]
    if has_own("judge") and settings.model("judge"):
        pairs.append(("judge", settings.model("judge")))
    if not pairs and (settings.base_url or settings.worker_base_url):
        pairs.append(("worker", None))
    return pairs
