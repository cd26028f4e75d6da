"""A run's progress, on stderr: a live panel on a terminal, plain lines elsewhere."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from archive.events import Finished, Generation, Note, Proposal, Regraded, Standing, Started
from archive.hashing import short
from archive.history import History
from archive.journal import Journal
from evolver.cli.review_prompt import converse, has_terminal
from evolver.engine.final import conclusion_name
from evolver.engine.progress import Forecast, Notice, Opened, Progress, Pulse
from evolver.goals import outcome
from evolver.goals.inbox import Asked, Review
from evolver.inspection.result import is_outside
from evolver.inspection.state import STOP_IS_SENT, phase_line
from evolver.inspection.wording import estimate_mark, search_score
from evolver.text.numbers import cost, count, duration
from evolver.text.terminal import console, one_line

if TYPE_CHECKING:
    from rich.live import Live

_QUIET_SECONDS = 30.0  # the longest that a log goes without a sign of life


def forecast_lines(forecast: Forecast) -> list[str]:
    if forecast.proposals is None or forecast.total is None:
        whole = "as many proposals as the time allows"
    else:
        whole = f"{count(forecast.proposals, 'proposal')}, about {cost(forecast.total)}"
    each, final = forecast.proposal.tokens, forecast.final.tokens
    return [
        f"Forecast: {whole} ({each:,} tokens a proposal, {final:,} for the verdict).",
        *([f"{forecast.power}."] if forecast.power else []),
        *([f"Warning: {forecast.warning}."] if forecast.warning else []),
    ]


class Display:
    """An observer. `close` it before anything else is printed."""

    def __init__(self) -> None:
        self.opened: Opened | None = None
        self._live: Live | None = None
        self._may_animate = sys.stderr.isatty() and console(stderr=True).is_interactive
        self._started: Started | None = None
        self._pulse: Pulse | None = None
        self._last: Proposal | None = None
        self._temperature = 0.0
        self._standings: dict[str, Standing] = {}
        self._rejections: Counter[str] = Counter()
        self._spoke_at: float | None = None
        self._version = 0  # of the objective
        self._crowned: Proposal | None = None  # whose new champion is yet to be announced
        self._prompt: threading.Thread | None = None

    def __call__(self, progress: Progress) -> None:
        if self._crowned and not isinstance(progress, Note):
            self._announce(self._crowned)
        match progress:
            case Forecast():
                self._print(*forecast_lines(progress))
            case Asked():
                self._print(progress.text)
                self._ask(progress.review)
            case Notice() if not self._is_asking():
                self._print(progress.text)
            case Opened():
                self.opened = progress
                so_far = count(progress.committed - 1, "proposal")
                self._print(
                    f"Run: {progress.folder}" + f" ({so_far} so far)" * (progress.committed > 1)
                )
            case Started():
                self._started = progress
                splits = ", ".join(f"{size:,} {name}" for name, size in progress.splits.items())
                reason = f" ({progress.grader_reason})" if progress.grader_reason else ""
                self._print(f"Tasks: {splits}. Grader: {progress.grader}{reason}.")
            case Proposal():
                self._commit(progress)
            case Regraded():
                self._standings |= {standing.sha: standing for standing in progress.standings}
                self._last = self._last and replace(self._last, champion=progress.champion)
            case Generation():
                self._temperature = progress.temperature
                if self._is_news():
                    self._print(" | ".join(self._status(progress.number)))
            case Note():
                self._note(progress)
            case Finished():
                self._conclude(progress)
            case Pulse():
                self._beat(progress)

    @property
    def begun(self) -> bool:
        """Whether the run got past the check of its models."""
        return bool(self._pulse and self._pulse.phase != "start")

    def close(self) -> None:
        self._may_animate = False
        self._clear()

    def _clear(self) -> None:
        if live := self._live:
            self._live = None
            with suppress(OSError):
                live.stop()

    def _ask(self, review: Review) -> None:
        """In a thread, so that the proposals under way go on while the person reads."""
        if not (self.opened and has_terminal()):
            return
        folder, earlier = self.opened.folder, self._prompt

        def ask() -> None:
            if earlier:
                earlier.join()
            converse(folder, review)

        self._clear()
        self._prompt = threading.Thread(target=ask, name="review", daemon=True)
        self._prompt.start()

    def _is_asking(self) -> bool:
        return bool(self._prompt and self._prompt.is_alive())

    def _note(self, note: Note) -> None:
        if note.topic == "objective":
            self._version = note.data["version"]
        if self._is_news():
            self._print(*outcome.news(note))

    def _conclude(self, finished: Finished) -> None:
        if self.opened:
            with Journal.reader(self.opened.folder) as journal:
                if journal.decision(conclusion_name(finished)):
                    self._print(*outcome.closing_lines(History(journal)))

    def _is_news(self) -> bool:
        """A resumed run goes through its earlier events first."""
        return bool(self._last and self.opened and self._last.number >= self.opened.committed)

    def _commit(self, proposal: Proposal) -> None:
        before, self._last = self._last, proposal
        self._temperature = proposal.temperature
        self._standings |= {standing.sha: standing for standing in proposal.standings}
        if proposal.fate == "duplicate":
            self._rejections["duplicate"] += 1
        elif proposal.fault:
            self._rejections[proposal.fault.stage] += 1
        if self._is_news() and (before is None or proposal.champion != before.champion):
            self._crowned = proposal

    def _announce(self, proposal: Proposal) -> None:
        """After the commit's notes, since they may name the objective that its score is under."""
        self._crowned = None
        if proposal.number == 0:
            self._print(f"Seed {short(proposal.champion)}: {self._best()} on {self._common()}")
        else:
            mine = proposal.champion == proposal.sha and proposal.intent
            intent = f" ({one_line(proposal.intent, 80)})" if mine else ""
            race = self._standings[proposal.champion]
            bounded = self._started and self._started.bounded
            words = ("fixed", "broke") if bounded else ("better on", "worse on")
            counts = f"; {words[0]} {race.fixed}, {words[1]} {race.broken} of {race.compared:,}"
            self._print(
                f"New best {short(proposal.champion)}: {self._best()} on train"
                f"{counts * (race.compared > 1)}{intent}"
            )

    def _common(self) -> str:
        tasks = self._standings[self._last.champion].common if self._last else 0
        return count(tasks, "train task") if tasks > 1 else "train"

    def _beat(self, pulse: Pulse) -> None:
        before, self._pulse = self._pulse, pulse
        if pulse.phase == "start" or self._is_asking():
            return  # a download may be drawing its own bar, or a person typing
        if pulse.phase != "search" and (before is None or before.phase != pulse.phase):
            sealed = bool(self._started and self._started.splits.get("test"))
            self._print(phase_line(pulse.phase, sealed=sealed))
        elif pulse.state == "stopping" and before and before.state != pulse.state:
            self._print(f"Stopping. {STOP_IS_SENT}")
        status = self._status(self._last.generation if self._last else 0)
        if self._may_animate:
            self._draw(pulse, status)
        elif self._spoke_at is None:
            self._spoke_at = pulse.seconds
        elif pulse.seconds - self._spoke_at >= _QUIET_SECONDS:
            self._print(" | ".join([*status, count(pulse.trials, "trial"), pulse.state]))

    def _best(self) -> str:
        standing = self._standings.get(self._last.champion) if self._last else None
        if not (standing and self._started):
            return "-"
        shown = search_score(standing.measured, self._started, self._version)
        by = f" by objective {self._version}" if self._version else ""
        return estimate_mark(standing) + shown + by

    def _status(self, generation: int) -> list[str]:
        rejections = ", ".join(f"{n} {stage}" for stage, n in self._rejections.most_common())
        parts = [
            f"generation {generation}",
            f"best {self._best()}",
            f"rejected {rejections or 0}",
        ]
        outside = self._started and is_outside(self._started.components.get("generator"))
        if not outside:
            parts.append(f"temperature {self._temperature:.2f}")
        if pulse := self._pulse:
            if pulse.spent.calls:
                parts.append(cost(pulse.spent))
            if pulse.seconds_left is not None and not outside:
                parts.append(f"about {duration(pulse.seconds_left)} left")
        return parts

    def _draw(self, pulse: Pulse, status: list[str]) -> None:
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        done = self._last.number if self._last else 0
        total = self.opened.proposals if self.opened else None
        so_far = f"{done}/{total} proposals" if total else count(done, "proposal")
        head = Table.grid(padding=(0, 1))
        head.add_row(
            Text(pulse.state, style="bold"),
            ProgressBar(total=total or None, completed=done, width=20),
            Text(f"{so_far}, {count(pulse.trials, 'trial')}, {duration(pulse.seconds)}"),
        )
        panel = Table.grid()
        panel.add_row(head)
        panel.add_row(Text(" | ".join(status), style="cyan", no_wrap=False))
        with suppress(OSError):
            if self._live is None:
                self._live = Live(
                    console=console(stderr=True),
                    auto_refresh=False,
                    transient=True,
                    redirect_stdout=False,  # it is stderr for now, and rich would put that back
                )
                self._live.start()
            self._live.update(panel, refresh=True)

    def _print(self, *lines: str) -> None:
        self._spoke_at = self._pulse.seconds if self._pulse else None
        # A closed terminal or pipe is no reason to stop a run.
        with suppress(OSError):
            for line in lines:
                print(one_line(line), file=sys.stderr, flush=True)
