"""Tell the architect what the other islands are doing, so that its own does something else."""

from __future__ import annotations

from itertools import islice

from evolver.architect.reply import one_line
from evolver.components.islands.island import Island, read_islands
from evolver.engine.interfaces import Advice, Parents
from evolver.engine.slot import Slot
from evolver.engine.view import RunView
from evolver.settings.exploration import ExplorationSettings
from evolver.text.sections import Quote, Section

_TRACES, _KEPT, _TRIED = 6, 4, 2  # the most that are shown

_DIFFER = """\
This search follows several lines, and later joins their best candidates. Your child is worth most \
if it gains in another way than the other lines do, or on other tasks."""
# Islands that start together have nothing to show each other yet.
_SPREAD = "Rank {count} unlike approaches by their promise, and take the one in place {place}."


class Diversity:
    def __init__(self, settings: ExplorationSettings) -> None:
        self._strategy = settings.diversity
        self._lanes = settings.traces

    async def advise(self, slot: Slot, parents: Parents) -> Advice:
        view, islands = slot.view, read_islands(slot.view.notes)
        own = islands.pop(parents.trace, None)
        if not (own and islands and self._applies(view, own)):
            return Advice()
        summaries = ((island, _summary(view, island)) for island in reversed(islands.values()))
        shown = list(islice(((island, text) for island, text in summaries if text), _TRACES))
        quotes = [Quote(f"Line {island.number}", text, weight=2) for island, text in shown]
        spread = _SPREAD.format(count=self._lanes, place=own.lane + 1)
        text = f"{_DIFFER} {'Do not repeat these.' if quotes else spread}"
        notes = {"differs_from": sorted(island.number for island, _ in shown)}
        return Advice([Section("The other lines", text, quotes)], notes)

    def _applies(self, view: RunView, island: Island) -> bool:
        match self._strategy:
            case "at-root":
                return not any(made.fate == "accepted" for made in island.proposals(view))
            case "until-best":
                return not island.gained
        return self._strategy == "always"


def _summary(view: RunView, island: Island) -> str:
    kept = (view.candidates[sha] for sha in island.gained[-_KEPT:])
    tried = (
        made for made in islice(island.proposals(view), _TRIED) if made.sha not in island.gained
    )
    lines = (
        f"- {verb}: {one_line(made.intent)}"
        for verb, proposals in (("kept", kept), ("tried", tried))
        for made in proposals
        if made.intent
    )
    return "\n".join(lines)
