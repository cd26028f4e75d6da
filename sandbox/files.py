"""Clearing up after a child, which may have left links, locked folders and any depth of nesting."""

import contextlib
import os
import stat

_DEEP = 2000  # bytes of a path; at twice that, no call takes it


def remove(path: str | os.PathLike[str]) -> None:
    """Remove a file or a folder, as far as can be done. No link is followed."""
    pending = [os.fspath(path)]
    folders: list[str] = []
    while pending:
        path = pending.pop()
        with contextlib.suppress(OSError):
            if stat.S_ISDIR(os.lstat(path).st_mode):
                os.chmod(path, 0o700)
                if folders and len(os.fsencode(path)) > _DEEP:
                    os.rename(path, path := os.path.join(folders[0], os.urandom(8).hex()))
                folders.append(path)
                pending += (os.path.join(path, name) for name in os.listdir(path))
            else:
                os.unlink(path)
    for folder in reversed(folders):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
