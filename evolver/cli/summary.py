"""How a run ends on the screen."""

from __future__ import annotations

from archive.events import Holdout, Started
from archive.hashing import short
from archive.journal import Journal
from evolver.cli.output import say, say_diff, without_prices
from evolver.inspection.result import REPORT_FILE, RunResult
from evolver.inspection.state import stopped
from evolver.inspection.wording import EARLIER_VERDICT, OUTSIDE, holdout_words, unanswered
from evolver.runs.record import started
from evolver.text.forms import form_of
from evolver.text.numbers import cost, count, score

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
        say(f"Caution   {OUTSIDE}", colour="yellow")
    if result.earlier_verdict:
        say(f"Caution   {EARLIER_VERDICT}", colour="yellow")
    made = f"{count(result.proposals, 'proposal')}, {count(result.candidates, 'candidate')}"
    say(f"Search    {made}; {stopped(result.stop_reason)}")
    lost = f" ({unanswered(result.unanswered_tokens)})" if result.unanswered_tokens else ""
    say(f"Cost      {cost(result.usage)}{without_prices(result.unpriced)}{lost}")
    if has_winner:
        say(f"Champion  {result.best_path}")
    if has_winner and (patch := result.run_dir / "best.patch").is_file() and patch.stat().st_size:
        say(f"Patch     {patch}")
    if (report := result.run_dir / REPORT_FILE).is_file():
        say(f"Report    {report}")


def _say_seed_alone(holdout: Holdout, begun: Started) -> None:
    words = holdout_words(holdout, begun)
    say(f"Test      seed {words.seed} {words.basis}")
    say(
        f"Verdict   {holdout.verdict}: the seed stays, so there is no gain to test", colour="yellow"
    )


def _say_holdout(holdout: Holdout, begun: Started) -> None:
    words = holdout_words(holdout, begun)
    say(f"Test      seed {words.seed} -> champion {words.best} {words.basis}")
    say(f"Gain      {words.gain} ({words.interval})")
    if words.ratio:
        say(f"Ratio     {words.ratio}")
    say(f"Verdict   {holdout.verdict}", colour=_VERDICT_COLOURS[holdout.verdict])
    if words.power:
        say(f"          {words.power}")
    if words.assumes:
        say(f"Assumes   {words.assumes}")
    for caution in words.cautions:
        say(f"Caution   {caution}", colour="yellow")
