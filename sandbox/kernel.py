"""What this machine's kernel offers, and the raw calls that Python has no wrapper for."""

import ctypes
import errno
import functools
import os
import sys
from dataclasses import dataclass

LINUX = sys.platform == "linux"
MACHINE = os.uname().machine if LINUX and sys.maxsize > 1 << 32 else ""
MACHINES = ("x86_64", "aarch64")

PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2
LANDLOCK_CREATE_RULESET = 444

_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2


@dataclass(frozen=True, kw_only=True)
class Layers:
    fork: bool
    rlimits: bool
    landlock: int  # the ABI's version, or 0 without it
    seccomp: bool

    @property
    def warning(self) -> str | None:
        """One line on what is missing, or None if nothing is."""
        gaps = [
            gap
            for present, gap in (
                (self.landlock, "Landlock (candidates can read your files, keys included)"),
                (self.seccomp, "seccomp (they can use the network, write and start programs)"),
                (self.rlimits, "memory limit"),
            )
            if not present
        ]
        return f"Isolation is partial here: no {', no '.join(gaps)}." if gaps else None


@functools.cache
def layers() -> Layers:
    """Ask the kernel. This changes nothing in the calling process."""
    known = MACHINE in MACHINES
    return Layers(
        fork=hasattr(os, "fork"),
        rlimits=LINUX,  # macOS takes a memory limit but does not enforce it
        landlock=_landlock_abi() if known else 0,
        seccomp=known and _has_seccomp(),
    )


def _landlock_abi() -> int:
    try:
        return syscall(LANDLOCK_CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def _has_seccomp() -> bool:
    try:
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 0)
    except OSError as error:
        return error.errno == errno.EFAULT  # it got as far as reading the null filter
    return False


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.syscall.argtypes = libc.prctl.argtypes = [ctypes.c_void_p] * 5
    return libc


def _checked(result: int) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def syscall(number: int, a: int | bytes, b: int = 0, c: int | bytes = 0) -> int:
    return _checked(_libc().syscall(number, a, b, c, 0))


def ioctl(descriptor: int, request: int, data: "ctypes.Array[ctypes.c_char]") -> int:
    return _checked(_libc().ioctl(descriptor, ctypes.c_ulong(request), data))


def prctl(option: int, a: int, b: int | bytes = 0) -> None:
    _checked(_libc().prctl(option, a, b, 0, 0))


def signal_when_parent_dies(signal: int, parent: int) -> None:
    if LINUX:
        prctl(PR_SET_PDEATHSIG, signal)
        if os.getppid() != parent:  # it died before we asked
            os._exit(1)


def drop_privileges(*, keep_reading: bool) -> None:
    """Give up root's powers for good. Under Landlock, root may go on reading its libraries."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    held = (ctypes.c_uint32 * 6)()
    _checked(_libc().capget(header, held))
    kept = held[1] & _CAP_DAC_READ_SEARCH if keep_reading else 0
    _checked(_libc().capset(header, (ctypes.c_uint32 * 6)(kept, kept)))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
