"""The end of a generation: who survives, and its statistics."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, cycle, islice
from statistics import fmean

from archive.events import Generation
from evolver.engine.interfaces import Selector
from evolver.engine.services import Services
from evolver.engine.view import RunView


def close_generation(view: RunView, selector: Selector, services: Services) -> Generation:
    search = services.settings.search
    pool = view.ranked(tuple(dict.fromkeys((view.champion, *view.population))))
    chosen = [standing.sha for standing in selector.survivors(pool, search.elite_count)]
    survivors = tuple(dict.fromkeys((view.champion, *chosen, *sorted(view.pinned - view.banned))))

    proposals = view.proposals[-search.population_size :]
    children = [p.sha for p in proposals if p.fate == "accepted" and p.sha]
    members = [*children, *islice(cycle(survivors), len(proposals) - len(children))]
    standings = (view.standings[sha] for sha in members)
    scores = [s.measured for s in standings if s.exact and s.measured is not None]
    return Generation(
        number=proposals[-1].generation,
        champion=view.champion,
        survivors=survivors,
        best_score=view.standings[view.champion].measured,
        mean_score=sum(score / len(scores) for score in scores) if scores else None,
        unique_share=len(set(members)) / len(members),
        diversity=_diversity([services.trials.source(sha) for sha in members]),
        duplicate_share=fmean(proposal.fate == "duplicate" for proposal in proposals),
        temperature=view.temperature,
    )


def _diversity(sources: Sequence[str]) -> float:
    """The mean Jaccard distance between the sources' sets of lines."""
    lines = [{line.strip() for line in source.splitlines()} | {""} for source in sources]
    distances = [1 - len(a & b) / len(a | b) for a, b in combinations(lines, 2)]
    return fmean(distances) if distances else 0.0
