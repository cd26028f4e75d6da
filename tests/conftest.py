import contextlib
import gc
import os
import sys

import pytest
from hypothesis import settings

from sandbox import Sandbox
from tests.support.endpoint import Endpoint

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")
gc.set_threshold(20_000)  # as the command does


def pytest_collection_finish():
    gc.freeze()  # or each full collection would search every module and test


@pytest.fixture(scope="session", autouse=True)
def _no_real_endpoint():
    """A developer's own keys and settings must not reach a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "EVOLVER_", "EVO_", "ARCHITECT_", "WORKER_", "JUDGE_")):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def _this_python():
    """As in an activated virtualenv. A version manager's shim can take 0.1 s at each start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def endpoint():
    """Start a fake model: `endpoint(lambda call: "Paris")`."""
    with contextlib.ExitStack() as stack:
        yield lambda respond: stack.enter_context(Endpoint(respond))


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def sandbox(anyio_backend):
    async with Sandbox() as shared:
        yield shared
