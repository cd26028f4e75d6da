"""Settings of the search along several lines."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from evolver.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ExplorationSettings:
    extra_seed: tuple[str, ...] = option(
        (), "A further seed to compete from the start. Repeatable.", path=True
    )
    traces: int = option(1, "Lines of descent explored at once.", minimum=1, maximum=64)
    checkpoint: Literal["latest", "time-limited", "sota-jump", "back-jump"] = option(
        "latest", "When a trace gives way to a new one, and where that starts."
    )
    trace_seconds: float = option(600.0, "How long a time-limited trace lasts.", minimum=0)
    jump_window: int = option(16, "A trace's latest proposals that decide a jump.", minimum=1)
    jump_threshold: int = option(1, "Jump if fewer of them than this were a new best.", minimum=1)
    diversity: Literal["at-root", "until-best", "always", "never"] = option(
        "until-best", "When the architect is told to differ from the other traces."
    )
    merge_share: float = option(
        0.25, "The last part of the search, which joins the traces' bests.", minimum=0, maximum=0.9
    )
    deliberate: bool = option(
        False, "Have the architect name problems and weigh hypotheses before it writes."
    )
    architect_weights: tuple[str, ...] = option(
        (), "MODEL=WEIGHT: fixed odds for an architect model. [default: by its gain per cost]"
    )
