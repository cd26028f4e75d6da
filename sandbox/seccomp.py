"""The seccomp allow-list, assembled as classic BPF. See seccomp(2)."""

import ctypes
import errno
import struct
from collections.abc import Sequence

from sandbox import landlock, syscalls
from sandbox.kernel import MACHINE, MACHINES, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, prctl, syscall

Code = tuple[bytes, ...]

_AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_LOAD, _AND, _JUMP, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x05, 0x15, 0x35, 0x06
_LONGEST_BRANCH = 255
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_ERRNO = 0x00050000

_CLONE3 = 435
_OPEN_TO_CHANGE = 0o3 | 0o100 | 0o1000  # the access mode, O_CREAT, O_TRUNC
_O_RDONLY_TRUNC, _O_RDWR = 0o1000, 0o2
_CLONE_NAMESPACES_OR_PARENT = 0x7E020000 | 0x8000
# Not F_SETOWN, which aims signals at others, nor locks and leases, which can stall them.
_FCNTL = (0, 1, 2, 3, 4, 1030)  # F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC
_FCNTL_WIDE = (5, 6, 7, 36, 37, 38, 1031, 1032)  # locks, for SQLite, and the size of a pipe
_IOCTL = (0x5401, 0x541B, 0x5421, 0x5450, 0x5451)  # TCGETS, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_GPU_IOCTLS = (0x0000, 0x4600, 0x4700, 0x4B00, 0x6400)  # by type: UVM, NVIDIA, WSL, KFD, DRM
_PRCTL = (15, 16)  # PR_SET_NAME, PR_GET_NAME
_AF_UNIX = _SOCK_STREAM = 1
_AF_INET = 2
_MSG_FASTOPEN = 0x20000000  # it connects without `connect`
_CONNECTED = (_SOCK_STREAM, 5)  # and SEQPACKET; a datagram pair could send to any named socket
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, if_true, if_false, value)


_ALLOW: Code = (_op(_RETURN, 0x7FFF0000),)
_REFUSE: Code = (_op(_RETURN, _ERRNO | errno.EPERM),)
_UNKNOWN: Code = (_op(_RETURN, _ERRNO | errno.ENOSYS),)  # libc then tries an older call
_PRETEND: Code = (_op(_RETURN, _ERRNO),)
_UNSUPPORTED: Code = (_op(_RETURN, _ERRNO | errno.EOPNOTSUPP),)
_ASK: Code = (_op(_RETURN, 0x7FC00000),)  # the supervisor
_KILL: Code = (_op(_RETURN, 0x80000000),)


def _if_argument(
    index: int,
    values: Sequence[int],
    mask: int = 0xFFFFFFFF,
    then: Code = _ALLOW,
    otherwise: Code = _REFUSE,
) -> Code:
    tests = (
        _op(_IF_EQUAL, value, len(values) - n - 1 + len(otherwise))
        for n, value in enumerate(values)
    )
    return (_op(_LOAD, _ARGUMENTS + 8 * index), _op(_AND, mask), *tests, *otherwise, *then)


def _opening(flags: int, writes: bool, abi: int, supervised: bool) -> Code:
    if not writes:
        return _if_argument(flags, [0], _OPEN_TO_CHANGE)
    # Shared memory is opened for both reading and writing, and little else is.
    verdict = _if_argument(flags, [_O_RDWR], 0o3, _ASK, _ALLOW) if supervised else _ALLOW
    if abi < landlock.TRUNCATE_ABI:  # it would let a file that is only readable be emptied
        modes = [_O_RDONLY_TRUNC, _O_RDONLY_TRUNC | 0o3]
        return _if_argument(flags, modes, modes[1], then=_REFUSE, otherwise=verdict)
    return verdict


