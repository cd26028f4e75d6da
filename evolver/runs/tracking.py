"""`--track mlflow`: a copy of a run's progress and result in an experiment tracker."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from archive.events import Finished, Proposal, Regraded, Standing, Started
from archive.journal import Journal
from archive.usage import Usage
from evolver.engine.progress import Notice, Observer, Opened, Progress
from evolver.errors import BadInput, MissingExtra
from evolver.inspection.result import REPORT_FILE, RESULT_FILE
from evolver.settings.groups import Settings
from evolver.text.strings import truncate
from evolver.text.terminal import one_line

_RUN_ID = "mlflow run"  # the decision that holds it
_LOGGED_LEG = "evolver.logged_leg"
_PARAMETERS_AT_ONCE, _PARAMETER_CHARS = 100, 500  # what every MLflow server takes


@contextmanager
def tracked(settings: Settings, journal: Journal, observe: Observer) -> Iterator[Observer]:
    """Leave the block once the run's files are written, since they are logged last."""
    if not settings.tracking.track:
        yield observe
        return
    if not find_spec("mlflow"):
        raise MissingExtra("--track mlflow", "mlflow")
    tracker = _Tracker(journal, observe)
    try:
        yield tracker
    finally:
        tracker.close()


class _Tracker:
    """The store says what it has already, so nothing is logged twice or lost to a kill."""

    def __init__(self, journal: Journal, observe: Observer) -> None:
        self._journal = journal
        self._observe = observe
        self._sender = ThreadPoolExecutor(1)  # a slow server must not hold up the search
        self._client: Any = None
        self._id = ""
        self._folder = Path()
        self._logged = -1  # the last proposal that the store has
        self._standings: dict[str, Standing] = {}
        self._spent = Usage()
        self._sign = 1
        self._finished: Finished | None = None
        self._trouble: Exception | None = None

    def __call__(self, progress: Progress) -> None:
        self._observe(progress)
        match progress:
            case Opened():
                self._open(progress.folder)
            case Started(minimize=True):
                self._sign = -1
            case Proposal() | Regraded():
                self._standings |= {standing.sha: standing for standing in progress.standings}
                self._spent = self._spent.plus(progress.cost)
                if isinstance(progress, Proposal) and progress.number > self._logged:
                    score = self._standings[progress.champion].measured
                    figures = {
                        "proposals": progress.number,
                        "champion_train_score": score and self._sign * score,
                        "search_tokens": self._spent.tokens,
                        "search_usd": self._spent.usd,
                    }
                    self._send(lambda: self._log(figures, progress.number))
            case Finished():
                self._finished = progress

    def close(self) -> None:
        if self._id:
            self._send(self._conclude)
        self._sender.shutdown()
        if self._trouble:
            cause = one_line(self._trouble, 300)
            self._observe(
                Notice(f"MLflow stopped answering ({cause}). `evolver resume` logs the rest.")
            )

    def _open(self, folder: Path) -> None:
        """Before anything is spent, so that a wrong address is found out at once."""
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        from mlflow import MlflowClient

        self._folder = folder
        try:
            self._client = MlflowClient()
            run = self._client.get_run(self._journal.decide(_RUN_ID, self._create))
            self._client.update_run(run.info.run_id, status="RUNNING")
        except Exception as error:  # each kind of store has errors of its own
            raise BadInput(f"--track mlflow: {one_line(error, 300)}") from None
        self._id, self._logged = run.info.run_id, int(run.data.metrics.get("proposals", -1))

    def _create(self) -> str:
        from mlflow.entities import Param

        client, name = self._client, os.environ.get("MLFLOW_EXPERIMENT_NAME", "evolver")
        found = client.get_experiment_by_name(name)
        experiment = found.experiment_id if found else client.create_experiment(name)
        run_id = str(
            client.create_run(experiment, run_name=self._folder.absolute().name).info.run_id
        )
        given = [
            Param(
                key,
                truncate(value if isinstance(value, str) else json.dumps(value), _PARAMETER_CHARS),
            )
            for key, value in self._journal.settings.items()
            if value not in (None, "", [])
        ]
        for start in range(0, len(given), _PARAMETERS_AT_ONCE):
            client.log_batch(run_id, params=given[start : start + _PARAMETERS_AT_ONCE])
        return run_id

    def _conclude(self) -> None:
        client, finished, result = self._client, self._finished, self._folder / RESULT_FILE
        if finished and client.get_run(self._id).data.tags.get(_LOGGED_LEG) != str(finished.leg):
            best = Path(json.loads(result.read_bytes())["best_path"])
            others = (self._folder / name for name in ("best.patch", RESULT_FILE, REPORT_FILE))
            for path in filter(Path.exists, (best, *others)):
                client.log_artifact(self._id, str(path))
            holdout = asdict(finished.holdout) if finished.holdout else {}
            self._log({f"test_{name}": value for name, value in holdout.items()}, finished.leg)
            client.set_tag(self._id, "evolver.verdict", holdout.get("verdict", finished.no_verdict))
            client.set_tag(self._id, "evolver.winner", finished.best)
            client.set_tag(self._id, _LOGGED_LEG, str(finished.leg))
        client.set_terminated(self._id, "FINISHED" if finished else "KILLED")

    def _log(self, figures: Mapping[str, object], step: int) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        numbers = {name: value for name, value in figures.items() if isinstance(value, int | float)}
        metrics = [Metric(name, value, now, step) for name, value in numbers.items()]
        self._client.log_batch(self._id, metrics=metrics)

    def _send(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                if not self._trouble:  # or a later step would hide the gap from the next pass
                    work()
            except Exception as error:
                self._trouble = error

        self._sender.submit(guarded)
