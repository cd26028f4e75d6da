"""The command in a process that is forked from a server, which has done the slow imports once."""

import atexit
import multiprocessing
import os
import sys
import tempfile
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

_SERVER = multiprocessing.get_context("forkserver")
_SLOW = ["httpcore2", "genai_prices.data", "numpy", "libcst", "pytest"]
_OURS = ["evolver.cli.app", "evolver.cli.runs", "evolver.models.remote", "evolver.runs.session"]
_SERVER.set_forkserver_preload([*_SLOW, *_OURS, __name__])


def _main(arguments, environment, streams):
    from evolver.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate([os.devnull, *streams]):
        with open(path, "r+b") as file:
            os.dup2(file.fileno(), number)
    sys.argv[:] = ["evolver", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing leaves without them


def run(arguments, environment, timeout):
    """Its exit status, stdout and stderr."""
    # On this checkout, whatever is installed or lies in the test's folder.
    with mock.patch.dict(os.environ, PYTHONPATH=environment["PYTHONPATH"], PYTHONSAFEPATH="1"):
        forkserver.ensure_running()
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        for path in streams:
            path.touch()
        process = _SERVER.Process(target=_main, args=(arguments, environment, streams))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"still running after {timeout} s"
        finally:
            process.kill()
        return process.exitcode, *(path.read_text() for path in streams)
