"""What each edit of the champion is worth, and the least of them that keeps the gain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from archive.errors import Locked
from archive.events import Note
from archive.export import write_file
from archive.hashing import sha256
from archive.history import IMPORTED, History
from archive.journal import Journal
from evolver.engine.progress import Notice, Observer, ignore
from evolver.errors import BadInput, BudgetExhausted
from evolver.inspection.run import ABLATION, Run, open_run
from evolver.inspection.scores import Row, gain_row, mean
from evolver.models.prices import unpriced
from evolver.runs.explain.bench import Bench, Scored, open_bench
from evolver.runs.explain.edits import Change, Edits
from evolver.settings.budget import BudgetSettings
from evolver.settings.merge import endpoint_warnings, resolve

_MINIMAL = "minimal"
_TRIES = 2  # at the minimal source, that a budget is planned for


async def explain(
    folder: Path,
    overrides: Mapping[str, Any] | None = None,
    observe: Observer = ignore,
    *,
    max_samples: int | None = None,
    keep: float = 1.0,
) -> Row:
    """Measure, and write the minimal source, which holds at least the share `keep` of the gain.

    Only a budget among `overrides` counts, not the run's. It caps all explaining of this run.
    """
    with open_run(folder) as run:
        history = run.history
        if history.started.mode == IMPORTED:
            raise BadInput(f"{folder} was imported, so it has no tasks to score its edits on")
        if history.best == history.started.seed:
            raise BadInput(f"no candidate in {folder} has beaten the seed: there is no edit")
        settings = resolve(overrides or {}, saved=history.journal.settings)
        for warning in endpoint_warnings(settings, overrides or {}):
            observe(Notice(warning))
        own = {k: v for k, v in vars(settings.budget).items() if k in (overrides or {})}
        settings = replace(settings, budget=BudgetSettings(**own))
        async with open_bench(run, settings, observe) as bench:
            try:
                found = await _Study(run, bench).carry_out(max_samples, keep)
            finally:
                usage = await bench.settle()
            left_out = unpriced(bench.services.journal.calls, settings.models.price)
        write_file(folder / f"{_MINIMAL}{history.started.suffix}", found["minimal"]["source"])
        if export := bench.services.problem.export:
            export(folder / _MINIMAL, found["minimal"]["source"])
    return {**found, "usage": usage.to_json(), "unpriced": list(left_out)}


def store(folder: Path, ablation: Row) -> bool:
    """Add it to the run's journal. False while the run goes on, since a journal has one writer."""
    try:
        journal = Journal.writer(folder)
    except Locked:
        return False
    with journal:
        history = History(journal)
        earlier = [note.data for note in history.notes if note.topic == ABLATION]
        if earlier[-1:] != [ablation]:
            note = Note(topic=ABLATION, name=str(len(earlier)), data=ablation)
            journal.record(note, max(candidate.at for candidate in history.candidates.values()))
    return True


