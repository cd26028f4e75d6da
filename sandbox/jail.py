"""Confinement: prepared once by the server, and entered by each child before it reads a call."""

import functools
import os
import re
import socket
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from sandbox import kernel, landlock, seccomp
from sandbox.limits import MB, SCRATCH

# Not all of /usr: containers often keep a project, and its keys, in /usr/src. Nor all of /proc,
# which shows the command lines of others.
SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec"),
    *("/usr/include", "/usr/share/zoneinfo", "/dev/random", "/dev/urandom", "/dev/zero"),
    *("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg"),
    *("/sys/devices/system/cpu", "/etc/localtime", "/etc/os-release"),
)
# `mimetypes` raises if one of these is there and cannot be read.
_MIME_TYPES = (
    *("/etc/mime.types", "/etc/httpd/mime.types", "/etc/httpd/conf/mime.types"),
    *("/etc/apache/mime.types", "/etc/apache2/mime.types", "/usr/local/etc/mime.types"),
)
_GPU_DEVICES = re.compile(r"nvidia.*|dri|kfd|dxg")
_GPU_FILES = (
    *("/proc/driver/nvidia", "/proc/devices", "/proc/modules", "/proc/sys/vm/mmap_min_addr"),
    *("/sys/bus/pci", "/sys/class/drm", "/sys/class/kfd", "/sys/devices", "/sys/module"),
    *("/usr/local/cuda", "/opt/rocm", "/etc/OpenCL"),
)
_ADDRESS_SPACE = 1 << 46


def libraries() -> list[str]:
    """Python's libraries, and the folders of the shared libraries that the interpreter runs on."""
    found = {*sys.path, "/etc/ld.so.cache", *_MIME_TYPES}
    if kernel.LINUX:
        with open("/proc/self/maps") as maps:
            mapped = {line.split(maxsplit=5)[-1].strip() for line in maps}
        found |= {os.path.dirname(path) for path in mapped if re.search(r"\.so[.\d]*$", path)}
    return sorted(found)


class Jail:
    def __init__(self, layers: kernel.Layers, readable: list[str]) -> None:
        self.supervisor: socket.socket | None = None  # a wide child's line to its keeper
        self._abi = layers.landlock
        self._seccomp = layers.seccomp
        self._limited = layers.rlimits or not kernel.LINUX  # elsewhere, all but memory's hold
        self._readable = readable
        self._loaded_bytes = self._data_bytes = 0
        self.rules = None  # a descriptor, for the child that asks for nothing more
        if self._abi:
            self.rules = landlock.ruleset(self._abi, ((path, landlock.READ) for path in readable))
        self._filter = functools.cache(self._assemble)
        if layers.seccomp:  # the usual two, so that no child has to
            self._filter(False, False, False, False)
            self._filter(True, bool(self._abi), False, False)
        if kernel.LINUX:
            kernel.drop_privileges(keep_reading=bool(self._abi))
            with open("/proc/self/statm") as statm:
                sizes = [int(pages) * os.sysconf("SC_PAGE_SIZE") for pages in statm.read().split()]
            self._loaded_bytes, self._data_bytes = sizes[0], sizes[5]
        _limit("RLIMIT_CORE", 0)

    def enter(self, terms: Mapping[str, Any]) -> None:
        scratch = terms["scratch"]
        _move_in(terms)
        if self.rules is not None:
            if scratch or terms["readable"] or terms["listable"]:
                os.close(self.rules)
                self.rules = landlock.ruleset(self._abi, self._grants(terms), terms["door"])
            landlock.enforce(self.rules)
            os.close(self.rules)
        if self._limited:
            _limit("RLIMIT_CPU", terms["cpu_seconds"], grace=1)
            _limit("RLIMIT_FSIZE", terms["scratch_mb"] * MB if scratch else 0)
            _limit("RLIMIT_NOFILE", 1024 if scratch else 32)
            if kernel.LINUX:
                self._limit_memory(terms)
        openings = terms["gpu"], bool(terms["door"])
        if self._seccomp and not self._enforce_supervised(*openings):
            self._filter(bool(scratch), False, *openings).enforce()
        if self.supervisor:
            self.supervisor.close()

    def _assemble(self, wide: bool, supervised: bool, gpu: bool, door: bool) -> seccomp.Filter:
        return seccomp.Filter(
            seccomp.assemble(
                kernel.MACHINE,
                wide=wide,
                landlock_abi=self._abi,
                supervised=supervised,
                gpu=gpu,
                door=door,
            )
        )

    def _enforce_supervised(self, gpu: bool, door: bool) -> bool:
        if not (self.supervisor and self._abi):
            return False
        try:
            listener = self._filter(True, True, gpu, door).enforce_with_listener()
        except OSError:  # a process has at most one listener, and a container may have taken it
            return False
        socket.send_fds(self.supervisor, [b"!"], [listener])
        os.close(listener)
        return True

    def _limit_memory(self, terms: Mapping[str, Any]) -> None:
        allowed = terms["memory_mb"] * MB
        if not terms["scratch"]:
            _limit("RLIMIT_AS", self._loaded_bytes + allowed)
        elif not terms["gpu"]:  # whose drivers map far more than they use
            # Java, Node and Go reserve gigabytes of addresses, so count what can be written to.
            _limit("RLIMIT_DATA", self._data_bytes + allowed)
            _limit("RLIMIT_AS", _ADDRESS_SPACE)

    def _grants(self, terms: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
        rights = landlock.RUN if terms["scratch"] else landlock.READ
        yield from ((path, rights) for path in (*self._readable, *terms["readable"]))
        yield from ((path, landlock.LIST) for path in terms["listable"])
        if terms["scratch"]:
            venv = os.path.join(os.path.dirname(sys.executable), os.pardir, "pyvenv.cfg")
            yield from ((path, rights) for path in (*SYSTEM, sys.executable, venv))
            yield from (
                (own, landlock.OWN) for own in (terms["scratch"], terms["workspace"]) if own
            )
            yield os.devnull, landlock.WRITE
        if terms["gpu"]:
            yield from ((path, rights) for path in _GPU_FILES)
            devices = filter(_GPU_DEVICES.fullmatch, os.listdir("/dev"))
            yield from ((f"/dev/{name}", landlock.DEVICE) for name in devices)


def _move_in(terms: Mapping[str, Any]) -> None:
    if scratch := terms["scratch"]:
        os.chdir(terms["workspace"] or scratch)
        os.environ.update(HOME=scratch, TMPDIR=scratch)
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = scratch
    for name, value in terms["environment"].items():
        os.environ[name] = value.replace(SCRATCH, scratch or "")
    sys.path += terms["python_path"]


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
