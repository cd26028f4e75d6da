"""Where the tasks come from, how they are split, and how answers are graded."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Literal

from evolver.errors import BadInput
from evolver.settings.option import option

LENT = "python:"  # starts the name of a grader that was given as a function
USUAL_SHARE = 0.15


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    tasks: str | None = option(
        None, "A task file, or the name of a registered benchmark.", main=True, path=True
    )
    validation: str | None = option(None, "A task file to be the validation split.", path=True)
    test: str | None = option(None, "A task file to be the sealed test split.", path=True)
    field: tuple[str, ...] = option((), "Which field holds what, as in query=Question. Repeatable.")
    split_seed: int = option(0, "The seed of the split into train, validation and test.")
    validation_share: float | None = option(
        None,
        "The share of tasks on which the champion is picked. [default: by their number]",
        minimum=0,
        maximum=1,
    )
    test_share: float | None = option(
        None,
        "The share of tasks sealed for the verdict. [default: by their number]",
        minimum=0,
        maximum=1,
    )
    grader: str | None = option(
        None,
        "exact, numeric, math, choice, yes_no, json, f1, contains, judge, semantic_judge or "
        "file.py:name. [default: the data decides]",
        main=True,
    )
    metric: Literal["accuracy", "macro_f1", "balanced_accuracy"] = option(
        "accuracy", "The score of a whole set. The last two give each label the same weight."
    )
    judge_retries: int = option(2, "How often an unusable judge's reply is asked again.", minimum=0)

    def __post_init__(self) -> None:
        if sum(self.shares or ()) >= 1:
            raise BadInput("validation_share and test_share leave no tasks to train on")
        for name in ("validation", "test"):
            if getattr(self, name) and getattr(self, f"{name}_share") is not None:
                raise BadInput(f"give --{name} or --{name}-share, not both")
        file, _, name = (self.grader or "").rpartition(":")
        if file and f"{file}:" != LENT:  # made absolute, so that a run resumes from any folder
            object.__setattr__(
                self, "grader", f"{os.path.abspath(os.path.expanduser(file))}:{name}"
            )

    @property
    def shares(self) -> tuple[float, float] | None:
        """Of validation and test, if the user gave either."""
        validation, test = self.validation_share, self.test_share
        if validation is None and test is None:
            return None
        return (
            USUAL_SHARE if validation is None else validation,
            USUAL_SHARE if test is None else test,
        )

    @property
    def has_own_grader(self) -> bool:
        return self.grader is not None and (":" in self.grader or self.grader.endswith(".py"))
