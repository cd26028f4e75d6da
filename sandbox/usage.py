"""The limits that hold for a wide child's whole tree, which rlimits cannot express."""

import contextlib
import glob
import os
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from sandbox.errors import ChildFailed
from sandbox.limits import MB, Limits

_SMALLEST_FILE = 4096  # so that a flood of empty files counts too
_COUNTING_SHARE = 0.05  # of a core: counting a large folder must not disturb a benchmark in it
_LONGEST_REST = 1.0  # seconds between two counts


class Gauge:
    def __init__(self, root: psutil.Process, writable: Sequence[Path], limits: Limits) -> None:
        self._root = root
        self._writable = writable
        self._limits = limits
        self._next_count = 0.0

    def excess(self) -> ChildFailed | None:
        """Which limit the tree is over just now, if any."""
        limits, tree = self._limits, []
        with contextlib.suppress(psutil.Error):
            tree = _tree(self._root)
        threads = memory = 0
        for process in tree:
            with contextlib.suppress(psutil.Error):
                threads += process.num_threads()
                memory += process.memory_info().rss
        if threads > limits.processes:
            return ChildFailed("limit", f"ran more than {limits.processes} processes and threads")
        if memory > limits.memory_mb * MB and _unshared_bytes(tree) > limits.memory_mb * MB:
            return ChildFailed("memory", f"needed more than {limits.memory_mb} MB of memory")
        if time.monotonic() >= self._next_count:
            began = time.thread_time()
            if _is_over(self._writable, limits.scratch_mb * MB):
                return ChildFailed("limit", f"wrote more than {limits.scratch_mb} MB of files")
            rest = (time.thread_time() - began) / _COUNTING_SHARE
            self._next_count = time.monotonic() + min(rest, _LONGEST_REST)
        return None


def _tree(root: psutil.Process) -> list[psutil.Process]:
    """By the kernel's own lists, where it keeps them: psutil reads every process of the machine."""
    if not os.path.exists("/proc/thread-self/children"):
        return [root, *root.children(recursive=True)]
    tree = [root]
    for process in tree:
        for listing in glob.glob(f"/proc/{process.pid}/task/*/children"):
            with contextlib.suppress(OSError):
                for pid in Path(listing).read_text().split():
                    with contextlib.suppress(psutil.Error):
                        tree.append(psutil.Process(int(pid)))
    return tree


def _unshared_bytes(tree: list[psutil.Process]) -> int:
    """Slower to measure than the resident size, which counts shared pages in every fork."""
    total = 0
    for process in tree:
        with contextlib.suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total


def _is_over(writable: Sequence[Path], room: int) -> bool:
    folders = [str(folder) for folder in writable]
    while folders and room >= 0:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                room -= max(entry.stat(follow_symlinks=False).st_size, _SMALLEST_FILE)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return room < 0
