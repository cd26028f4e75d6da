"""The gateway, the sandbox and the journal, joined so that trials can be run."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from archive.journal import Journal
from evolver.engine.clock import Clock
from evolver.engine.progress import Observer
from evolver.models.gateway import Gateway
from evolver.models.request import Role
from evolver.settings.groups import Settings
from evolver.trials.identity import Identity
from evolver.trials.problem import Problem
from evolver.trials.runner import Trials
from sandbox import Sandbox


@dataclass(frozen=True, kw_only=True)
class Services:
    settings: Settings
    problem: Problem
    journal: Journal
    gateway: Gateway
    sandbox: Sandbox
    trials: Trials
    identity: Identity
    observe: Observer
    clock: Clock

    async def check(self, roles: Collection[Role]) -> None:
        """Fail now, with the cause, if a model that will be needed does not answer."""
        self.gateway.require_endpoints(roles)
        for role in roles:
            several = self.settings.models.architect_models if role == "architect" else (None,)
            for model in several:
                await self.gateway.check(role, model)


class Connected:
    """A part of ours that needs more than a slot gives, such as the inbox or the clock."""

    services: Services

    def connect(self, services: Services) -> None:
        """Called before the search. Parts are made earlier, for the forecast."""
        self.services = services
