"""The architect that is a language model: ask, read, validate, repair."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from archive.events import Attempt, Fault
from evolver.architect.prompt import NONCE_BYTES, Prompt, Prompts, is_prose
from evolver.architect.reply import Reading, read_reply, summarise
from evolver.engine.interfaces import Draft, Parents
from evolver.engine.slot import Slot
from evolver.models.request import Reply
from evolver.settings.groups import Settings
from evolver.text.forms import form_of
from evolver.text.sections import Section

_UNFINISHED = {
    "length": "the reply was cut off at the token limit; reason less, and make a smaller change",
    "refused": "the model refused the request",
    "overflow": "the prompt is too long for the model",
}
_WORTH_RESENDING = 0.9  # a prompt that cannot shrink to this share of its size is given up


class MetaArchitect:
    roles: tuple[str, ...] = ("architect",)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.architect
        self._repair_temperature = settings.heat.temp_repair

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        return await self.write(slot, parents)

    async def write(
        self,
        slot: Slot,
        parents: Parents,
        generator: str = "architect",
        sections: Sequence[Section] = (),
        model: str | None = None,
    ) -> Draft:
        """A valid child, or the last fault. `sections` stand after the evidence in the prompt."""
        advice = await slot.advice(parents)
        model = model or advice.model
        prompts = Prompts(slot, parents, (*sections, *advice.sections), self._settings)
        draft = await self._write_from(slot, prompts, generator, model)
        return replace(draft, notes={**advice.notes, **({"model": model} if model else {})})

    async def _write_from(
        self, slot: Slot, prompts: Prompts, generator: str, model: str | None
    ) -> Draft:
        began = time.monotonic()
        most = self._settings.prompt_chars
        line = _Line(slot, model, min(most, slot.allowance.prompt_bytes or most))
        prompt, temperature = prompts.mutation(), slot.temperature
        base, intent = prompts.parent, ""  # edits apply to the source that the prompt shows
        rejection: Fault | None = None  # of `base`, once that is a child
        attempts: list[Attempt] = []
        shown: tuple[str, ...] = ()

        for repairs_left in range(self._settings.repairs, -1, -1):
            *overflows, reply = await line.ask(prompt, temperature)
            shown = prompt.shown(line.limit) or shown  # a repair shows none
            attempts += (Attempt(lost.key, _read(slot, lost, base).fault) for lost in overflows)
            reading = _read(slot, reply, base)
            source, fault = await _first_valid(slot, reading)
            attempts.append(Attempt(reply.key, fault))
            intent = intent or reading.intent  # a repair keeps the idea
            if not fault or not repairs_left or reply.finish == "overflow":
                break
            if not self._in_time(slot, reply, began):
                break

            temperature = self._repair_temperature
            if source is not None:
                base, rejection = source, fault
                prompt = prompts.repair(base, rejection, intent)
            elif fault.stage == "edit":
                prompt = prompts.redo_edits(base, reply.text, fault)
            elif rejection:
                prompt = prompts.repair(base, rejection, intent, fault)
            else:  # what a model refuses is most likely the text of a task
                prompt, intent = prompts.mutation(fault, cases=reply.finish != "refused"), ""

        return Draft(
            source=source,
            parents=prompts.parents.shas,
            generator=generator,
            intent=intent or (summarise(prompts.parent, source) if source else ""),
            fault=fault,
            attempts=tuple(attempts),
            shown=shown,
        )

    def _in_time(self, slot: Slot, reply: Reply, began: float) -> bool:
        limit = self._settings.mutation_seconds
        if limit is None:
            return True
        return slot.decide(f"repair/{reply.key}", lambda: time.monotonic() - began < limit)


@dataclass
class _Line:
    """One proposal's line to the model. It learns how long a prompt the model takes."""

    slot: Slot
    model: str | None
    limit: int

    async def ask(self, prompt: Prompt, temperature: float) -> list[Reply]:
        """The last reply is the answer; any before it are overflows."""
        replies: list[Reply] = []
        too_long = float("inf")
        while True:
            nonce = (
                self.slot.rng(f"nonce/{len(self.slot.meter.bills)}").randbytes(NONCE_BYTES).hex()
            )
            messages = prompt.messages(nonce, self.limit)
            size = sum(len(message["content"]) for message in messages)
            if size > _WORTH_RESENDING * too_long:
                return replies
            reply = await self.slot.meter.ask("architect", messages, temperature, model=self.model)
            replies.append(reply)
            if reply.finish != "overflow":
                return replies
            too_long, self.limit = size, min(size, self.limit) // 2


def _read(slot: Slot, reply: Reply, base: str) -> Reading:
    if reply.finish != "stop":
        return Reading(fault=Fault("reply", None, _UNFINISHED[reply.finish]))
    form = form_of(slot.problem.contract.suffix)
    return read_reply(reply.text, base, prose=is_prose(slot), form=form)


async def _first_valid(slot: Slot, reading: Reading) -> tuple[str | None, Fault | None]:
    """Failing that, the likeliest source with its fault."""
    rejected: list[tuple[str, Fault]] = []
    for source in reading.sources:
        checked = await slot.validate(source)
        if not (found := checked.rejection):
            return checked.source, None
        rejected.append((checked.source, Fault(found.stage, found.line, found.message)))
    return rejected[0] if rejected else (None, reading.fault)
