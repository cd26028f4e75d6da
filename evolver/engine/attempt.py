"""One proposal from start to end: pick parents, propose, validate, evaluate."""

from __future__ import annotations

from dataclasses import dataclass, replace

from archive.events import Fault
from archive.usage import total
from evolver.engine.components import Components
from evolver.engine.interfaces import Draft, Evaluation, KeepsLines
from evolver.engine.slot import Slot
from evolver.text.merge import merge

_HAIR = 1e-9


@dataclass(frozen=True, kw_only=True)
class Pending:
    """A proposal that has run its course and waits for its turn to be committed."""

    slot: Slot
    draft: Draft
    sha: str | None = None
    fingerprint: str | None = None  # of a valid source
    flags: tuple[str, ...] = ()
    evaluation: Evaluation | None = None
    judged_by: int = 0  # the version of the objective


async def attempt_seed(slot: Slot, components: Components) -> Pending:
    return await _judged(
        slot, components, Draft(source=slot.problem.seed, parents=(), generator="seed")
    )


async def attempt(slot: Slot, components: Components) -> Pending:
    slot.parents = components.parents.pick(slot)
    draft = await components.generator.propose(slot, slot.parents)
    first = await _judged(slot, components, await _validated(slot, draft))
    if not (first.evaluation and first.evaluation.won and first.evaluation.rival):
        return first
    await slot.catch_up(1)
    if (slot.rival, slot.view.objective.version) == (first.evaluation.rival, first.judged_by):
        return await _for_title(slot, components, first)

    # It beat a champion that has since been replaced, so it must meet the new one.
    slot.allowance.require_room_after(total([slot.view.spent, *slot.bills().values()]))
    slot.rematch = True
    again = await _judged(
        slot, components, await _rebased(slot, first.draft, first.evaluation.rival)
    )
    if again.evaluation and again.evaluation.won:
        return await _for_title(slot, components, again)
    return replace(first, evaluation=replace(first.evaluation, won=False))


async def _for_title(slot: Slot, components: Components, winner: Pending) -> Pending:
    """Lines see different tasks, so a line's best must meet the champion to replace it."""
    champion, own = slot.view.standings[slot.view.champion], winner.evaluation
    if slot.rival == champion.sha or not (own and winner.sha) or winner.flags:
        return winner
    slot.for_title, slot.rematch = True, False
    match = await _evaluate(slot, components, winner.sha)
    if match.won or champion.score is None:
        return replace(winner, evaluation=match if match.won else own)
    # It still leads its line, but must not outrank the one that it lost to.
    ceiling = champion.score + min(match.gain or 0.0, -_HAIR * max(1.0, abs(champion.score)))
    score = ceiling if own.score is None else min(own.score, ceiling)
    return replace(winner, evaluation=replace(own, score=score))


async def _validated(slot: Slot, draft: Draft) -> Draft:
    """No generator is trusted to have run the chain."""
    if draft.fault:
        return draft
    if draft.source is None:
        return replace(draft, fault=Fault("reply", None, "the generator gave no source"))
    checked = await slot.validate(draft.source)
    if found := checked.rejection:
        return replace(draft, fault=Fault(found.stage, found.line, found.message))
    return replace(draft, source=checked.source)


async def _judged(slot: Slot, components: Components, draft: Draft) -> Pending:
    if draft.source is None:
        return Pending(slot=slot, draft=draft)
    sha = slot.services.journal.database.put_text(draft.source)
    if draft.fault:
        return Pending(slot=slot, draft=draft, sha=sha)
    fingerprint = slot.problem.contract.fingerprint(draft.source)
    pending = Pending(slot=slot, draft=draft, sha=sha, fingerprint=fingerprint)
    if fingerprint in slot.view.fingerprints:
        return pending
    return replace(
        pending,
        flags=tuple(slot.problem.flags(draft.source)),
        judged_by=slot.view.objective.version,
        evaluation=await _evaluate(slot, components, sha),
    )


async def _evaluate(slot: Slot, components: Components, sha: str) -> Evaluation:
    """With several lines, the evaluator sees the recent results of the rival's line alone.

    It takes them for what the rival can do, so those of other lines would pull all lines one way.
    """
    whole = slot.view
    if isinstance(components.parents, KeepsLines) and whole.proposals:
        own = 0 if slot.for_title else slot.parents.trace
        lines = {own} if own else {0, whole.candidates[slot.rival].trace}
        kin = {member for member, made in whole.candidates.items() if made.trace in lines}
        recent = (tuple(found for found in commit if found[0] in kin) for commit in whole.recent)
        slot.view = replace(whole, recent=tuple(recent))
    shown = slot.view
    evaluation = await components.evaluator.evaluate(slot, sha)
    if slot.view is shown:  # it may have caught up
        slot.view = whole
    return evaluation


async def _rebased(slot: Slot, draft: Draft, beaten: str) -> Draft:
    """The same edit, made to the new rival. Where that fails, the child as it is."""
    if draft.source is None or draft.parents[:1] != (beaten,):
        return draft
    merged = merge(slot.source(beaten), draft.source, slot.source(slot.rival))
    if merged is None:
        return draft
    moved = replace(
        draft,
        source=merged,
        parents=tuple(dict.fromkeys((slot.rival, *draft.parents[1:]))),
        notes={**draft.notes, "written_for": beaten},
    )
    moved = await _validated(slot, moved)
    return draft if moved.fault else moved
