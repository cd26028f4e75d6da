"""The real `evolver` command of this checkout, in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

from tests.support import ROOT, forked


@dataclass
class Done:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


def environment(extra=None):
    return {**os.environ, "PYTHONPATH": str(ROOT), **(extra or {})}


def start(*arguments, env=None, **popen):
    """The running command, in the current folder, with stdout and stderr piped as text."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-m", "evolver", *map(str, arguments)]
    return subprocess.Popen(command, env=environment(env), text=True, **streams | popen)


def finish(process, timeout=120):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return Done(process.returncode, stdout, stderr)


def evolver(*arguments, status=0, timeout=120, env=None, **popen):
    """Run it to its end, and require that exit `status` unless it is None."""
    if popen or any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env or ()):
        done = finish(start(*arguments, env=env, **popen), timeout)  # these need a fresh start
    else:
        done = Done(*forked.run(list(map(str, arguments)), environment(env), timeout))
    assert status in (None, done.status), f"exit {done.status}\n{done.stdout}\n{done.stderr}"
    return done
