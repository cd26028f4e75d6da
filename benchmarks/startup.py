"""How long `evolver --help` takes, against importing openai."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time

from benchmarks.processes import cpu_seconds
from benchmarks.simulation import parser, report

TARGET = 0.4
COMMANDS = {"evolver --help": ("-m", "evolver", "--help"), "import openai": ("-c", "import openai")}


def timed(arguments: tuple[str, ...]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    cpu, began = cpu_seconds(), time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, cpu_seconds() - cpu


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=9)
    rounds = [list(map(timed, COMMANDS.values())) for _ in range(options.parse_args().rounds)]
    medians = []
    for name, times in zip(COMMANDS, zip(*rounds, strict=True), strict=True):
        seconds, cpu = map(statistics.median, zip(*times, strict=True))
        medians.append(seconds)
        print(f"{name}: {seconds:.3f} s, {cpu:.2f} s of CPU")
    ratio = medians[0] / medians[1]
    report(" / ".join(COMMANDS), f"{ratio:.2f}", f"<= {TARGET}", ratio <= TARGET)


if __name__ == "__main__":
    main()
