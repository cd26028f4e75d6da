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


def seconds_to_open(report: Path) -> list[tuple[float, float]]:
    """By the clock, and in CPU time of the page's process, which other load hardly changes."""
    seconds = []
    with launch() as browser:
        for _ in range(OPENINGS):
            with browser.new_context() as context:
                page = context.new_page()
                tools = context.new_cdp_session(page)
                tools.send("Performance.enable")
                page.goto(report.as_uri(), timeout=120_000)
                wall = page.evaluate(PAINTED)
                metrics = {
                    m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]
                }
                seconds.append((wall, metrics["ProcessTime"]))
    return seconds


def main(candidates: int) -> None:
    for shape, promotions in (("bushy", 0.03), ("one line", 1.0)):
        with tempfile.TemporaryDirectory() as folder:
            big_run.build(folder, candidates, promotions)
            began = time.process_time()
            report = write_report(Path(folder))
            written = time.process_time() - began
            wall, cpu = map(statistics.median, zip(*seconds_to_open(report), strict=True))
            print(
                f"{candidates:,} candidates, {shape}: {report.stat().st_size / 1e6:.1f} MB, "
                f"written in {written:.1f} CPU s, opens in {wall:.1f} s and {cpu:.1f} CPU s "
                f"(median of {OPENINGS}; load {os.getloadavg()[0]:.1f})"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)
