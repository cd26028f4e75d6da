"""How a run ends on the screen."""

from __future__ import annotations

from archive.events import Holdout
from archive.hashing import short
from archive.journal import Journal
from evolver.cli.output import change, cost, count, say, say_diff, score
from evolver.inspection.result import REPORT_FILE, RunResult
from evolver.inspection.run import unified_diff
from evolver.runs.record import started

_VERDICT_COLOURS = {"improved": "green", "no_clear_gain": "yellow", "worse": "red"}


def say_result(result: RunResult) -> None:
    """The diff comes first, so that a long one does not push the verdict off the screen."""
    with Journal.reader(result.run_dir) as journal:
        bounded = started(journal).bounded
        seed, best = map(journal.database.text, (result.seed_sha, result.best_sha))
    say()
    has_winner = not result.goal or result.goal["winner"]
    if has_winner and result.best_sha == result.seed_sha:
        say("No candidate beat the seed.")
    names = f"seed {short(result.seed_sha)}", f"champion {short(result.best_sha)}"
    say_diff(unified_diff(seed, best, *names))
    say()
    if result.holdout:
        _say_holdout(result.holdout, bounded)
    else:
        accuracy = score(result.best_accuracy, bounded=bounded)
        say(f"Score     {accuracy} on the {result.measured_on} split, on which it was picked")
        say(f"Verdict   no verdict: {result.no_verdict}", colour="yellow")
    made = f"{count(result.proposals, 'proposal')}, {count(result.candidates, 'candidate')}"
    say(f"Search    {made}; stopped by {result.stop_reason}")
    lost = result.unanswered_tokens
    unanswered = f" (up to {lost:,} of the tokens for calls never answered)" if lost else ""
    say(f"Cost      {cost(result.usage)}{unanswered}")
    if has_winner:
        say(f"Champion  {result.best_path}")
    if (report := result.run_dir / REPORT_FILE).is_file():
        say(f"Report    {report}")


def _say_holdout(holdout: Holdout, bounded: bool) -> None:
    seed, best = (score(s, bounded=bounded) for s in (holdout.seed_accuracy, holdout.best_accuracy))
    gain, low, high = (change(v, bounded) for v in (holdout.gain, holdout.ci_low, holdout.ci_high))
    say(f"Test      seed {seed} -> champion {best} on {count(holdout.tasks, 'sealed task')}")
    say(f"Gain      {gain}{' points' if bounded else ''} (95% interval {low} to {high})")
    say(f"Verdict   {holdout.verdict}", colour=_VERDICT_COLOURS[holdout.verdict])
    if holdout.uses > 1:
        say(
            f"Caution   the test split has been used {holdout.uses} times in this run, "
            "so the interval overstates the certainty",
            colour="yellow",
        )
