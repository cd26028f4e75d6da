"""What the user's flags let candidates ask of their host."""

from __future__ import annotations

from dataclasses import replace

from evolver.errors import BadInput
from evolver.models.prices import Prices
from evolver.models.routes import Redactor, address
from evolver.settings.groups import Settings
from evolver.settings.models import ModelSettings, is_local
from evolver.trials.host import Offer
from evolver.trials.tools import Tool
from sandbox import SandboxError, door


def offer_of(settings: Settings) -> Offer:
    tools: dict[str, Tool] = {}
    for spelt in dict.fromkeys(settings.sandbox.tool):
        tool = Tool(spelt, settings.sandbox.sandbox_timeout, Redactor(settings.models).text)
        if tools.setdefault(tool.name, tool) is not tool:
            raise BadInput(f"two tools are called {tool.name}: rename one")
    return replace(model_offer(settings), tools=tools)


def model_offer(settings: Settings, *, trusted: bool = False) -> Offer:
    worker, embedder = settings.models.worker_model, settings.models.embedding_model
    named = {entry.partition("=")[0].strip() for entry in settings.sandbox.allow_model}
    own = {name for name in {worker} ^ {embedder} if name and not is_local(name)}
    embeds = {name: name == embedder for name in own - named}
    return Offer(models=allowed_models(settings), embeds=embeds, trusted=trusted)


def allowed_models(settings: Settings) -> dict[str, str]:
    """For each name that a candidate may give, the model that is called. The worker is first."""
    own = (settings.models.worker_model, settings.models.embedding_model)
    models = {name: name for name in own if name}
    for entry in settings.sandbox.allow_model:
        names = [name.strip() for name in entry.split("=")]
        if len(names) > 2 or not all(names) or "," in entry:
            raise BadInput(f"--allow-model takes one NAME, or NAME=MODEL, not {entry!r}")
        models[names[0]] = names[-1]
        if settings.budget.budget_usd is not None:
            _require_price(names[-1], settings.models)
    return models


def _require_price(model: str, settings: ModelSettings) -> None:
    """Now, and not when a child first calls it."""
    urls = (address(settings, role) for role in ("worker", "embedding"))
    if not any(Prices(settings.price).knows(model, url) for url in urls):
        raise BadInput(
            f"--budget-usd needs the price of {model}: "
            f"give --price {model}=INPUT/OUTPUT in dollars for a million tokens"
        )


def door_warnings(settings: Settings) -> list[str]:
    """For confined code that is given the gateway's address."""
    if (gap := door.gap()) and settings.sandbox.require_isolation:
        raise SandboxError(f"{gap} Full isolation was required.")
    return [gap.removesuffix(".")] if gap else []
