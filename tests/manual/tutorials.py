"""Follows a tutorial as its reader would: its commands in order, in one shell."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.manual.pages import FENCE
from tests.support import ROOT, cli

# Installing, and naming the models, are the test's own business.
SETUP = re.compile(r"^(pip install|export) .*\n", re.MULTILINE)


def steps(name):
    """Each block of commands, with the output that the page shows for it."""
    page = (ROOT / "docs/tutorials" / f"{name}.md").read_text(encoding="utf-8")
    found = []
    for language, body in FENCE.findall(page):
        if language == "sh":
            found.append([SETUP.sub("", body), ""])
        elif language == "text":
            found[-1][1] = body
    return [(commands, shown) for commands, shown in found if commands]


def run(name, **variables):
    """What each step prints, in the current folder."""
    blocks = [commands for commands, _ in steps(name)]
    script = 'set -e\nevolver() { python -m evolver "$@"; }\n'
    script += "".join(f"{{\n{block}}} > step{n}.log 2>&1\n" for n, block in enumerate(blocks))
    shell = subprocess.Popen(
        ["bash", "-c", script + "wait"],
        env=cli.environment(variables),
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        status = shell.wait(timeout=600)
    finally:
        with contextlib.suppress(ProcessLookupError):  # a run may be left in the background
            os.killpg(shell.pid, signal.SIGKILL)
    printed = [log.read_text(encoding="utf-8") for log in sorted(Path().glob("step*.log"))]
    assert status == 0, printed[-1]
    return printed


def shape(output):
    """The first two words of each line that is not indented, but for figures, hashes and paths."""
    lines = (line for line in output.splitlines() if line[:1].strip() and line != "...")
    return [re.sub(r"\S*[\d/]\S*", "#", " ".join(line.split()[:2])) for line in lines]


def follow(name, **variables):
    """Require the page's lines of each step, in order. `Verdict improved` is such a line."""
    for (_, shown), printed in zip(steps(name), run(name, **variables), strict=True):
        remaining = iter(shape(printed))
        for line in shape(shown):
            assert line in remaining, f"the page's {line!r} is not in:\n{printed}"
