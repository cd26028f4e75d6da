"""The size of a long run's report, and how long it takes to write and to open.

python -m benchmarks.report [CANDIDATES]
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from evolver.report.page import write_report
from tests.support import big_run
from tests.support.browser import launch

OPENINGS = 3
# Since navigation began, once the charts and the champion's diff have been painted.
PAINTED = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector(".chart svg") || !document.querySelector(".pane")) await frame();
    await frame().then(frame);
    return performance.now() / 1000;
}"""


def seconds_to_open(report: Path) -> list[float]:
    seconds = []
    with launch() as browser:
        for _ in range(OPENINGS):
            with browser.new_context() as context:
                page = context.new_page()
                page.goto(report.as_uri())
                seconds.append(page.evaluate(PAINTED))
    return seconds


def main(candidates: int) -> None:
    for shape, promotions in (("bushy", 0.03), ("one line", 1.0)):
        with tempfile.TemporaryDirectory() as folder:
            big_run.build(folder, candidates, promotions)
            began = time.perf_counter()
            report = write_report(Path(folder))
            written = time.perf_counter() - began
            opened = seconds_to_open(report)
            print(
                f"{candidates:,} candidates, {shape}: {report.stat().st_size / 1e6:.1f} MB, "
                f"written in {written:.1f} s, opens in {statistics.median(opened):.2f} s "
                f"(slowest of {OPENINGS}: {max(opened):.2f} s; load {os.getloadavg()[0]:.1f})"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)
