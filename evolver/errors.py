"""The failures that reach a user. Each message is one line that names the cause."""

import shlex
import sys


class EvolverError(Exception):
    """A seed was rejected, or a run cannot go on."""

    exit_status = 1


class BadInput(EvolverError):
    """A flag, a setting or a file that the user gave is wrong."""

    exit_status = 2


class SeedRejected(EvolverError):
    """The seed did not pass the validation chain."""


class RunInterrupted(EvolverError):
    """Trouble that says nothing about any candidate. Progress is saved, so the run can resume."""


class BudgetExhausted(EvolverError):
    """The next call does not fit under the cap, even with every other call settled."""


class SearchStopped(EvolverError):
    """A generator has no more children to give. The message is the search's reason to stop."""


class Diverged(EvolverError):
    """Running again gave something other than what the journal holds."""


class NoAnswer(EvolverError):
    """A loaded protocol failed, timed out or withheld its answer."""


class MissingExtra(EvolverError):
    """A feature needs an optional part that is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra: {install_command(extra)}')


def install_command(extra: str) -> str:
    """For this very Python. It names the packages, so it works however we were installed."""
    from importlib import metadata  # slow to import

    try:
        lines = [line.partition(";") for line in metadata.requires("evolver") or []]
    except metadata.PackageNotFoundError:
        lines = []
    wanted = [name.strip() for name, _, marker in lines if marker.strip(" '\"").endswith(extra)]
    return shlex.join([sys.executable, "-m", "pip", "install", *(wanted or [f".[{extra}]"])])
