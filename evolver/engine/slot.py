"""One proposal's window on the run: all that a component may read, and may ask for."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from archive.calls import Call
from archive.trials import Trial
from archive.usage import Usage
from evolver.engine.plan import Allowance
from evolver.engine.values import Advice, Case, Child, Draft, Parents
from evolver.engine.view import RunView
from evolver.models.meter import Meter
from evolver.settings.groups import Settings
from evolver.tasks.task import Task
from evolver.trials.objective import Mark
from evolver.trials.problem import Problem
from loaders.contract import Checked

__all__ = ["Case", "Slot"]

T = TypeVar("T")


class Slot(Protocol):
    """Read-only, and of the train split alone."""

    @property
    def number(self) -> int:
        """Of the proposal. The seed's is 0."""

    @property
    def generation(self) -> int: ...

    @property
    def lookahead(self) -> int:
        """The most proposals that are under way at once."""

    @property
    def view(self) -> RunView:
        """The run after some earlier commit. Which one does not depend on timing."""

    @property
    def temperature(self) -> float: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def problem(self) -> Problem:
        """With empty validation and test splits."""

    @property
    def allowance(self) -> Allowance: ...

    @property
    def parents(self) -> Parents:
        """None until they are picked."""

    @property
    def advised(self) -> Advice: ...

    @property
    def draft(self) -> Draft | None:
        """The one that was entered last."""

    @property
    def rival(self) -> str:
        """Whom a child has to beat."""

    @property
    def meter(self) -> Meter:
        """For model calls, which are then this proposal's cost."""

    @property
    def measured(self) -> Mapping[tuple[str, str], Sequence[Trial]]:
        """The trials that this slot asked for, by candidate and task digest."""

    @property
    def noise(self) -> float | None:
        """None until a score is seen to vary between trials; then the seconds that one takes."""

    def narrowed(self, *, view: RunView | None = None, rival: str | None = None) -> Slot:
        """For an inner component: the same proposal and bill, with another view or rival."""

    def rng(self, name: str) -> random.Random:
        """This slot's own stream of that name, from its start."""

    def shared_rng(self, name: str) -> random.Random:
        """A stream that is the same for every slot of the run."""

    def decide(self, name: str, choose: Callable[[], T]) -> T:
        """Journal what the clock, a person or an outside store says. It must be JSON data."""

    def shared_decide(self, name: str, choose: Callable[[], T]) -> T:
        """As `decide`, once for the whole run."""

    def notify(self, text: str) -> None:
        """Tell the person who watches the run."""

    def source(self, sha: str) -> str: ...

    def twin(self, source: str) -> str | None:
        """The candidate that valid `source` would duplicate."""

    def trial(self, key: str) -> Trial:
        """The one that a mark names."""

    def calls(self, trial: Trial) -> list[Call]:
        """What the candidate asked the worker in that trial, and the replies."""

    def case(self, task_digest: str, mark: Mark) -> Case: ...

    def failures(self, sha: str, count: int) -> list[Case]:
        """A sample of what `sha` got wrong; where scores have no ceiling, of all that it did."""

    def affords(self, sha: str, tasks: int) -> bool:
        """Whether the search's budget has room for `sha` on so many more tasks."""

    def bills(self) -> dict[str, Usage]:
        """Every call that this slot needed, by key."""

    async def advice(self, parents: Parents) -> Advice:
        """That of all the run's advisors, in turn. Each sees the earlier ones' in `advised`."""

    async def catch_up(self, lag: int) -> None:
        """Wait for the commit `lag` proposals before this one, and move `view` on to it."""

    async def validate(self, source: str) -> Checked:
        """The validation chain, and then a first trial where the problem has `trial_run`.

        Asking again for a source, mended or not, is free.
        """

    async def enter(self, draft: Draft) -> Child:
        """Validate a draft and store its source, so that it can be measured."""

    async def measure(self, sha: str, tasks: Sequence[Task]) -> list[Mark]:
        """Marks on train tasks, in their order. What was run before is not run again."""

    async def remeasure(self, shas: Sequence[str], task: Task, repeat: int) -> list[Mark]:
        """Trial number `repeat` of each, in turn. They are billed, and no standing counts them."""
