"""Tell the architect what the other traces are doing, so that its own does something else."""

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
# Traces that start together have nothing to show each other yet.
_SPREAD = "Rank {count} unlike approaches by their promise, and take the one in place {place}."


class Diversity:
    def __init__(self, settings: ExplorationSettings) -> None:
        self._strategy = settings.diversity
        self._lanes = settings.traces

    async def advise(self, slot: Slot, parents: Parents) -> Advice:
        view, traces = slot.view, read_islands(slot.view.notes)
        own = traces.pop(parents.trace, None)
        if not (own and traces and self._applies(view, own)):
            return Advice()
        summaries = ((trace, _summary(view, trace)) for trace in reversed(traces.values()))
        shown = list(islice(((trace, text) for trace, text in summaries if text), _TRACES))
        quotes = [Quote(f"Line {trace.number}", text, weight=2) for trace, text in shown]
        spread = _SPREAD.format(count=self._lanes, place=own.lane + 1)
        text = f"{_DIFFER} {'Do not repeat these.' if quotes else spread}"
        notes = {"differs_from": sorted(trace.number for trace, _ in shown)}
        return Advice([Section("The other lines", text, quotes)], notes)

    def _applies(self, view: RunView, trace: Island) -> bool:
        match self._strategy:
            case "at-root":
                return not any(made.fate == "accepted" for made in trace.proposals(view))
            case "until-best":
                return not trace.gained
        return self._strategy == "always"


def _summary(view: RunView, trace: Island) -> str:
    kept = (view.candidates[sha] for sha in trace.gained[-_KEPT:])
    tried = (made for made in islice(trace.proposals(view), _TRIED) if made.sha not in trace.gained)
    lines = (
        f"- {verb}: {one_line(made.intent)}"
        for verb, proposals in (("kept", kept), ("tried", tried))
        for made in proposals
        if made.intent
    )
    return "\n".join(lines)
