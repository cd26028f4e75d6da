"""Settings of the components that are chosen by name."""

from __future__ import annotations

from dataclasses import dataclass

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ComponentSettings:
    probe_tasks: int = option(
        8, "approximate and two_phase: the tasks behind an approximate score.", minimum=1
    )
    confidence: float = option(
        0.7, "approximate: how sure it must be that a child trails.", minimum=0.5, maximum=1
    )
    exact_share: float = option(
        0.4, "two_phase: the share of children that get an exact score.", minimum=0, maximum=1
    )
    score_weight: float = option(0.6, "weighted_pareto: the weight of the score.", minimum=0)
    tokens_weight: float = option(0.2, "weighted_pareto: the weight of tokens.", minimum=0)
    variance_weight: float = option(0.2, "weighted_pareto: the weight of variance.", minimum=0)
    feature: tuple[str, ...] = option(
        (), "map-elites: a metric to spread parents over. Repeatable."
    )
    max_trials: int | None = option(
        None, "budget: start no proposal once so many trials are committed.", minimum=1
    )
    patience: int = option(5, "early_stopping: generations without a gain.", minimum=1)
    min_gain: float = option(0.0, "early_stopping: a gain must be larger than this.", minimum=0)
    target_score: float | None = option(None, "early_stopping: stop at this train score.")
    max_repeats: int = option(3, "adaptive_budget: the most trials of one task.", minimum=2)
