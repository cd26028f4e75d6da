import itertools

import pytest

from evolver.knowledge.location import open_store
from evolver.settings.knowledge import KnowledgeSettings
from tests.knowledge.fakes import Model
from tests.support import servers

_organisations = itertools.count()


@pytest.fixture(scope="session")
def postgres_server():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def postgres_url(postgres_server):
    return servers.new_database(postgres_server, "team")


@pytest.fixture(scope="session")
def redis_url():
    with servers.redis() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, tmp_path):
    """The settings of an empty store on each back end. The team's limits are in Redis."""
    own = {"organisation": f"org {next(_organisations)}"}
    if request.param == "sqlite":
        return {"knowledge": str(tmp_path / "knowledge.db"), **own}
    team = map(request.getfixturevalue, ("postgres_url", "redis_url"))
    return dict(zip(("knowledge", "redis_url"), team, strict=True), **own)


@pytest.fixture
def store(where):
    with open_store(KnowledgeSettings(**where)) as opened:
        yield opened


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def server(endpoint, model):
    return endpoint(model)
