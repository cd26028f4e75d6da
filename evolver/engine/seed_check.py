"""A seed that fails everywhere says more about the set-up than a search could mend."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from archive.trials import Trial
from evolver.engine.progress import Notice
from evolver.engine.services import Services
from evolver.errors import SeedRejected


class _Cause(NamedTuple):
    what: str
    remedy: str


def require_working_seed(services: Services, trials: Sequence[Trial]) -> None:
    """Raises `SeedRejected` if each of the seed's trials shows a cause that is no wrong answer."""
    for trial in trials[:1]:
        if warning := services.journal.trials.evidence(trial.key).detail.get("warning"):
            services.observe(Notice(f"Warning: {warning}."))
    causes = list(takewhile(bool, (_cause(services, trial) for trial in trials)))
    if not trials or len(causes) < len(trials):
        return
    [(cause, count)] = Counter(filter(None, causes)).most_common(1)
    example = trials[causes.index(cause)]
    if example.status != "answered" or not example.graded:
        error = services.journal.trials.evidence(example.key).feedback.strip()
        first, *output = error.split("\n")  # such as a compiler's, which is meant to be read so
        for line in (f"The seed fails: {first}", *filter(str.strip, output)):
            services.observe(Notice(line))
    if services.settings.search.allow_failing_seed:
        return
    # They are no results, so a run that is taken up again must not find them. Their calls stay.
    services.journal.trials.forget(example.candidate)
    where = f" on {count} of {len(trials)} tasks" if len(trials) > 1 else ""
    raise SeedRejected(
        f"the seed {cause.what}{where}, so the search did not start. "
        f"{cause.remedy}, or give --allow-failing-seed if its children are meant to mend this"
    )


def _cause(services: Services, trial: Trial) -> _Cause | None:
    scored = trial.status == "answered" and trial.graded
    if scored and (trial.score > 0 or not services.problem.bounded):
        return None
    own_calls = trial.bills[: int(trial.metrics["calls"])]
    replies = (services.journal.calls.reply(key) for key, _ in own_calls)
    finishes = {reply[1] for reply in replies if reply}
    measured = services.problem.runtime == "evaluator"
    if "length" in finishes:
        limit = services.settings.models.worker_max_tokens
        remedy = "Raise --worker-max-tokens or lower --worker-reasoning-effort"
        return _Cause(f"had the worker's reply cut off at {limit:,} tokens", remedy)
    if "overflow" in finishes:
        return _Cause("sent more than the worker can read", "Choose another --worker-model")
    if "refused" in finishes:
        return _Cause("was refused by the worker's provider", "Choose another --worker-model")
    if trial.status == "timeout":
        flag = "--program-timeout" if measured else "--protocol-timeout"
        return _Cause("ran out of time", f"Raise {flag}")
    if trial.status == "limit":
        flags = "--memory-mb" if measured else "--memory-mb or --max-calls"
        return _Cause("passed a limit", f"Raise {flags}")
    if trial.status != "answered":
        return _Cause("failed", "Mend the seed" + " or its evaluator" * measured)
    if not trial.graded:
        remedy = "Raise --judge-max-tokens, or choose another --judge-model or --grader"
        return _Cause("could not be graded", remedy)
    return None
