"""Asking math-verify whether two formulas are equal, in a process of its own.

A formula such as `9^{9^{9^9}}` can take any time and memory, in C code that no signal handler
interrupts. So the kernel ends the process at a limit of CPU time, which a busy machine does not
use up sooner, and the next question starts a new one.
"""

from __future__ import annotations

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path

from evolver.errors import RunInterrupted

CPU_SECONDS = 5.0
INSTALL = "pip install 'evolver[math]'"

_turn = threading.Lock()
_process: subprocess.Popen[str] | None = None


@cache
def version() -> str | None:
    """Of math-verify; None without the extra."""
    try:
        return metadata.version("math-verify")
    except metadata.PackageNotFoundError:
        return None


def are_equal(expected: str, given: str) -> bool:
    """Of two formulas in LaTeX. False without the extra, or past the limit. Blocks."""
    return version() is not None and _ask(expected, given)


@lru_cache(maxsize=4096)
def _ask(expected: str, given: str) -> bool:
    global _process
    with _turn:
        if _process is None or _process.poll() is not None:
            stop()
            _process = _start()
        assert _process.stdin and _process.stdout
        print(json.dumps([expected, given, CPU_SECONDS]), file=_process.stdin, flush=True)
        if reply := _process.stdout.readline():
            return reply == "True\n"
        status = _process.wait()
        if status != -signal.SIGPROF:  # it says nothing about the formula
            raise RunInterrupted(f"the process that compares formulas ended with status {status}")
        return False


def _start() -> subprocess.Popen[str]:
    process = subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("algebra_process.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # No key, and sets in the same order each time.
        env={"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        text=True,
        start_new_session=True,  # Ctrl-C is for the run; this ends when its input does
    )
    assert process.stdout
    if (greeting := process.stdout.readline().strip()) != "ready":
        process.communicate()
        raise RunInterrupted(f"math-verify cannot start ({greeting:.200}); run {INSTALL}")
    return process


@atexit.register
def stop() -> None:
    if _process:
        _process.kill()
        with suppress(OSError, ValueError):
            _process.communicate()
