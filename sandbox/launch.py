"""Starting a fresh interpreter that knows nothing of the engine but where the code is."""

import dataclasses
import importlib.util
import json
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from sandbox.errors import SandboxError
from sandbox.kernel import Layers

THREAD_COUNTS = tuple(
    f"{library}_THREADS"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMEXPR_NUM", "VECLIB_MAXIMUM")
)
ENVIRONMENT = {
    "PATH": os.pathsep.join((os.path.dirname(sys.executable), os.defpath)),
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "LD_BIND_NOW": "1",  # or each child would look up the same C functions again
    "MALLOC_ARENA_MAX": "1",  # or each thread would take 64 MB of the memory limit
    **dict.fromkeys(THREAD_COUNTS, "1"),
}
_NEEDED_TO_START = ("LD_LIBRARY_PATH", "SYSTEMROOT")  # by some builds of Python


def libraries() -> list[str]:
    return [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]


def _homes(entry: str) -> dict[str, str]:
    """The folder that holds each of our packages, and the entry module's."""
    root = Path(__file__).parent.parent
    homes = {}
    if str(root) not in libraries():
        homes = {marker.parent.name: str(root) for marker in root.glob("*/py.typed")}
    top = entry.partition(".")[0]
    if top not in homes and (spec := importlib.util.find_spec(top)) and spec.origin:
        homes[top] = str(Path(spec.origin).parents[1 if spec.submodule_search_locations else 0])
    return homes


def launch(
    entry: str, preload: Sequence[str], layers: Layers
) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """The new process, and a non-blocking socket to it."""
    ours, theirs = socket.socketpair()
    plan = {
        "entry": entry,
        "preload": preload,
        "layers": dataclasses.asdict(layers),
        "libraries": libraries(),
        "homes": _homes(entry),
        "socket": theirs.fileno(),
        "engine": os.getpid(),
    }
    boot = Path(__file__).with_name("boot.py")
    inherited = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    with theirs:
        try:
            process = subprocess.Popen(
                [sys.executable, "-S", "-P", str(boot), json.dumps(plan)],
                stdin=subprocess.PIPE if sys.platform != "linux" else subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=boot.anchor,
                env=ENVIRONMENT | inherited,
                pass_fds=() if sys.platform == "win32" else (theirs.fileno(),),
                start_new_session=True,  # Ctrl-C is the engine's to handle
            )
        except OSError as error:
            ours.close()
            raise SandboxError(f"The sandbox cannot start: {error}") from error
        if sys.platform == "win32":
            process.stdin.write(theirs.share(process.pid).hex().encode() + b"\n")
            process.stdin.flush()
    ours.setblocking(False)
    return process, ours
