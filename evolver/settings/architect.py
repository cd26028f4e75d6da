"""Settings of the architect."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from evolver.settings.models import EXTERNAL, ModelSettings
from evolver.settings.option import option

COMMAND = "command"


@dataclass(frozen=True, kw_only=True)
class ArchitectSettings:
    repairs: int = option(2, "Times that a rejected child is sent back.", minimum=0)
    failure_samples: int = option(
        30, "Failed tasks shown for each mutation: two in full, the rest briefly.", minimum=0
    )
    mutation_seconds: float | None = option(
        None, "Start no further repair once a proposal has taken this long.", minimum=0
    )
    edit_form: Literal["auto", "whole", "diff"] = option(
        "auto", "Ask the architect for a whole file or for edits; auto goes by the file's size."
    )
    prompt_chars: int = option(
        32_000, "The most characters in a prompt to the architect.", minimum=4000
    )
    proposal_turns: int = option(12, "agent: the most model calls for one child.", minimum=1)
    proposal_tokens: int = option(200_000, "agent: the most tokens of those calls.", minimum=1)
    proposal_trials: int = option(
        24, "agent: the most trials of its drafts for one child.", minimum=0
    )
    architect_command: str | None = option(
        None, "A shell command that runs your own agent, to write each child.", resumable=True
    )
    architect_command_timeout: float = option(
        1800.0, "Seconds for one run of that command.", minimum=0.01, resumable=True
    )

    def outside(self, models: ModelSettings) -> str | None:
        """Who writes the children, if the run itself does not: `EXTERNAL` or `COMMAND`."""
        if self.architect_command is not None:
            return COMMAND
        return EXTERNAL if models.architect_model == EXTERNAL else None


def _temperature(default: float, help: str, variable: str, maximum: float = 2) -> float:
    env = (f"EVO_ARCH_TEMP_{variable}",)
    return option(default, help, env=env, minimum=0, maximum=maximum, flag=False)


@dataclass(frozen=True, kw_only=True)
class TemperatureSettings:
    """The architect's temperature rises on duplicates and falls on novel children."""

    temp_base: float = _temperature(0.25, "Where it starts, and the lowest that it falls.", "BASE")
    temp_max: float = _temperature(1.0, "The highest that it rises.", "MAX")
    temp_step: float = _temperature(0.05, "The rise when duplicates pile up.", "STEP")
    temp_cooldown: float = _temperature(0.03, "The fall on a novel child.", "COOLDOWN")
    temp_repair: float = _temperature(0.05, "The temperature of repairs.", "REPAIR")
    temp_dup_rate_trigger: float = _temperature(
        0.6, "The share of duplicates that raises it.", "DUP_RATE_TRIGGER", maximum=1
    )
    temp_window: int = option(
        6,
        "The recent children in which that share is counted.",
        env=("EVO_ARCH_TEMP_WINDOW",),
        minimum=1,
        flag=False,
    )
    temp_dup_streak_trigger: int = option(
        2,
        "The duplicates in a row that raise it.",
        env=("EVO_ARCH_TEMP_DUP_STREAK_TRIGGER",),
        minimum=1,
        flag=False,
    )
