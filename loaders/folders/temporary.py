"""A temporary folder that lasts as long as its process, or a little longer after `kill -9`."""

import atexit
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from sandbox.files import remove

_PREFIX = "evolver-copy-"


def folder_for_this_process() -> Path:
    """Also removes those that killed processes have left."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    atexit.register(remove, folder)
    with suppress(OSError):  # where there are no locks, nothing is swept either
        _lock(folder)  # never closed: the system frees it, however we end
    for other in folder.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if any(other.iterdir()):  # an empty one may be about to be locked
                descriptor = _lock(other)
                remove(other)
                os.close(descriptor)
    return folder


def _lock(folder: Path) -> int:
    """Raises `OSError` if it is held already."""
    if sys.platform == "win32":
        raise OSError("folders cannot be locked")
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
