"""What an outside agent is told: the architect's own prompt, and where the dossier lies."""

from __future__ import annotations

from evolver.architect.files import LAYOUT
from evolver.architect.prompt import Prompt, Prompts
from evolver.text.fences import fence
from evolver.text.sections import Section

_SEAL = """\
Use nothing else of this run. Do not open the tasks' file or the run's database: they hold the \
sealed tasks, and a gain that was had by seeing those is not real."""


def brief(
    prompts: Prompts, dossier: str, handing_in: str, limit: int
) -> tuple[str, tuple[str, ...]]:
    """The text, and the digests of the failures that it shows."""
    where = f"All that the run knows is in the folder {dossier}, to read and search:"
    request = [
        *prompts.material(),
        Section("The dossier", f"{where}\n{fence(LAYOUT)}\n{_SEAL}"),
        prompts.task(),
        Section("Handing in", handing_in),
    ]
    prompt = Prompt(prompts.rules(), request)
    return "\n\n".join(prompt.texts(limit)) + "\n", prompt.shown(limit)
