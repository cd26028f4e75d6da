"""The child that keeps an application up, and hands it one task at a time."""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Callable
from typing import Any

from sandbox.command_guest import SHELL

_LINE_BYTES = 4 << 20
_LOG_BYTES = 20_000


class Guest:
    def __init__(self, request: Callable[[Any], Any]) -> None:
        self._errors = os.path.join(os.environ["TMPDIR"], ".stderr")

    def start(self, command: str, unset: list[str]) -> None:
        environment = {name: value for name, value in os.environ.items() if name not in unset}
        with open(self._errors, "ab") as errors:
            self._process = subprocess.Popen(
                [SHELL, "-c", command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
            )

    def answer(self, task: str) -> tuple[str, str, int | None]:
        """The answer, what else was printed, and the exit status if it ended without one."""
        assert self._process.stdout
        threading.Thread(target=self._send, args=(task,), daemon=True).start()  # a pipe may fill
        others = b""
        while line := self._process.stdout.readline(_LINE_BYTES):
            if (answer := _answer_in(line)) is not None:
                return answer, self._log(others), None
            others = (others + line)[-_LOG_BYTES:]
        status = self._process.wait()
        return "", self._log(others), status

    def _send(self, task: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(task.encode())
            self._process.stdin.flush()

    def _log(self, others: bytes) -> str:
        with open(self._errors, "r+b") as errors:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LOG_BYTES))
            text = (others + errors.read()).decode(errors="replace")
            errors.truncate(0)
        return text.replace(os.environ["TMPDIR"], "$TMPDIR")


def _answer_in(line: bytes) -> str | None:
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"answer": str(answer)}:
                return answer
            case {"answer": other}:
                return "" if other is None else json.dumps(other, ensure_ascii=False)
    return None
