"""The child that runs a shell command, and passes on what that prints."""

import codecs
import contextlib
import os
import selectors
import subprocess
import time
from collections.abc import Callable
from typing import Any

_BATCH_SECONDS = 0.2  # a round trip for each line would slow a benchmark down
_BATCH_BYTES = 1 << 18
SHELL = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


class Guest:
    def __init__(self, request: Callable[[Any], Any]) -> None:
        self._request = request

    def run(self, command: str, stdin: str, given: dict[str, str], unset: list[str]) -> int:
        """Its exit status. What it leaves running in the background is not waited for."""
        environment = {name: value for name, value in os.environ.items() if name not in unset}
        for name, text in given.items():
            environment[name] = os.path.join(os.environ["TMPDIR"], name)
            with open(environment[name], "wb") as kept:
                kept.write(text.encode())
        with open(os.path.join(os.environ["TMPDIR"], ".stdin"), "w+b") as file:
            file.write(stdin.encode())
            file.seek(0)
            process = subprocess.Popen(
                [SHELL, "-c", command],
                stdin=file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
            )
        self._relay(process)
        return process.wait()

    def _relay(self, process: "subprocess.Popen[bytes]") -> None:
        selector = selectors.PollSelector()
        for at, pipe in enumerate((process.stdout, process.stderr)):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, at)
        decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in range(2)]
        ended = False
        while selector.get_map() and not ended:
            ended = process.poll() is not None
            batch, due = [b"", b""], time.monotonic() + _BATCH_SECONDS
            while selector.get_map() and time.monotonic() < due:
                for key, _ in selector.select(due - time.monotonic()):
                    data = b""
                    with contextlib.suppress(OSError):
                        data = os.read(key.fd, _BATCH_BYTES)
                    batch[key.data] += data
                    if not data:
                        selector.unregister(key.fd)
                if not ended and sum(map(len, batch)) > _BATCH_BYTES:
                    break
            if any(batch):
                self._request([d.decode(data) for d, data in zip(decoders, batch, strict=True)])
