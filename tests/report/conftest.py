import shutil
from contextlib import chdir

import pytest

from tests.support import world
from tests.support.browser import aside, chromium, visit  # noqa: F401
from tests.support.endpoint import Endpoint
from tests.support.pages import respond_with_markup


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A real run whose wrong answers are markup. Only to be read: `own_run` is a copy."""
    with chdir(tmp_path_factory.mktemp("finished")), Endpoint(respond_with_markup) as model:
        small = {"tasks": 40, "tasks_per_eval": 8, "population_size": 2, "lookahead": 1}
        return aside(world.evolve, model.url, "first", **small).run_dir


@pytest.fixture
def own_run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "runs" / "first")
