"""Runs the assembled filters in an interpreter, for the machines and kernels that this is not."""

import errno
import struct

import pytest

from sandbox import seccomp, syscalls
from sandbox.kernel import MACHINES

ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
ALLOW, REFUSE, KILL = 0x7FFF0000, 0x50000 | errno.EPERM, 0x80000000


def verdict(program, arch, number, *arguments):
    data = struct.pack("<IIQ6Q", number, arch, 0, *arguments, *[0] * (6 - len(arguments)))
    counter = held = 0
    while True:
        code, if_true, if_false, value = struct.unpack_from("=HBBI", program, 8 * counter)
        counter += 1
        match code:
            case 0x20:
                [held] = struct.unpack_from("<I", data, value)
            case 0x54:
                held &= value
            case 0x15 | 0x35:
                taken = held == value if code == 0x15 else held >= value
                counter += if_true if taken else if_false
            case _:
                return value


@pytest.mark.parametrize("machine", MACHINES)
def test_the_strict_filter_allows_its_list_and_no_more(machine):
    program = seccomp.assemble(machine, wide=False, landlock_abi=6)
    listed = [*syscalls.STRICT, "open", "openat", "fcntl"]
    numbers = {syscalls.ALL[name][MACHINES.index(machine)] for name in listed} - {None}
    tried = [*range(600), 0x40000000, 0xFFFFFFFF]
    assert {n for n in tried if verdict(program, ARCH[machine], n) == ALLOW} == numbers
    assert verdict(program, 0x40000003, 3) == KILL  # a 32-bit call


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(
    ("name", "arguments", "from_abi"),
    [
        ("openat", (0, 0, 0), 0),
        ("openat", (0, 0, 0o1101), 1),
        ("unlinkat", (), 1),
        ("openat", (0, 0, 0o1000), 3),
        ("kill", (), 6),
        ("clone", (0x10000000,), 99),
    ],
)
def test_the_wide_filter_refuses_what_landlock_cannot_hold(machine, name, arguments, from_abi):
    number = syscalls.ALL[name][MACHINES.index(machine)]
    for abi in range(8):
        program = seccomp.assemble(machine, wide=True, landlock_abi=abi)
        expected = ALLOW if abi >= from_abi else REFUSE
        assert verdict(program, ARCH[machine], number, *arguments) == expected