class _Study:
    def __init__(self, run: Run, bench: Bench) -> None:
        self._run = run
        self._bench = bench
        self._contract = bench.services.problem.contract
        self._edits = Edits(run.history, self._contract)
        ends = (self._edits.seed, self._edits.champion)
        self._twins = {self._contract.fingerprint(source): source for source in ends}

    async def carry_out(self, max_samples: int | None, keep: float) -> Row:
        bench, edits, history = self._bench, self._edits, self._run.history
        bench.fit(len(edits.all) + 2 + _TRIES, max_samples)
        about = bench.trial_cost.times(len(bench.tasks) * (len(edits.all) + _TRIES)).tokens
        plan = f"Edits: {len(edits.all)}. Tasks: {len(bench.tasks)} of {bench.split}."
        price = f" Tokens: about {about:,}, less what is journalled." if about else ""
        bench.services.observe(Notice(plan + price))

        seed, best = await bench.score_all([edits.seed, edits.champion])
        if seed is None or best is None:
            raise BudgetExhausted(f"not even seed and champion could be scored: {bench.cut}")
        reverts = {e: self._twin(s) for e in edits.all if (s := edits.valid(e.without)) is not None}
        scored = dict(zip(reverts, await bench.score_all(list(reverts.values())), strict=True))
        rows = {edit: self._row(edit, scored.get(edit), best) for edit in edits.all}

        worths = {edit: row["worth"] for edit, row in rows.items() if row["worth"] is not None}
        removed, source, least = await self._prune(worths, _bar(seed, best, keep), best)
        return {
            "seed": history.started.seed,
            "champion": history.best,
            "split": bench.split,
            "tasks": len(bench.tasks),
            "bounded": self._run.bounded,
            "objective": history.objective(),
            "minimize": history.started.minimize,
            "total": self._worth(seed, best),
            "edits": [{**row, "kept": edit not in removed} for edit, row in rows.items()],
            "minimal": {
                "file": self._run.form.exported(Path(), _MINIMAL).name,
                "sha": sha256(source),
                "source": source,
                "diff": self._run.form.diff(edits.seed, source, "seed", "minimal"),
                "edits": [row["edit"] for edit, row in rows.items() if edit not in removed],
                **self._gain(seed, least),
            },
            "keep": keep,
            "cut": bench.cut,
        }

    async def _prune(
        self, worths: Mapping[Change, float], bar: float | None, best: Scored
    ) -> tuple[list[Change], str, Scored]:
        """First all that seem to add nothing, then one by one: two may stand in for each other."""
        removed: list[Change] = []
        source, scored = self._edits.champion, best
        order = sorted(worths, key=worths.__getitem__)
        for batch in ([edit for edit in order if worths[edit] <= 0], *([edit] for edit in order)):
            more = [*removed, *(edit for edit in batch if edit not in removed)]
            if bar is None or more == removed or self._edits.clash(more):
                continue
            if (smaller := self._edits.valid(self._edits.revert(more))) is None:
                continue
            result = await self._bench.score(self._twin(smaller))
            if result is None or result.breaches > best.breaches:
                continue
            if (score := mean(result.values.values())) is not None and score >= bar:
                removed, source, scored = more, smaller, result
        return removed, source, scored

    def _twin(self, source: str) -> str:
        """What differs from seed or champion only in comments and layout is scored as that."""
        return self._twins.get(self._contract.fingerprint(source), source)

    def _gain(self, before: Scored, after: Scored) -> Row:
        return gain_row(before.values, after.values, self._run.labels, bounded=self._run.bounded)

    def _worth(self, before: Scored, best: Scored) -> Row:
        """With too few tasks for an interval, repeated measurements may give one."""
        gain = self._gain(before, best)
        if gain["gain"] is not None and gain["ci_low"] is None and before.shortfall:
            gain["ci_low"], gain["ci_high"] = before.shortfall.ends
        return gain

    def _row(self, edit: Change, without: Scored | None, best: Scored) -> Row:
        edits, candidates = self._edits, self._run.history.candidates
        numbers = {other: number for number, other in enumerate(edits.all, 1)}
        gain = self._worth(without or Scored({}, False), best)
        return {
            "edit": numbers[edit],
            "authors": list(edit.authors),
            "intent": "; ".join(
                filter(None, (candidates[s].proposal.intent for s in edit.authors))
            ),
            "whole": edit.whole,
            "overlaps": [n for o, n in numbers.items() if o != edit and edits.overlap(edit, o)],
            "diff": self._run.form.diff(edit.without, edits.champion, "without", "champion"),
            "score_without": gain["before"],
            "worth": gain["gain"],
            **{name: gain[name] for name in ("ci_low", "ci_high", "fixed", "broken")},
            "verdict": _verdict(without, best, gain),
        }


def _bar(seed: Scored, best: Scored, keep: float) -> float | None:
    """The least score that keeps the gain."""
    low, high = mean(seed.values.values()), mean(best.values.values())
    if high is None:
        return None
    gain = 0.0 if low is None else max(0.0, high - low)
    return high - (1 - keep) * gain - 1e-12


def _verdict(without: Scored | None, best: Scored, gain: Row) -> str:
    if without is None or gain["after"] is None:
        return "unmeasured"
    if not without.answered or gain["gain"] is None or without.breaches > best.breaches:
        return "needed"
    if not gain["fixed"] and not gain["broken"]:
        return "idle"
    if gain["ci_low"] is None:
        return "unclear"
    return "helps" if gain["ci_low"] > 0 else "harms" if gain["ci_high"] < 0 else "unclear"
