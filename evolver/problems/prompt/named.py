"""Several prompts of one agent, which evolve together as a bundle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from archive.export import write_file
from evolver.errors import BadInput
from evolver.problems.inputs import SEED_BYTES
from evolver.problems.prompt.agent import Turn
from evolver.problems.prompt.contract import PromptContract
from evolver.problems.prompt.function import names_function
from evolver.problems.prompt.rules import Rules
from evolver.settings.groups import Settings
from evolver.settings.prompt import Execution
from evolver.text.files import read_text
from evolver.trials.problem import Inputs
from loaders import bundle
from loaders.contract import Checked, Host, Job, Outcome, Rejection

_FOR_ONE = frozenset({"prompt", "inject", "prompt_file", "prompt_name"})


@dataclass(frozen=True, kw_only=True)
class NamedPrompts(PromptContract):
    parts: Mapping[str, Rules]  # by file name

    @property
    def seed(self) -> str:
        return bundle.pack({name: rules.pair.seed for name, rules in self.parts.items()})

    @property
    def suffix(self) -> str:
        return bundle.SUFFIX

    @property
    def identity(self) -> Any:
        return [*super().identity, sorted(self.parts)]

    def brief(self) -> str:
        each = (f"{name}:\n{rules.brief()}" for name, rules in self.parts.items())
        opening = (
            f"A candidate is these prompts, a file each: {', '.join(self.parts)}. One agent of the "
            "user's runs them all on each task. Change one or several; add and remove none."
        )
        return "\n\n".join((opening, *each))

    def validate(self, source: str) -> Checked:
        try:
            files = bundle.unpack(source)
        except bundle.BundleError as error:
            return Checked(source, Rejection("contract", None, str(error)))
        if files.keys() != self.parts.keys():
            why = f"there must be exactly these files: {', '.join(self.parts)}"
            return Checked(source, Rejection("contract", None, why))
        for name, text in files.items():
            if fault := self.parts[name].fault(text):
                where = f"{name}, line {fault.line}" if fault.line else name
                return Checked(
                    source, replace(fault, line=None, message=f"{where}: {fault.message}")
                )
        return Checked(bundle.pack(files), self.rules.too_many_examples(source))

    async def _once(self, candidate: str, job: Job, host: Host) -> Outcome:
        with self.stage.holding(candidate, bundle.unpack(candidate)) as staged:
            turn = Turn({}, job.messages, prompts=by_name(candidate))
            return await self._answer(turn, staged, job, host)


def by_name(source: str) -> dict[str, str]:
    """A prompt's name is its file's, without the ending."""
    return {Path(file).stem: text for file, text in bundle.unpack(source).items()}


def export(folder: Path, source: str) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in bundle.unpack(source).items():
        write_file(folder / name, text)


def seeds(
    files: Sequence[Path], settings: Settings, takes: frozenset[str], saved: Inputs | None
) -> dict[str, str]:
    """By file name. Raises `BadInput` where the agent could not tell the prompts apart."""
    own = settings.prompt
    if own.prompt_target != "prompt" or own.inject:
        raise BadInput("several prompts go with `optimize prompt` alone, and with no injected text")
    is_command = own.agent != "model" and not names_function(own.agent)
    if takes & _FOR_ONE or not (is_command or takes & {"prompts", "prompt_dir"}):
        raise BadInput(
            "several prompts need an --agent that takes `prompts` or `prompt_dir`, and none of "
            f"{', '.join(sorted(_FOR_ONE))}"
        )
    if len({file.stem for file in files}) < len(files):
        raise BadInput("a prompt is known by its file's name without the ending: rename one")
    if saved:
        return bundle.unpack(saved.seed)
    texts = {file.name: read_text(file, limit=SEED_BYTES) for file in files}
    try:
        bundle.pack(texts)
    except bundle.BundleError as error:
        raise BadInput(str(error)) from None
    return texts


def execution(settings: Settings, takes: frozenset[str]) -> Execution:
    needed: Execution = "temp_file" if "prompt_dir" in takes else "variable"
    if settings.prompt.execution not in (None, needed):
        raise BadInput(f"with several prompts, this agent needs --execution {needed}")
    return needed
