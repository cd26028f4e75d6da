"""The child's side of `benchmarks.sandbox`. It holds all that a protocol's server does."""

import os

from loaders import guest


class Guest(guest.Guest):
    def can_read(self, path: str) -> bool:
        try:
            os.close(os.open(path, os.O_RDONLY))
        except PermissionError:
            return False
        return True

    def fork(self, count: int) -> None:
        reading, writing = os.pipe()
        for _ in range(count):
            if (pid := os.fork()) == 0:
                os.write(writing, b".")
                os._exit(0)
            os.read(reading, 1)
            os.waitpid(pid, 0)
