"""Think before writing: name the problems, form hypotheses, then criticise and rewrite them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from evolver.architect.prompt import NONCE_BYTES, Prompt, Prompts
from evolver.architect.verdicts import HYPOTHESIS
from evolver.engine.interfaces import Advice, Parents
from evolver.engine.view import RunView
from evolver.settings.groups import Settings
from evolver.text.sections import Quote, Section, clip
from evolver.text.strings import json_objects

if TYPE_CHECKING:
    from evolver.engine.slot import Slot

Finding = dict[str, str]

_FINDINGS, _FIELD_CHARS = 4, 800  # the most that is kept of one reply
_EARLIER = 8


@dataclass(frozen=True)
class _Step:
    title: str
    task: str
    form: Finding  # of one finding
    needed: str  # the field without which a finding is of no use


_PROBLEMS = _Step(
    "Name the problems",
    "Name up to four problems that hold the parent's score down. Draw some from the description "
    "and the contract (what the job demands and the parent does not attempt), and some from the "
    "feedback (what went wrong in its results).",
    {"source": "description or feedback", "problem": "one sentence"},
    "problem",
)
_HYPOTHESES = _Step(
    "Form hypotheses",
    "For each problem, state one change to the parent and the effect that it should have. "
    "Put the most promising first.",
    {"problem": "the problem", "hypothesis": "If we ..., then ..., because ..."},
    "hypothesis",
)
_CRITIQUE = _Step(
    "Criticise and rewrite",
    "Find the weakest point of each hypothesis. Is it vague, refuted before, against the contract, "
    "too costly, or fitted to the tasks shown? Rewrite it to meet that. Put the best first.",
    {"problem": "the problem", "critique": "its weakest point", "hypothesis": "the rewritten one"},
    "hypothesis",
)


class Deliberation:
    """A step whose reply is of no use is skipped. With no hypothesis, the proposal is plain."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.architect

    async def advise(self, slot: Slot, parents: Parents) -> Advice:
        if len(parents.shas) > 1:  # a merge has its aim already
            return Advice()
        extra = (*slot.advised.sections, *_earlier(slot.view))
        usual = Prompts(slot, parents, extra, self._settings)
        evidence = usual.material()
        brief = [section for section in evidence if not section.optional]

        async def take(step: _Step, shown: Sequence[Section]) -> list[Finding]:
            if not slot.affords(parents.shas[0], 0):
                return []
            return await self._ask(slot, step, Prompt(usual.rules(), (*shown, _request(step))))

        problems = await take(_PROBLEMS, evidence)
        known = (*brief, _listed("The problems", problems)) if problems else evidence
        if not (drafts := await take(_HYPOTHESES, known)):
            return Advice(notes={"problems": problems})
        chosen, *_ = await take(_CRITIQUE, (*brief, _listed("The hypotheses", drafts))) or drafts
        section = Section(
            "The hypothesis to test",
            "Make the change that it calls for and no other, so that the result can settle it.",
            [Quote(name.capitalize(), text, weight=4) for name, text in chosen.items()],
        )
        return Advice([section], {"problems": problems, **chosen})

    async def _ask(self, slot: Slot, step: _Step, prompt: Prompt) -> list[Finding]:
        messages = prompt.messages(
            slot.rng(step.title).randbytes(NONCE_BYTES).hex(), self._settings.prompt_chars
        )
        reply = await slot.meter.ask(
            "architect", messages, slot.temperature, model=slot.advised.model
        )
        if reply.finish != "stop":  # a reply that was cut off may be all reasoning
            return []
        return list(islice(_findings(reply.text, step), _FINDINGS))


def _request(step: _Step) -> Section:
    form = json.dumps([step.form])
    return Section(step.title, f"Write no code yet. {step.task}\nReply in JSON alone: {form}")


def _listed(title: str, findings: Sequence[Finding]) -> Section:
    text = json.dumps(findings, ensure_ascii=False, indent=1)
    return Section(title, quotes=[Quote("As you gave them", text, weight=16)])


def _earlier(view: RunView) -> list[Section]:
    verdicts = [note.data for note in view.notes if note.topic == HYPOTHESIS][-_EARLIER:]
    text = "\n".join(f"- {data['verdict']}: {data['hypothesis']}" for data in verdicts)
    quote = Quote("Oldest first", text, weight=4)
    return [Section("Earlier hypotheses", quotes=[quote])] if verdicts else []


def _findings(reply: str, step: _Step) -> Iterator[Finding]:
    """Every JSON object of the step's form, whatever prose, fence or wrapper stands around it."""
    for found, _ in json_objects(reply):
        texts = {name: found[name] for name in step.form if isinstance(found.get(name), str)}
        finding = {name: line for name, text in texts.items() if (line := _tidy(text))}
        if finding.get(step.needed) not in (None, step.form[step.needed]):
            yield finding


def _tidy(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(clip(printable, _FIELD_CHARS).split())
