"""Landlock: which files a child may open. See landlock(7)."""

import os
import stat
import struct
from collections.abc import Iterable

from sandbox.kernel import LANDLOCK_CREATE_RULESET, syscall

_ADD_RULE, _RESTRICT_SELF = 445, 446
_PATH_BENEATH, _NET_PORT = 1, 2
_CONNECT_TCP = 0b10

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << n for n in range(6))
_MAKE_DIR, _MAKE_REG, _MAKE_SOCK, _MAKE_FIFO = (1 << n for n in range(7, 11))
_MAKE_SYM, _REFER, _TRUNCATE, _IOCTL_DEV = (1 << n for n in range(12, 16))
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV

LIST = _READ_DIR
READ = _READ_FILE | _READ_DIR
RUN = READ | _EXECUTE
WRITE = READ | _WRITE_FILE | _TRUNCATE
DEVICE = WRITE | _IOCTL_DEV
# All but devices. Whoever looks into such a folder afterwards must follow no link in it.
_MAKE = _MAKE_DIR | _MAKE_REG | _MAKE_SOCK | _MAKE_FIFO | _MAKE_SYM
OWN = RUN | WRITE | _REMOVE_DIR | _REMOVE_FILE | _MAKE | _REFER

TRUNCATE_ABI = 3
TCP_ABI = 4
SIGNAL_ABI = 6


def ruleset(abi: int, grants: Iterable[tuple[str, int]], port: int | None = None) -> int:
    """A descriptor for rules that refuse all but `grants` and `port`. Missing paths are skipped."""
    files = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    tcp = 0b11 if abi >= TCP_ABI else 0
    signals_and_abstract_sockets = 0b11 if abi >= SIGNAL_ABI else 0
    handled = struct.pack("=QQQ", files, tcp, signals_and_abstract_sockets)
    rules = syscall(LANDLOCK_CREATE_RULESET, handled, len(handled))
    for path, rights in grants:
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _OF_FILES
        syscall(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights & files, target))
        os.close(target)
    if tcp and port:
        syscall(_ADD_RULE, rules, _NET_PORT, struct.pack("=QQ", _CONNECT_TCP, port))
    return rules


def enforce(rules: int) -> None:
    syscall(_RESTRICT_SELF, rules)
