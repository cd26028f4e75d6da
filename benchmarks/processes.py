"""What a tree of processes uses."""

from __future__ import annotations

import contextlib

import psutil

MB = 1e6


def tree(root: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return [root, *root.children(recursive=True)]
    return []


def cpu_seconds() -> float:
    """Of this process and all that it has started, ended or not."""
    total = 0.0
    for process in tree(psutil.Process()):
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def pss_mb(processes: list[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / MB