def _wide(abi: int, supervised: bool, gpu: bool, door: bool) -> dict[str, Code]:
    named = dict.fromkeys(syscalls.WIDE, _ALLOW) | dict.fromkeys(syscalls.METADATA, _PRETEND)
    named |= dict.fromkeys(syscalls.UNSUPPORTED, _UNSUPPORTED)
    named["prlimit64"] = _if_argument(0, [0])  # its own limits, which it can only lower
    named["sched_setaffinity"] = _if_argument(0, [0])
    named["prctl"] = _if_argument(0, _PRCTL)
    named["clone"] = _if_argument(0, [0], _CLONE_NAMESPACES_OR_PARENT)
    named["socketpair"] = _if_argument(1, _CONNECTED, 0xF)
    named["fcntl"] = _if_argument(1, (*_FCNTL, *_FCNTL_WIDE))
    if gpu:
        named["ioctl"] = _if_argument(1, _IOCTL, otherwise=_if_argument(1, _GPU_IOCTLS, 0xFF00))
    if abi:
        named |= dict.fromkeys(syscalls.WRITING, _ALLOW)
    if abi >= landlock.TRUNCATE_ABI:
        named["truncate"] = _ALLOW
    if abi >= landlock.SIGNAL_ABI:
        named |= dict.fromkeys(syscalls.SIGNALLING, _ALLOW)
    if supervised:
        named |= dict.fromkeys(syscalls.SUPERVISED, _ASK)
        named["socket"] = _if_argument(0, [_AF_UNIX], then=_if_argument(1, [_SOCK_STREAM], 0xF))
    if door:
        tcp = _if_argument(2, [0, 6], then=_ASK if supervised else _ALLOW)
        tcp = _if_argument(1, [_SOCK_STREAM], 0xF, then=tcp)
        named["socket"] = _if_argument(
            0, [_AF_INET], then=tcp, otherwise=named.get("socket", _REFUSE)
        )
        named["sendto"] = _if_argument(3, [0], _MSG_FASTOPEN)
        named["sendmsg"] = _if_argument(2, [0], _MSG_FASTOPEN)
        if not supervised:
            named |= {"connect": _ALLOW, "listen": _REFUSE}
    return named


def _verdicts(
    machine: str, wide: bool, abi: int, supervised: bool, gpu: bool, door: bool
) -> dict[int, Code]:
    named = dict.fromkeys(syscalls.STRICT, _ALLOW) | {
        "open": _opening(1, wide and abi > 0, abi, supervised),
        "openat": _opening(2, wide and abi > 0, abi, supervised),
        "fcntl": _if_argument(1, _FCNTL),
        "ioctl": _if_argument(1, _IOCTL),
    }
    if wide:
        named |= _wide(abi, supervised, gpu, door)
    column = MACHINES.index(machine)
    numbered = {syscalls.ALL[name][column]: verdict for name, verdict in named.items()}
    return {n: verdict for n, verdict in numbered.items() if n is not None} | {_CLONE3: _UNKNOWN}


def _search(spans: Sequence[tuple[int, Code]]) -> Code:
    """A binary search, because the kernel tries every call's number on each filter it loads."""
    if len(spans) == 1:
        return spans[0][1]
    middle = len(spans) // 2
    below, above = _search(spans[:middle]), _search(spans[middle:])
    if len(below) > _LONGEST_BRANCH:
        return (_op(_IF_AT_LEAST, spans[middle][0], 0, 1), _op(_JUMP, len(below)), *below, *above)
    return (_op(_IF_AT_LEAST, spans[middle][0], len(below)), *below, *above)


def assemble(
    machine: str,
    *,
    wide: bool,
    landlock_abi: int,
    supervised: bool = False,
    gpu: bool = False,
    door: bool = False,
) -> bytes:
    verdicts = _verdicts(machine, wide, landlock_abi, supervised, gpu, door)
    spans: list[tuple[int, Code]] = []
    for number in range(max(verdicts) + 2):  # the last span refuses all above, x32's included
        verdict = verdicts.get(number, _REFUSE)
        if not spans or spans[-1][1] != verdict:
            spans.append((number, verdict))
    only_native = (_op(_LOAD, _ARCH), _op(_IF_EQUAL, _AUDIT_ARCH[machine], 1), *_KILL)
    return b"".join((*only_native, _op(_LOAD, _NUMBER), *_search(spans)))


def allowing_all() -> bytes:
    return b"".join(_ALLOW)


class Filter:
    """Assembled once in the server, and enforced by each child."""

    def __init__(self, program: bytes) -> None:
        self._program = ctypes.create_string_buffer(program)
        self._sock_fprog = struct.pack("HP", len(program) // 8, ctypes.addressof(self._program))

    def enforce(self) -> None:
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, self._sock_fprog)

    def enforce_with_listener(self) -> int:
        """The descriptor on which the supervisor hears of calls. See seccomp_unotify(2)."""
        number = syscalls.SECCOMP[MACHINES.index(MACHINE)]
        try:
            return syscall(
                number, _SET_MODE_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, self._sock_fprog
            )
        except OSError:  # before Linux 5.19
            return syscall(number, _SET_MODE_FILTER, _NEW_LISTENER, self._sock_fprog)
