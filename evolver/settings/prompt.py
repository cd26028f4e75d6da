"""Settings for optimising a prompt."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from evolver.settings.option import option

Target = Literal["prompt", "inject"]
Execution = Literal["variable", "temp_file", "memory_overlay"]
Cleanup = Literal["auto", "keep", "conditional"]


@dataclass(frozen=True, kw_only=True)
class PromptSettings:
    prompt_target: Literal["prompt", "inject"] = option(
        "prompt", "What changes; the command sets it.", flag=False
    )
    agent: str = option(
        "model",
        "What runs the prompt: model, file.py:name, or a command with placeholders such as "
        "{prompt_file} and {query}.",
        main=True,
    )
    more_prompts: tuple[str, ...] = option(
        (), "The files of further prompts, which evolve with the first.", flag=False, path=True
    )
    demonstrations: int = option(
        0, "Train tasks that a prompt may quote as examples, and is then not scored on.", minimum=0
    )
    sections: tuple[str, ...] = option(
        (),
        "A section that may change. Repeatable. [default: marked blocks; in a .dph file, system; "
        "else all]",
    )
    inject: str = option("", "The injected text to start from.")
    inject_variable: str = option("injects", "The variable that marks its place in the prompt.")
    max_prompt_chars: int | None = option(
        None, "The longest candidate. [default: 8,000, or twice the seed]", minimum=1
    )
    execution: Literal["variable", "temp_file", "memory_overlay"] | None = option(
        None, "How a candidate reaches the agent. [default: from what the agent takes]"
    )
    cleanup: Literal["auto", "keep", "conditional"] = option(
        "auto", "Remove temp files always, never, or only after a trial that gave an answer."
    )
    file_template: str = option(
        "{name}{suffix}", "A temp file's name, from {name}, {suffix}, {id} and {timestamp}."
    )
    work_dir: str | None = option(
        None, "Where temp files go. [default: the system's; for kept ones, the run's work/]"
    )
    agent_dir: str | None = option(None, "Where a command runs. [default: the current folder]")
    agent_timeout: float = option(300.0, "Seconds for a command or a function.", minimum=0.01)
    answer_path: str | None = option(
        None, "Take the answer from a command's last JSON object, at a path like result.text."
    )
    answer_pattern: str | None = option(
        None, "Take the answer from the last match of this regex, or from its first group."
    )
    on_agent_error: Literal["check", "score"] = option(
        "check",
        "Stop if the agent fails with the seed too, or score every failure as 0.",
        resumable=True,
    )
