"""How a run ends on the screen."""

from __future__ import annotations

from archive.events import Holdout, Started
from archive.hashing import short
from archive.journal import Journal
from evolver.cli.output import change, cost, count, say, say_diff, score, without_prices
from evolver.inspection.result import REPORT_FILE, RunResult
from evolver.runs.record import started
from evolver.text.forms import form_of
from evolver.trials.statistics import FEWEST_GROUPS

_VERDICT_COLOURS = {"improved": "green", "no_clear_gain": "yellow", "worse": "red"}


def say_result(result: RunResult) -> None:
    """The diff comes first, so that a long one does not push the verdict off the screen."""
    with Journal.reader(result.run_dir) as journal:
        begun = started(journal)
        seed, best = map(journal.database.text, (result.seed_sha, result.best_sha))
    say()
    has_winner = not result.goal or result.goal["winner"]
    if has_winner and result.best_sha == result.seed_sha:
        say(f"{(result.seed_stays or 'no candidate beat the seed').capitalize()}.")
    names = f"seed {short(result.seed_sha)}", f"champion {short(result.best_sha)}"
    say_diff(form_of(begun.suffix).diff(seed, best, *names))
    say()
    if result.holdout and result.best_sha == result.seed_sha:
        _say_seed_alone(result.holdout, begun)
    elif result.holdout:
        _say_holdout(result.holdout, begun)
    else:
        accuracy = score(result.best_accuracy, bounded=begun.bounded)
        say(f"Score     {accuracy} on the {result.measured_on} split, on which it was picked")
        say(f"Verdict   no verdict: {result.no_verdict}", colour="yellow")
    if result.outside:
        say(
            "Caution   an outside agent wrote the winner. It was not confined, so the verdict "
            "holds only if it left the tasks' file and run.db alone",
            colour="yellow",
        )
    made = f"{count(result.proposals, 'proposal')}, {count(result.candidates, 'candidate')}"
    why = f"by {result.stop_reason}"
    if result.stop_reason == "solved":
        why = "because the champion passes every train task"
    say(f"Search    {made}; stopped {why}")
    lost = result.unanswered_tokens
    unanswered = f" (up to {lost:,} of the tokens for calls never answered)" if lost else ""
    say(f"Cost      {cost(result.usage)}{without_prices(result.unpriced)}{unanswered}")
    if has_winner:
        say(f"Champion  {result.best_path}")
    if has_winner and (patch := result.run_dir / "best.patch").is_file():
        say(f"Patch     {patch}")
    if (report := result.run_dir / REPORT_FILE).is_file():
        say(f"Report    {report}")


def _say_seed_alone(holdout: Holdout, begun: Started) -> None:
    seed = score(holdout.seed_accuracy, bounded=begun.bounded)
    say(f"Test      seed {seed} {_basis(holdout, begun)}")
    say(f"Verdict   {holdout.verdict}: the seed stays, so there is none to test", colour="yellow")


def _say_holdout(holdout: Holdout, begun: Started) -> None:
    bounded = begun.bounded
    unit = " points" if bounded else ""
    seed, best = (score(s, bounded=bounded) for s in (holdout.seed_accuracy, holdout.best_accuracy))
    gain, low, high = (change(v, bounded) for v in (holdout.gain, holdout.ci_low, holdout.ci_high))
    interval = f"95% interval {low} to {high}"
    if holdout.ci_low is None:
        interval = f"no interval: that takes at least {FEWEST_GROUPS} results on each side"
    say(f"Test      seed {seed} -> champion {best} {_basis(holdout, begun)}")
    say(f"Gain      {gain}{unit} ({interval})")
    if holdout.ratio_low and holdout.ratio_high:
        ends = f"{holdout.ratio_low:.3f} to {holdout.ratio_high:.3f}"
        say(f"Ratio     {holdout.ratio:.3f} times as good as the seed (95% interval {ends})")
    say(f"Verdict   {holdout.verdict}", colour=_VERDICT_COLOURS[holdout.verdict])
    if holdout.verdict == "no_clear_gain" and (power := _power(holdout, bounded)):
        say(f"          {power}")
    if holdout.assumes:
        say(f"Assumes   {holdout.assumes}")
    if (holdout.best_failures or holdout.seed_failures) and not bounded:
        say(
            f"Caution   the champion failed {count(holdout.best_failures, 'time')} and the seed "
            f"{count(holdout.seed_failures, 'time')}; a failure counts as the worst score seen",
            colour="yellow",
        )
    if holdout.uses > 1:
        say(
            f"Caution   the test split has been used {holdout.uses} times in this run, "
            "so the interval overstates the certainty",
            colour="yellow",
        )


def _basis(holdout: Holdout, begun: Started) -> str:
    parts = [f"by {holdout.metric}"] if holdout.metric else []
    if begun.splits["test"]:
        parts.append(f"on {count(holdout.tasks, 'sealed task')}")
    if holdout.measurements > 1:
        parts.append(f"in {holdout.measurements} fresh measurements")
    return " ".join(parts + ["(lower is better)"] * begun.minimize)


def _power(holdout: Holdout, bounded: bool) -> str:
    if holdout.provable_gain is not None:
        least = change(holdout.provable_gain, bounded) + " points" * bounded
        more = "--measurements" if holdout.measurements > 1 else "test tasks"
        if holdout.gain >= holdout.provable_gain:
            return f"This test can prove {least} only if nothing gets worse; it needs more {more}."
        return f"This test cannot prove a gain below {least}; a smaller one needs more {more}."
    if holdout.measurements == 1 and (bounded or holdout.ci_low is None):
        return "This test is too small to prove any gain; it needs more test tasks."
    return ""
