import pytest

from sandbox import Sandbox


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def sandbox():
    async with Sandbox() as shared:
        yield shared
