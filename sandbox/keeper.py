"""The unconfined parent of a wide child. It inherits every orphan, so none can outlive it."""

import contextlib
import os
import signal

from sandbox import kernel

SIGNALLED = 128  # the keeper exits with this plus the signal that ended its child


def split(line: int, scratch: str, server: int) -> None:
    """Fork, and return in the child. When that ends, or on SIGTERM, leave nothing of it."""
    awaited = {signal.SIGTERM, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    kernel.signal_when_parent_dies(signal.SIGTERM, server)
    if kernel.LINUX:
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
    keeper = os.getpid()
    if (child := os.fork()) == 0:
        os.setsid()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        kernel.signal_when_parent_dies(signal.SIGKILL, keeper)
        return
    os.close(line)
    code = None
    while code is None and signal.sigwait(awaited) == signal.SIGCHLD:
        code = _reap(child)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    _sweep([child] if code is None else [])
    _remove(scratch)  # the engine would too, but it may be dead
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


def _remove(folder: str) -> None:
    import shutil  # it loads several libraries, which would slow every fork of the server

    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)


def _children() -> list[int]:
    try:
        with open("/proc/thread-self/children") as listing:
            return [int(pid) for pid in listing.read().split()]
    except OSError:
        import psutil

        return [process.pid for process in psutil.Process().children()]
