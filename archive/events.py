"""What a run records. Every other view of a run is derived from these and from its trials.

An event holds nothing that timing can change, so running again gives equal events.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from archive.usage import Usage

Fate = Literal["accepted", "duplicate", "rejected"]
Verdict = Literal["improved", "no_clear_gain", "worse"]


@dataclass(frozen=True, kw_only=True)
class Started:
    seed: str  # its SHA
    mode: str
    suffix: str
    grader: str
    grader_reason: str
    bounded: bool  # scores lie between 0 and 1
    splits: dict[str, int]
    identity: dict[str, Any]  # what, beside candidate and task, decides a trial
    components: dict[str, str]
    minimize: bool = False  # trials and standings then hold the negative of the user's measure

    @property
    def key(self) -> str:
        return ""


@dataclass(frozen=True, kw_only=True)
class Leg:
    """A stretch of the run under one set of limits, one release and one grader."""

    number: int
    first_proposal: int
    generations: int | None = None
    budget_tokens: int | None = None
    budget_usd: float | None = None
    budget_seconds: float | None = None
    carried: Usage = field(default_factory=Usage)  # spent earlier, but by no committed proposal
    version: str = "0.1.0"  # of Evolver; the one that wrote format 1 did not say
    continues: bool = False  # it keeps the limits of the leg before, and so that leg's stop

    @property
    def key(self) -> str:
        return str(self.number)


@dataclass(frozen=True)
class Fault:
    stage: str  # one of the chain's, or `reply` or `edit` where no source came of it
    line: int | None
    message: str


@dataclass(frozen=True)
class Attempt:
    """One exchange with the architect: the first request, or a repair."""

    call: str  # its key in the call log
    fault: Fault | None = None


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A candidate's place under one objective, from the train split."""

    sha: str
    score: float | None  # an estimate on the run's one scale; None if nothing could be scored
    tasks: int
    fitness: float = 0.0
    tokens: float = 0.0  # its own, for the mean task
    variance: float = 0.0
    feasible: bool = True  # it meets every hard requirement
    exact: bool = True  # false for an approximate score, which ranks below every exact one
    rival: str | None = None  # whom it was paired with
    gain: float | None = None  # over the rival
    won: bool = False  # it passed its whole evaluation
    # `score` and `gain` steer the search. What follows was measured, and is what to show.
    common: int = 0  # tasks that every champion runs; 0 in a run from before there were any
    mean: float | None = None  # on those, if it ran them all
    compared: int = 0  # tasks that both it and its rival ran
    missed: int = 0  # of those, by the rival; all, where scores have no ceiling
    fixed: int = 0
    broken: int = 0
    lead: float | None = None  # over the rival, on those
    reason: str = ""  # why it lost, where these figures do not tell

    @property
    def measured(self) -> float | None:
        """Its score to show. An older run, or an imported one, has only the one that it stored."""
        return self.mean if self.common else self.score

    def tally(self, *, bounded: bool) -> str:
        """How it did against its rival, in words. Empty where there is nothing to count."""
        if self.compared < 2:
            return ""
        if not bounded:
            return f"better on {self.fixed} and worse on {self.broken} of {self.compared:,} tasks"
        counts = f"fixed {self.fixed} and broke {self.broken} of {self.compared:,} tasks"
        return f"{counts}, of which its rival failed {self.missed:,}"

    @property
    def rank(self) -> tuple[bool, bool, bool, float, float, float]:
        """Higher is better: accuracy first, then fitness, then thrift."""
        scored = self.score is not None
        score = round(self.score or 0.0, 12)
        return scored, self.feasible, self.exact, score, round(self.fitness, 9), -self.tokens


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """One committed step of the search. Number 0 is the seed."""

    number: int
    generation: int
    fate: Fate
    sha: str | None  # of the source proposed, if there was any
    parents: tuple[str, ...] = ()
    generator: str = ""
    intent: str = ""
    trace: int = 0
    temperature: float = 0.0
    fault: Fault | None = None
    duplicate_of: str | None = None
    attempts: tuple[Attempt, ...] = ()
    flags: tuple[str, ...] = ()  # reasons for distrust, such as embedded answers
    notes: dict[str, Any] = field(default_factory=dict)  # the generator's own JSON data
    standings: tuple[Standing, ...] = ()  # those that this step made or changed
    champion: str = ""  # after this step
    cost: Usage = field(default_factory=Usage)  # of the calls that no earlier step had made

    @property
    def key(self) -> str:
        return str(self.number)

    @property
    def standing(self) -> Standing | None:
        """Its own source's, as it was committed."""
        return next((s for s in self.standings if s.sha == self.sha), None)


@dataclass(frozen=True, kw_only=True)
class Generation:
    number: int
    champion: str
    survivors: tuple[str, ...]
    best_score: float | None
    mean_score: float | None  # of those with a score among its children, and elites in the gaps
    unique_share: float
    diversity: float  # mean distance between the population's sources, from 0 to 1
    duplicate_share: float
    temperature: float

    @property
    def key(self) -> str:
        return str(self.number)


@dataclass(frozen=True, kw_only=True)
class Note:
    """A fact that a component records, such as a new objective or a confirmed hypothesis."""

    topic: str
    name: str  # unique within the topic
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.topic}/{self.name}"


@dataclass(frozen=True, kw_only=True)
class Regraded:
    """The grader has changed. Candidates that were not graded again are left with no score."""

    leg: int
    grader: str
    grading: str  # names it, here and in its trials
    standings: tuple[Standing, ...] = ()
    champion: str = ""
    cost: Usage = field(default_factory=Usage)

    @property
    def key(self) -> str:
        return str(self.leg)


@dataclass(frozen=True, kw_only=True)
class Holdout:
    """Seed against champion on the sealed test or in fresh measurements, with a 95% interval."""

    tasks: int
    seed_accuracy: float
    best_accuracy: float
    gain: float  # positive is better, also where the measure is minimized
    ci_low: float | None  # None where unbounded scores are too few for an interval
    ci_high: float | None
    verdict: Verdict
    uses: int = 1  # how often this run has opened the test split
    metric: str = ""  # over the whole set, where the two scores are not means
    measurements: int = 1  # of each side on each task
    ratio: float | None = None  # how many times better the champion is, where the score varies
    ratio_low: float | None = None
    ratio_high: float | None = None
    provable_gain: float | None = None  # the least that this test could have called `improved`
    assumes: str = ""  # what the interval takes for granted, where scores have no bounds
    seed_failures: int = 0  # trials that gave no answer
    best_failures: int = 0


@dataclass(frozen=True, kw_only=True)
class Finished:
    leg: int
    best: str
    best_accuracy: float | None
    best_fitness: float | None
    measured_on: Literal["test", "validation", "train"]
    stop_reason: str
    validation: dict[str, float] = field(default_factory=dict)  # the finalists' scores
    holdout: Holdout | None = None
    no_verdict: str = ""  # why there is no holdout
    seed_stays: str = ""  # why the seed is the best, if it is

    @property
    def key(self) -> str:
        return str(self.leg)


Event = Started | Leg | Proposal | Generation | Note | Regraded | Finished
