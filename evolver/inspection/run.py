"""The one read-only view of a run, for the terminal, the report and Python."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from archive.blame import blame, lines_of
from archive.errors import NotFound
from archive.hashing import short
from archive.history import IMPORTED, History
from archive.journal import Journal
from archive.tasks import TaskLabel
from archive.trials import Trial
from archive.usage import total
from evolver.errors import BadInput
from evolver.inspection import rows, scores
from evolver.inspection.result import result_of
from evolver.inspection.scores import SPLITS, Row, Values
from evolver.text.forms import Form, form_of

ABLATION = "ablation"  # the topic of the notes that `evolver explain` leaves


def open_run(path: str | os.PathLike[str]) -> Run:
    """Read the run in a folder, finished or not. Nothing is locked, written or executed."""
    folder = Path(path).expanduser()
    journal = Journal.reader(folder)
    try:
        return Run(folder, History(journal))
    except BaseException:
        journal.close()
        raise


class Run:
    """Every answer is plain JSON data, and every list is rows for a data frame.

    A `name` is the start of a hash, `best` or `seed`. A candidate's `score` is its mean on the
    `common` train tasks, if it ran them all; `scores` gives its mean on each split.
    Where a row's `objective` is above 0, the search's figures are a goal's proxy and no accuracy.
    """

    def __init__(self, folder: Path, history: History) -> None:
        self.folder = folder
        self.history = history
        self.bounded = history.started.bounded  # scores lie between 0 and 1
        self._journal = history.journal
        self._labels: dict[str, TaskLabel] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Run {str(self.folder)!r}: {len(self.history.candidates)} candidates>"

    def close(self) -> None:
        self._journal.close()

    def refresh(self) -> bool:
        """Catch up with a run that is going on. True if it has committed anything since."""
        return bool(self.history.refresh())

    @property
    def labels(self) -> dict[str, TaskLabel]:
        """The run's tasks, by digest."""
        self._labels = self._labels or self._journal.tasks.labels()
        return self._labels

    def summary(self) -> Row:
        """What `evolution_result.json` holds, and how the run stands."""
        history, started = self.history, self.history.started
        unfinished = "imported" if started.mode == IMPORTED else "unfinished"
        result = result_of(history, self.folder).to_json()
        if history.objective() and not history.ending:  # its standing is the proxy's
            train = self._values(self._journal.trials.of(history.best)).get("train", {})
            result["best_accuracy"] = scores.mean(train.values())
        totals = self._journal.calls.totals()
        return {
            **result,
            "state": "finished" if history.finished else unfinished,
            "mode": started.mode,
            "suffix": started.suffix,
            "bounded": started.bounded,
            "splits": started.splits,
            "generations": len(history.generations),
            "outcomes": dict(Counter(rows.outcome_of(history, p) for p in history.proposals)),
            "objective": history.objective(),  # by which the finalists met on `validation`
            "validation": history.ending.validation if history.ending else {},
            "usage_by_role": {role: usage.to_json() for role, usage in totals.items()},
        }

    def candidates(self) -> list[Row]:
        """In commit order. `spent_tokens` is what the search had spent by then."""
        return [rows.candidate_row(self.history, c) for c in self.history.candidates.values()]

    def proposals(self) -> list[Row]:
        """Every step of the search, with the `reason` for each that led nowhere."""
        return [rows.proposal_row(self.history, proposal) for proposal in self.history.proposals]

    def generations(self) -> list[Row]:
        """Their scores are as they stood then, so only those of one `objective` compare."""
        objective = self.history.objective
        return [
            {**vars(g), "survivors": list(g.survivors), "objective": objective(g.number)}
            for g in self.history.generations
        ]

    @property
    def form(self) -> Form:
        return form_of(self.history.started.suffix)

    def lineage(self, name: str = "best") -> list[Row]:
        """The candidate and all of its ancestors, in commit order."""
        ancestry = self.history.ancestry(self.history.find(name).sha)
        return [rows.candidate_row(self.history, candidate) for candidate in ancestry]

    def source(self, name: str = "best") -> str:
        return self.history.source(self.history.find(name).sha)

    def scores(self, name: str = "best") -> list[Row]:
        """For each split that it has seen: the mean of its own trials, with a 95% interval."""
        by_split = self._values(self._journal.trials.of(self.history.find(name).sha))
        return [
            {"split": split, **scores.score_row(values, self.labels, bounded=self.bounded)}
            for split, values in by_split.items()
        ]

    def show(self, name: str = "best") -> Row:
        """All that is known of one candidate."""
        candidate = self.history.find(name)
        trials = self._journal.trials.of(candidate.sha)
        bills = dict(bill for trial in trials for bill in trial.bills)
        failures = Counter(filter(None, (rows.failure_of(t, bounded=self.bounded) for t in trials)))
        return {
            **self.proposal(candidate.proposal.number),
            **rows.candidate_row(self.history, candidate),
            "children": list(candidate.children),
            "scores": self.scores(candidate.sha),
            "trials_cost": total(bills.values()).to_json(),
            "failure_modes": dict(failures.most_common()),
        }

    def proposal(self, number: int) -> Row:
        """One proposal of any fate, with its source and the architect's `exchanges`."""
        if not 0 <= number < len(self.history.proposals):
            last = len(self.history.proposals) - 1
            raise NotFound(f"there is no proposal {number}: the last is {last}")
        proposal = self.history.proposals[number]
        exchanges = [rows.exchange_row(self._journal, attempt) for attempt in proposal.attempts]
        return {
            **rows.proposal_row(self.history, proposal),
            "source": self.history.source(proposal.sha) if proposal.sha else None,
            "notes": proposal.notes,
            "exchanges": exchanges,  # the first request, then each repair
        }

    def trials(
        self, name: str | None = None, split: str | None = None, *, texts: bool = False
    ) -> list[Row]:
        """One candidate's or everyone's. `texts` adds question, answer and feedback."""
        if split not in (None, *SPLITS):
            raise BadInput(f"there is no split {split!r}: choose from {', '.join(SPLITS)}")
        log = self._journal.trials
        trials = log.of(self.history.find(name).sha) if name else [t for *_, t in log.since()]
        return [
            rows.trial_row(trial, self.labels[trial.task], bounded=self.bounded)
            | (rows.texts_row(self._journal, trial) if texts else {})
            for trial in trials
            if split in (None, self.labels[trial.task].split)
        ]

    def diff(self, a: str = "seed", b: str = "best") -> Row:
        """The change of source, the paired gain by split, and the tasks `fixed` and `broken`."""
        shas = [self.history.find(name).sha for name in (a, b)]
        trials = [self._journal.trials.of(sha) for sha in shas]
        before, after = map(self._values, trials)
        # Of repeats, the first speaks for the task.
        shown = [{trial.task: trial for trial in reversed(side)} for side in trials]
        splits: list[Row] = []
        changed: dict[int, list[Row]] = {1: [], -1: []}
        for split, old in before.items():
            new = after.get(split, {})
            if shared := [task for task in self.labels if task in old and task in new]:
                gain = scores.gain_row(old, new, self.labels, bounded=self.bounded)
                splits.append({"split": split, **gain})
            for task in shared:
                if direction := scores.change(old[task], new[task]):
                    pair = (side[task] for side in shown)
                    row = rows.side_by_side(self._journal, self.labels[task], *pair)
                    changed[direction].append({**row, "before": old[task], "after": new[task]})
        old_text, new_text = map(self.history.source, shas)
        return {
            "from": shas[0],
            "to": shas[1],
            "diff": self.form.diff(old_text, new_text, short(shas[0]), short(shas[1])),
            "splits": splits,
            "fixed": changed[1],
            "broken": changed[-1],
        }

    def blame(self, name: str = "best") -> list[Row]:
        """For each line: the ancestor that wrote it, its intent, and the score `change` there."""
        sha = self.history.find(name).sha
        authors = blame(self.history, sha)
        facts = {author: self._authorship(author) for author in set(authors)}
        source = self.history.source(sha)
        lines = zip(self.form.places(source), lines_of(source), authors, strict=True)
        return [
            {"file": place[0], "line": place[1], "text": text, **facts[by]}
            for place, text, by in lines
            if place
        ]

    def ablation(self) -> Row | None:
        """What `evolver explain` last found for the present champion. None if it has not run."""
        found = (note.data for note in reversed(self.history.notes) if note.topic == ABLATION)
        return next((data for data in found if data["champion"] == self.history.best), None)

    def _values(self, trials: Iterable[Trial]) -> dict[str, Values]:
        values = scores.values_of(trials, bounded=self.bounded)
        by_split = {
            split: {task: v for task, v in values.items() if self.labels[task].split == split}
            for split in SPLITS
        }
        return {split: found for split, found in by_split.items() if found}

    def _authorship(self, sha: str) -> Row:
        """The change is against the first parent: paired if they share train tasks."""
        author = self.history.candidates[sha]
        parent = self.history.candidates.get(author.parents[0]) if author.parents else None
        change, tasks = None, 0
        if parent:
            old, new = (self._values(self._journal.trials.of(c.sha)) for c in (parent, author))
            paired = scores.gain_row(
                old.get("train", {}), new.get("train", {}), self.labels, bounded=self.bounded
            )
            change, tasks = paired["gain"], paired["tasks"]
            estimated = not tasks and not self.history.objective()  # a proxy is on another scale
            if estimated and author.score is not None and parent.score is not None:
                change = author.score - parent.score
        proposal = author.proposal
        return {
            "sha": sha,
            "generation": proposal.generation,
            "intent": proposal.intent,
            "change": change,
            "tasks": tasks,
        }
