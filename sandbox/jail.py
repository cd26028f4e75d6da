"""Confinement: prepared once by the server, and entered by each child before it reads a call."""

import os
import re
import sys
from collections.abc import Mapping
from typing import Any

from sandbox import kernel, landlock, seccomp
from sandbox.limits import MB

# Not all of /usr: containers often keep a project, and its keys, in /usr/src.
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec"),
    *("/usr/include", "/usr/share/zoneinfo", "/dev/urandom", "/dev/zero"),
)


def libraries() -> list[str]:
    """Python's libraries, and the folders of the shared libraries that the interpreter runs on."""
    found = {*sys.path, "/etc/ld.so.cache"}
    if kernel.LINUX:
        with open("/proc/self/maps") as maps:
            mapped = {line.split(maxsplit=5)[-1].strip() for line in maps}
        found |= {os.path.dirname(path) for path in mapped if re.search(r"\.so[.\d]*$", path)}
    return sorted(found)


class Jail:
    def __init__(self, layers: kernel.Layers, readable: list[str]) -> None:
        self._abi = layers.landlock
        self._limited = layers.rlimits or not kernel.LINUX  # elsewhere, all but memory's hold
        self._readable = readable
        self._filters: dict[bool, seccomp.Filter] = {}
        self._loaded_bytes = 0
        self.rules = self._ruleset([], None) if self._abi else None  # a descriptor
        if layers.seccomp:
            for wide in (False, True):
                program = seccomp.assemble(kernel.MACHINE, wide=wide, landlock_abi=self._abi)
                self._filters[wide] = seccomp.Filter(program)
        if kernel.LINUX:
            kernel.drop_privileges(keep_reading=bool(self._abi))
            with open("/proc/self/statm") as statm:
                self._loaded_bytes = int(statm.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        _limit("RLIMIT_CORE", 0)

    def enter(self, terms: Mapping[str, Any]) -> None:
        scratch, readable = terms["scratch"], terms["readable"]
        if scratch:
            os.chdir(scratch)
            os.environ.update(HOME=scratch, TMPDIR=scratch)
            if tempfile := sys.modules.get("tempfile"):
                vars(tempfile)["tempdir"] = scratch
        if self.rules is not None:
            if scratch or readable:
                os.close(self.rules)
                self.rules = self._ruleset(readable, scratch)
            landlock.enforce(self.rules)
            os.close(self.rules)
        if self._limited:
            _limit("RLIMIT_CPU", terms["cpu_seconds"], grace=1)
            _limit("RLIMIT_FSIZE", terms["scratch_mb"] * MB if scratch else 0)
            _limit("RLIMIT_NOFILE", 256 if scratch else 32)
            if kernel.LINUX:
                _limit("RLIMIT_AS", self._loaded_bytes + terms["memory_mb"] * MB)
        if self._filters:
            self._filters[bool(scratch)].enforce()

    def _ruleset(self, readable: list[str], scratch: str | None) -> int:
        rights = landlock.RUN if scratch else landlock.READ
        grants = [(path, rights) for path in (*self._readable, *readable)]
        if scratch:
            venv = os.path.join(os.path.dirname(sys.executable), os.pardir, "pyvenv.cfg")
            grants += [(path, rights) for path in (*_SYSTEM, sys.executable, venv)]
            grants += [(scratch, landlock.OWN), (os.devnull, landlock.WRITE)]
        return landlock.ruleset(self._abi, grants)


if sys.platform == "win32":

    def _limit(name: str, value: int, grace: int = 0) -> None:
        """Windows has no rlimits."""

else:
    import resource

    def _limit(name: str, value: int, grace: int = 0) -> None:
        which = getattr(resource, name)
        try:
            resource.setrlimit(which, (value, value + grace))
        except ValueError:  # the user's own hard limit is lower already
            ceiling = resource.getrlimit(which)[1]
            resource.setrlimit(which, (ceiling, ceiling))
