"""Where a candidate stands in one view of the run, and who is champion."""

from __future__ import annotations

from dataclasses import dataclass, replace

from archive.events import Standing
from evolver.engine.scoring import compared, estimate, paired_gain, summarize
from evolver.engine.values import Evaluation
from evolver.engine.view import RunView

_TRUSTED_TASKS = 32
_OF_ITS_RACE = ("compared", "missed", "fixed", "broken", "lead", "reason")


@dataclass(frozen=True, kw_only=True)
class Standings:
    view: RunView
    bounded: bool  # as in `Problem`
    train: int  # tasks
    panel: int | None = None  # the tasks of an evaluation, if the user has named a number

    def of(self, sha: str, evaluation: Evaluation) -> Standing:
        view, rival = self.view, evaluation.rival
        marks, bounded = view.marks.get(sha, {}), self.bounded and not view.objective.version
        own = summarize(sha, list(marks.values()))
        gain, rival_score = evaluation.gain, None
        if rival:
            gain = paired_gain(marks, view.marks.get(rival, {})) if gain is None else gain
            rival_score = view.standings[rival].score
        score = estimate(own, evaluation, gain, rival_score)
        if score is not None and bounded:
            score = min(1.0, max(0.0, score))
        won, exact = evaluation.won, evaluation.exact
        standing = replace(own, score=score, rival=rival, gain=gain, won=won, exact=exact)
        standing = replace(standing, common=len(view.common), mean=self._mean(standing, evaluation))
        if not won:
            standing = replace(standing, reason=evaluation.reason)
        if rival is None:
            return standing
        return compared(standing, marks, view.marks.get(rival, {}), bounded=bounded)

    def refreshed(self, sha: str) -> Standing:
        """An older candidate's, after it was run on further tasks."""
        old = self.view.standings[sha]
        score = old.score if old.rival else self._on_common(sha)
        evaluation = Evaluation(
            rival=old.rival, won=old.won, gain=old.gain, score=score, exact=old.exact
        )
        # What it fixed and broke stays as it was in its own race.
        race = {name: getattr(old, name) for name in _OF_ITS_RACE}
        return replace(self.of(sha, evaluation), **race)

    def reranked(self, sha: str, was: Standing | Evaluation) -> Standing:
        """Under a new objective. The champion's must be worked out and stored first."""
        if sha == self.view.champion:
            return self.of(sha, Evaluation(exact=was.exact))
        # Given as a score and not as a win over the champion, so that rank decides.
        won = was.won or self._has_seen_enough(sha)
        return self.of(sha, Evaluation(won=won, score=self._by_champion(sha), exact=was.exact))

    def regraded(self, sha: str, was: Standing) -> Standing:
        """Under a new grader. The champion's must be worked out and stored first.

        A race begins with the rival's failures, so a child that was dropped from one looks better
        than it is. Only its mean on all the common tasks can overturn its loss.
        """
        if sha not in self.view.marks:
            return self.of(sha, Evaluation(won=False, exact=False))
        if (score := self._on_common(sha)) is not None or sha == self.view.champion:
            return self.of(sha, Evaluation(score=score, exact=was.exact))
        return self.of(sha, Evaluation(won=was.won, score=self._by_champion(sha), exact=was.exact))

    def dethrones(self, child: Standing) -> bool:
        champion = self.view.standings[self.view.champion]
        fit = child.won and child.exact and child.score is not None
        if not fit or child.feasible < champion.feasible:
            return False
        return child.rival == champion.sha or child.rank > champion.rank

    def best(self) -> str:
        """The champion, chosen anew among those that have seen enough tasks to be trusted."""
        view = self.view
        flagged = {proposal.sha for proposal in view.proposals if proposal.flags}
        pool = [s for s in view.ranked() if s.sha not in flagged]
        trusted = [s for s in pool if s.won or s.sha == view.seed]
        if not (trusted and trusted[0].feasible):
            # One that lost to a champion who has since proved unfit gets its turn.
            trusted = [s for s in pool if s in trusted or self._has_seen_enough(s.sha)]
        return next((standing.sha for standing in trusted or pool), view.seed)

    def _mean(self, own: Standing, evaluation: Evaluation) -> float | None:
        """The score that may be shown, since it was measured."""
        if self.train == 1:  # which may have been run many times
            return own.score
        if (mean := self._on_common(own.sha)) is not None:
            return mean
        return own.score if evaluation.rival is None and evaluation.score is None else None

    def _on_common(self, sha: str) -> float | None:
        marks, common = self.view.marks.get(sha, {}), self.view.common
        whole = all(task in marks for task in common)
        return summarize(sha, [marks[task] for task in common]).score if whole else None

    def _by_champion(self, sha: str) -> float | None:
        """The champion's score, plus the lead over it on the tasks that both have run."""
        view = self.view
        gain = paired_gain(view.marks.get(sha, {}), view.marks.get(view.champion, {}))
        level = view.standings[view.champion].score
        return None if level is None or gain is None else level + gain

    def _has_seen_enough(self, sha: str) -> bool:
        seen, champion = (len(self.view.marks.get(who, ())) for who in (sha, self.view.champion))
        return seen >= min(_TRUSTED_TASKS, self.panel or _TRUSTED_TASKS, champion)
