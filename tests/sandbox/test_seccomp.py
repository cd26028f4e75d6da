"""Runs the assembled filters in an interpreter, for the machines and kernels that this is not."""

import errno
import functools
import os
import re
import struct
from pathlib import Path

import pytest

from sandbox import seccomp, syscalls
from sandbox.kernel import MACHINES

ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
ALLOW, REFUSE, KILL, ASK = 0x7FFF0000, 0x50000 | errno.EPERM, 0x80000000, 0x7FC00000
HEADERS = {"x86_64": "x86_64-linux-gnu/asm/unistd_64.h", "aarch64": "asm-generic/unistd.h"}
NEWER_THAN_SOME_HEADERS = {"fchmodat2"}  # Linux 6.6


@functools.cache
def numbers(machine):
    """By name, from the kernel's own headers."""
    if not (header := Path("/usr/include", HEADERS[machine])).exists():
        pytest.skip(f"the kernel's headers for {machine} are not installed (linux-libc-dev)")
    defined = re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", header.read_text())
    return {{"fstatat": "newfstatat"}.get(name, name): int(number) for name, number in defined}


def verdict(program, arch, number, *arguments):
    data = struct.pack("<IIQ6Q", number, arch, 0, *arguments, *[0] * (6 - len(arguments)))
    counter = held = 0
    while True:
        code, if_true, if_false, value = struct.unpack_from("=HBBI", program, 8 * counter)
        counter += 1
        match code:
            case 0x20:
                [held] = struct.unpack_from("<I", data, value)
            case 0x05:
                counter += value
            case 0x54:
                held &= value
            case 0x15 | 0x35:
                taken = held == value if code == 0x15 else held >= value
                counter += if_true if taken else if_false
            case _:
                return value


@pytest.mark.parametrize("machine", MACHINES)
def test_the_table_has_the_kernels_numbers(machine):
    table, known = syscalls.ALL | {"seccomp": syscalls.SECCOMP}, numbers(machine)
    names = table.keys() - (NEWER_THAN_SOME_HEADERS - known.keys())
    assert {n: table[n][MACHINES.index(machine)] for n in names} == {n: known.get(n) for n in names}


@pytest.mark.parametrize("machine", MACHINES)
def test_the_strict_filter_allows_its_list_and_no_more(machine):
    program = seccomp.assemble(machine, wide=False, landlock_abi=6)
    listed = [*syscalls.STRICT, "open", "openat", "fcntl"]
    expected = {numbers(machine).get(name) for name in listed} - {None}
    tried = [*range(600), 0x40000000, 0xFFFFFFFF]
    assert {n for n in tried if verdict(program, ARCH[machine], n) == ALLOW} == expected
    assert verdict(program, 0x40000003, 3) == KILL  # a 32-bit call


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(
    ("name", "arguments", "from_abi"),
    [
        ("openat", (0, 0, 0), 0),
        ("openat", (0, 0, 0o1101), 1),
        ("unlinkat", (), 1),
        ("openat", (0, 0, 0o1000), 3),
        ("truncate", (), 3),
        ("kill", (), 6),
        ("connect", (), 99),
        ("socket", (1, 1), 99),
        ("ptrace", (), 99),
        ("clone", (0x10000000,), 99),
    ],
)
def test_the_wide_filter_refuses_what_landlock_cannot_hold(machine, name, arguments, from_abi):
    number = numbers(machine)[name]
    for abi in range(8):
        program = seccomp.assemble(machine, wide=True, landlock_abi=abi)
        expected = ALLOW if abi >= from_abi else REFUSE
        assert verdict(program, ARCH[machine], number, *arguments) == expected


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(
    ("name", "arguments", "plain", "with_gpu"),
    [
        ("fchmodat", (), ASK, ASK),
        ("connect", (), ASK, ASK),
        ("openat", (0, 0, os.O_RDWR), ASK, ASK),
        ("openat", (0, 0, os.O_WRONLY), ALLOW, ALLOW),
        ("socket", (1, 2), REFUSE, REFUSE),  # datagrams
        ("socket", (16, 3), REFUSE, REFUSE),  # netlink
        ("ioctl", (0, 0xC020462A), REFUSE, ALLOW),  # one of NVIDIA's
        ("ioctl", (0, 0x5412), REFUSE, REFUSE),  # TIOCSTI
        ("ioctl", (0, 0x40086602), REFUSE, REFUSE),  # FS_IOC_SETFLAGS
        ("seccomp", (), REFUSE, REFUSE),
    ],
)
def test_the_supervised_filter(machine, name, arguments, plain, with_gpu):
    for gpu, expected in ((False, plain), (True, with_gpu)):
        program = seccomp.assemble(machine, wide=True, landlock_abi=6, supervised=True, gpu=gpu)
        assert verdict(program, ARCH[machine], numbers(machine)[name], *arguments) == expected
