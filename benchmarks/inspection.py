"""How quickly `evolver archive` answers on a run of 5,000 candidates.

Run from the repository's root: python -m benchmarks.inspection
"""

import resource
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support import big_run, cli

SHAPES = {"bushy": 0.03, "one line": 1.0}  # the share of children that are promoted
COMMANDS = ("lineage", "list", "blame")
REPEATS = 3


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: str, folder: Path) -> tuple[float, float]:
    """The CPU and wall seconds of the whole process."""
    cpu, wall = child_seconds(), time.perf_counter()
    done = cli.finish(cli.start("archive", *command.split(), folder))
    assert done.status == 0, done.stderr
    return child_seconds() - cpu, time.perf_counter() - wall


def main() -> None:
    print("| Lineage | Command | CPU s | Wall s |\n|---|---|---|---|")
    for shape, promotions in SHAPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = big_run.build(scratch, 5000, promotions)
            for command in COMMANDS:
                runs = [measure(command, folder) for _ in range(REPEATS)]
                cpu, wall = map(median, zip(*runs, strict=True))
                print(f"| {shape} | `{command}` | {cpu:.2f} | {wall:.2f} |", flush=True)


if __name__ == "__main__":
    main()
