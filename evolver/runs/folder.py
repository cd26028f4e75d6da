"""Where a run's folder lies, and what becomes of it when the run never begins."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from archive.errors import ArchiveError, Locked
from archive.journal import Journal
from evolver.engine.progress import Notice, Observer, Progress, Pulse
from evolver.errors import SeedRejected

_NETWORK = {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "9p", "ceph", "lustre", "gpfs", "beegfs"}
_NETWORK |= {f"fuse.{name}" for name in ("sshfs", "glusterfs", "s3fs", "gcsfuse", "rclone")}


def warn_of_network(folder: Path, observe: Observer) -> None:
    import psutil

    place = Path(os.path.realpath(folder))
    with suppress(OSError):
        above = [m for m in psutil.disk_partitions(all=True) if place.is_relative_to(m.mountpoint)]
        # Of two mounts at one place, the later hides the earlier.
        mount = max(reversed(above), key=lambda m: len(m.mountpoint), default=None)
        if mount and mount.fstype in _NETWORK:
            told = (
                f"{folder} is on a network file system ({mount.fstype}), where SQLite's journal is "
                "not safe. Prefer a --run-dir on a local disk, and never open this one from a "
                "second machine while it runs."
            )
            observe(Notice(told))


@contextmanager
def removed_if_unused(folder: Path, observe: Observer) -> Iterator[Observer]:
    """If the block makes `folder` and fails with nothing to go on from, it leaves no trace.

    It must report to the observer that it is given.
    """
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    begun = False

    def watch(event: Progress) -> None:
        nonlocal begun
        begun = begun or (isinstance(event, Pulse) and event.phase != "start")
        observe(event)

    try:
        yield watch
    except Locked:
        raise  # another process made it first
    except Exception as error:
        if made and (not begun or (isinstance(error, SeedRejected) and _holds_only_checks(folder))):
            shutil.rmtree(folder, ignore_errors=True)
            for parent in made[1:]:
                with suppress(OSError):
                    parent.rmdir()
        raise


def _holds_only_checks(folder: Path) -> bool:
    with suppress(ArchiveError), Journal.reader(folder) as journal:
        roles = journal.calls.totals().values()
        return not journal.trials.count() and all(usage.calls <= 1 for usage in roles)
    return False
