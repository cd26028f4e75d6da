"""How the command ends: every error and signal becomes a message and an exit status here."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from evolver.errors import EvolverError
from evolver.text.terminal import one_line, safe

if TYPE_CHECKING:
    from evolver.settings.models import ModelSettings

T = TypeVar("T")

_GRACE_SECONDS = 1.0
_ECHO_SECONDS = 0.1  # a wrapper such as `timeout` passes on a signal that we got as well
_keys: list[ModelSettings] = []


class Stopped(SystemExit):
    """By Ctrl-C or SIGTERM. A SystemExit, which asyncio and typer both let through."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.status = 128 + number


def hide_keys(models: ModelSettings) -> None:
    """Keep these out of whatever error may follow."""
    _keys.append(models)


def status_of(command: Callable[[], int | None]) -> int:
    _on_signals(_stop_now)
    try:
        try:
            return command() or 0
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return 1
    except Stopped as stop:
        _tell("Stopped.", *getattr(stop, "__notes__", ()))
        return stop.status
    except Exception as error:
        status, message = _explain(error)
        _tell(_redacted(message), *getattr(error, "__notes__", ()))
        return status


def wait_for(work: Coroutine[Any, Any, T], last_words: Callable[[], str] = str) -> T:
    """Run `work`, which a signal cancels. If that takes too long, say `last_words()` and die.

    Model calls that were sent get time to land, until a second signal. Dying is safe, since a run
    survives `kill -9`. What `work` prints, as a user's grader may, goes to stderr.
    """
    import asyncio
    import threading
    import time

    from evolver.models import landing

    stops: list[Stopped] = []
    ended = threading.Event()
    first_at = 0.0

    def watch() -> None:
        busy_at = first_at
        while not ended.wait(0.05):
            now = time.monotonic()
            if landing.awaited and len(stops) == 1 and now < first_at + landing.SECONDS:
                busy_at = now
            elif now > busy_at + _GRACE_SECONDS:
                try:
                    _tell("Stopped.", last_words())
                finally:
                    os._exit(stops[0].status)

    def cancel(number: int, frame: object) -> None:
        nonlocal first_at
        if len(stops) > 1 or (stops and time.monotonic() < first_at + _ECHO_SECONDS):
            return
        stops.append(Stopped(number))
        if len(stops) == 1:
            first_at = time.monotonic()
            threading.Thread(target=watch, daemon=True).start()
        if not loop.is_closed():
            loop.call_soon_threadsafe(task.cancel)

    async def outcome() -> T:
        return await task

    try:
        with redirect_stdout(sys.stderr), asyncio.Runner() as runner:
            loop = runner.get_loop()
            task = loop.create_task(work)
            _on_signals(cancel)
            return runner.run(outcome())
    finally:
        if stops:
            ended.set()
            # A busy thread must not hold up the interpreter's exit either.
            last = threading.Timer(0.3, os._exit, (stops[0].status,))
            last.daemon = True
            last.start()
            raise stops[0]
        _on_signals(_stop_now)


def _on_signals(handler: Callable[[int, Any], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _stop_now(number: int, frame: object) -> None:
    raise Stopped(number)


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, typer.TyperException):
        if type(error).__name__ == "NoArgsIsHelpError":
            return error.exit_code, error.format_message()
        context = getattr(error, "ctx", None)
        see = f" (see {context.command_path} --help)" if context else ""
        return error.exit_code, f"error: {one_line(error.format_message()).rstrip('.')}{see}"
    if isinstance(error, EvolverError):
        return error.exit_status, f"error: {one_line(error)}"

    import traceback

    from archive.errors import ArchiveError, NotFound
    from sandbox import SandboxError

    if isinstance(error, ArchiveError | SandboxError | OSError):
        return 2 if isinstance(error, NotFound) else 1, f"error: {one_line(error)}"
    report = traceback.TracebackException.from_exception(error)
    report.__notes__ = []  # they are told afterwards
    return 1, "".join(report.format()) + "This is a bug in Evolver or in code that it was given."


def _redacted(text: str) -> str:
    from evolver.models.routes import Redactor
    from evolver.settings.merge import resolve

    with suppress(EvolverError):  # the environment's, which a resumed run reads by itself
        hide_keys(resolve({}, saved={}).models)  # the keys, even if another variable is bad
        hide_keys(resolve({}).models)
    for models in _keys:
        text = Redactor(models).text(text)
    return text


def _tell(*lines: str) -> None:
    with suppress(OSError):
        print(*(safe(line) for line in lines if line), sep="\n", file=sys.stderr, flush=True)


def _discard_output() -> None:
    """Or Python would complain once more as it flushes at exit."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())
