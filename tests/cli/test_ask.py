from pathlib import Path

import pytest

from archive.lock import WriterLock
from tests.support import cli


def first_words(folder):
    process = cli.start("ask", folder)
    with process:
        try:
            return process.stderr.readline()
        finally:
            process.kill()


@pytest.mark.parametrize("folder", ["mistyped", "."])
def test_ask_says_that_it_waits_for_a_run_to_start(folder):
    assert first_words(folder).startswith(f"No run is going in {folder}. Waiting")


def test_ask_says_that_it_waits_for_a_busy_run():
    lock = WriterLock(Path())
    try:
        assert first_words(".").startswith("Waiting until the run wants a child")
    finally:
        lock.release()
