"""The unconfined parent of a wide child. It inherits every orphan, so none can outlive it."""

import _thread
import contextlib
import os
import signal
import socket
from collections.abc import Mapping
from typing import Any

from sandbox import kernel, supervisor
from sandbox.files import remove

SIGNALLED = 128  # the keeper exits with this plus the signal that ended its child


def split(line: int, terms: Mapping[str, Any], server: int) -> socket.socket:
    """Fork, and return in the child. When that ends, or on SIGTERM, leave nothing of it.

    The child gets a socket, by which it hands its seccomp listener to the supervisor.
    """
    awaited = {signal.SIGTERM, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    kernel.signal_when_parent_dies(signal.SIGTERM, server)
    if kernel.LINUX:
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
    keeper = os.getpid()
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        os.setsid()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        kernel.signal_when_parent_dies(signal.SIGKILL, keeper)
        ours.close()
        return theirs
    os.close(line)
    theirs.close()
    _thread.start_new_thread(supervisor.serve, (ours, terms))
    code = None
    while code is None and signal.sigwait(awaited) == signal.SIGCHLD:
        code = _reap(child)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    _sweep([child] if code is None else [])
    remove(terms["scratch"])  # the engine would too, but it may be dead
    os._exit(1 if code is None else code if code >= 0 else SIGNALLED - code)


def _reap(child: int) -> int | None:
    """Collect the dead. Returns the exit code of `child` if it is among them."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child:
            return os.waitstatus_to_exitcode(ended[1])
    return None


def _sweep(known: list[int]) -> None:
    # Only our own unreaped children are aimed at, so no id can have passed to a stranger.
    while doomed := known or _children():
        for pid in doomed:
            with contextlib.suppress(OSError):
                if (group := os.getpgid(pid)) != os.getpgrp():
                    os.killpg(group, signal.SIGKILL)  # at one stroke, however fast it forks
            os.kill(pid, signal.SIGKILL)
        for pid in doomed:
            os.waitpid(pid, 0)
        known = []


def _children() -> list[int]:
    try:
        with open("/proc/thread-self/children") as listing:
            return [int(pid) for pid in listing.read().split()]
    except OSError:
        import psutil

        return [process.pid for process in psutil.Process().children()]
