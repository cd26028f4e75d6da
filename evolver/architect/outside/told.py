"""The run's side of `ask` and `tell`."""

from __future__ import annotations

import asyncio
import shlex
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from archive import inbox
from archive.events import Note
from archive.journal import Journal
from evolver.architect import wording
from evolver.architect.dossier import Dossier, outcome
from evolver.architect.files import Files
from evolver.architect.outside import exchange
from evolver.architect.outside.brief import brief
from evolver.architect.outside.mirror import Mirror
from evolver.architect.outside.seal import Outside
from evolver.architect.prompt import Prompts
from evolver.architect.reply import one_line
from evolver.engine.interfaces import Directive, Draft, Generator, Parents, Slot
from evolver.errors import SearchStopped
from evolver.settings.groups import Settings
from evolver.settings.models import EXTERNAL

_NAMED = 20  # of the tasks fixed, and of those broken, in a message


class Told(Outside):
    """In any run, a child that was handed in takes the place of the next proposal."""

    def __init__(self, inner: Generator) -> None:
        self._inner = inner

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        # Journalled, so that on resume no child displaces a proposal that is already paid for.
        message = slot.decide("told", lambda: _claim(self.services.journal, slot.number))
        if message is None:
            return await self._inner.propose(slot, parents)
        return await _draft(self, slot, message)


class External(Outside):
    """Asks for each child, and waits for it with the clock stopped."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.architect

    @cached_property
    def _mirror(self) -> Mirror:
        return Mirror()

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        await slot.catch_up(1)
        journal, advice = self.services.journal, await slot.advice(parents)
        prompts = Prompts(slot, parents, advice.sections, self._settings)
        run = shlex.quote(str((journal.database.folder or self._mirror.folder).absolute()))
        how = (
            "Copy the dossier's parent/ to a place of your own, and edit the copy. Then hand in "
            f"that folder:\nevolver tell {run} PATH --intent 'what it changes, and why'"
        )
        text, shown = brief(prompts, str(self._mirror.folder), how, self._settings.prompt_chars)
        if (message := _claim(journal, slot.number)) is None:
            with self.services.clock.stopped():
                self._mirror.update(Files(prompts.evidence.dossier, parents.shas[0]))
                question = exchange.Question(
                    proposal=slot.number,
                    brief=text,
                    parent=parents.shas[0],
                    dossier=str(self._mirror.folder),
                )
                journal.set_decision(exchange.QUESTION, asdict(question))
                slot.notify(f"Waiting for child {slot.number}. Its brief: evolver ask {run}")
                while (message := _claim(journal, slot.number)) is None:
                    if inbox.stop_is_sent(journal):
                        raise SearchStopped("user")
                    await asyncio.sleep(exchange.POLL_SECONDS)
        draft = await _draft(self, slot, message)
        return replace(draft, shown=shown, notes={**advice.notes, **draft.notes})


class Receipts:
    """Says what became of a child that was handed in, in a note that `tell` waits for."""

    async def steer(self, slot: Slot) -> Directive | None:
        made = slot.view.proposals[-1]
        if (message := made.notes.get(exchange.RECEIPT)) is None:
            return None
        dossier = Dossier(slot)
        both = dossier.compare(made.sha, made.parents[0]) if made.standing and made.sha else None
        fixed, broken = (
            [dossier.task_name(task) for task in dossier.in_order(tasks)]
            for tasks in ((both.fixed, both.broken) if both else ((), ()))
        )
        lines = [f"#{made.number} {wording.fate(dossier, made)}"]
        if fault := made.fault:  # in full, since it says how to mend the child
            where = f" at line {fault.line}" if fault.line else ""
            lines = [
                f"#{made.number} rejected: the {fault.stage} check failed{where}",
                fault.message,
            ]
        for word, names in (("Better", fixed), ("Worse", broken)):
            if names and len(dossier.tasks) > 1:
                lines.append(
                    f"{word} on: {' '.join(names[:_NAMED])}" + " …" * (len(names) > _NAMED)
                )
        data: dict[str, Any] = {
            "sha": made.sha,
            "outcome": outcome(made),
            "message": "\n".join(lines),
            "fixed": len(fixed),
            "broken": len(broken),
            "compared": len(both.common) if both else 0,
            "fixed_tasks": fixed,
            "broken_tasks": broken,
            "proposal": made.number,
        }
        return Directive(notes=(Note(topic=exchange.RECEIPT, name=str(message), data=data),))


def _claim(journal: Journal, proposal: int) -> int | None:
    """The id of the message that is this proposal's. Asking again gives the same."""
    claims = journal.decision(exchange.CLAIMS) or {}
    own = next((int(message) for message, number in claims.items() if number == proposal), None)
    if own is None and (waiting := exchange.unclaimed(journal)):
        own = waiting[0]
        journal.set_decision(exchange.CLAIMS, claims | {own: proposal})
    return own


async def _draft(taker: Outside, slot: Slot, number: int) -> Draft:
    journal = taker.services.journal
    message = inbox.messages(journal)[number]
    await slot.catch_up(1)  # its parent may be newer than the slot's view
    source = journal.database.text(message["source"])
    return Draft(
        source=source,
        parents=(message["parent"],),
        generator=EXTERNAL,
        intent=one_line(message["intent"]),
        flags=taker.flags(source),
        notes={exchange.RECEIPT: number},
    )
