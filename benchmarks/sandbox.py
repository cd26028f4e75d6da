"""What confinement costs: fork, one call, its reply and the reaping, one child after another.

The bare fork comes from the same server with the same modules loaded, and has no Landlock, seccomp
or rlimits. Below both lies the floor: a process like the server that forks a child which writes one
byte and exits, with no engine, wire or guest.
"""

from __future__ import annotations

import asyncio
import dataclasses
import os
import statistics
import time
from collections.abc import Awaitable, Callable
from typing import Any

from benchmarks.processes import cpu_seconds
from benchmarks.simulation import parser, report
from loaders.imports import STANDARD_IMPORTS
from sandbox import Sandbox

TARGET = 2.0
ENTRY = "benchmarks.sandbox_guest"


async def timed(work: Callable[[], Awaitable[Any]], count: int) -> tuple[float, float]:
    """Milliseconds for each of `count` children: on the clock, and of CPU in all processes."""
    cpu, began = cpu_seconds(), time.perf_counter()
    await work()
    return (time.perf_counter() - began) / count * 1e3, (cpu_seconds() - cpu) / count * 1e3


async def measure(count: int, rounds: int) -> dict[str, list[tuple[float, float]]]:
    async with Sandbox(require_isolation=True) as confined, Sandbox() as bare:
        bare.layers = dataclasses.replace(bare.layers, landlock=0, seccomp=False, rlimits=False)

        async def round_trips(sandbox: Sandbox) -> None:
            for _ in range(count):
                async with sandbox.child(ENTRY, preload=STANDARD_IMPORTS) as child:
                    readable = await child.call("can_read", {"path": os.path.abspath(__file__)})
                assert readable == (sandbox is bare)

        async def floor() -> None:
            async with bare.child(ENTRY, preload=STANDARD_IMPORTS) as child:
                await child.call("fork", {"count": count})

        works: dict[str, Callable[[], Awaitable[None]]] = {
            "confined": lambda: round_trips(confined),
            "bare": lambda: round_trips(bare),
            "floor": floor,
        }
        times: dict[str, list[tuple[float, float]]] = {name: [] for name in works}
        for _ in range(rounds + 1):
            for name, work in works.items():
                times[name].append(await timed(work, count))
        return {name: taken[1:] for name, taken in times.items()}  # the first starts the servers


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--children", type=int, default=300)
    options.add_argument("--rounds", type=int, default=5)
    given = options.parse_args()
    clock, cpu = {}, {}
    for name, times in asyncio.run(measure(given.children, given.rounds)).items():
        clock[name], cpu[name] = map(statistics.median, zip(*times, strict=True))
        print(f"{name}: {clock[name]:.2f} ms, {cpu[name]:.2f} ms of CPU")
    ratio, in_cpu = (taken["confined"] / taken["bare"] for taken in (clock, cpu))
    figure = f"{ratio:.2f}, and {in_cpu:.2f} in CPU"
    report("confined round trip / bare fork", figure, "<= 2", max(ratio, in_cpu) <= TARGET)
    ratio, in_cpu = (taken["confined"] / taken["floor"] for taken in (clock, cpu))
    print(f"confined round trip / floor: {ratio:.2f}, and {in_cpu:.2f} in CPU")


if __name__ == "__main__":
    main()
