"""Hard caps on a run."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class BudgetSettings:
    budget_tokens: int | None = option(
        None,
        "The most tokens, over every role, such as 500k or 2M.",
        minimum=1,
        main=True,
        resumable=True,
    )
    budget_usd: float | None = option(
        None, "The most dollars, over every role.", minimum=0, main=True, resumable=True
    )
    budget_seconds: float | None = option(
        None, "The most seconds that the run takes.", minimum=0, main=True, resumable=True
    )
