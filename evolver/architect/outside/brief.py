"""What an outside agent is told: the architect's own prompt, and where the dossier lies."""

from __future__ import annotations

import math

from evolver.architect.evidence import Failure
from evolver.architect.files import LAYOUT
from evolver.architect.prompt import Prompt, Prompts
from evolver.text.fences import fence
from evolver.text.sections import Section

_FAILURES = 8  # at most; the dossier has them all
_SEAL = """\
Use nothing else of this run. Do not open the run's folder, or any file of tasks: they may hold \
sealed tasks, and a gain that was had by seeing those is not real."""


def brief(
    prompts: Prompts, dossier: str, handing_in: str, limit: int
) -> tuple[str, tuple[str, ...]]:
    """The text, and the digests of the failures that it shows."""
    where = f"Every candidate and its training results are in {dossier}, to read and search:"
    request = [
        *_thinned(prompts.material()),
        Section("The dossier", f"{where}\n{fence(LAYOUT)}\n{_SEAL}"),
        prompts.task(),
        Section("Handing in", handing_in),
    ]
    prompt = Prompt(prompts.rules(), request)
    return "\n\n".join(prompt.texts(limit)) + "\n", prompt.shown(limit)


def _thinned(sections: list[Section]) -> list[Section]:
    """Like failures stand together, so an even sample keeps their variety."""
    places = [at for at, section in enumerate(sections) if isinstance(section, Failure)]
    kept = places[:: math.ceil(len(places) / _FAILURES) or 1]
    return [section for at, section in enumerate(sections) if at in kept or at not in places]
