"""One suite for both back ends."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evolver.errors import BadInput
from evolver.knowledge.location import open_store
from evolver.knowledge.skills.limiter import RedisLimiter, StoreLimiter
from evolver.knowledge.store import StoreUnavailable
from evolver.models.vectors import Embedding, pack
from evolver.settings.knowledge import KnowledgeSettings
from tests.knowledge.fakes import embedding, record
from tests.support import cli, servers


def opened(where, **more):
    return open_store(KnowledgeSettings(**where | more))


def names(hits):
    return [hit.record.name for hit in hits]


def test_a_record_comes_back_whole_whatever_its_text(store):
    odd = record("a'; DROP TABLE x; -- %s ? \0 \ud800 中", data={"n": [1]}, provenance={"by": "me"})
    assert store.add([odd]) == [odd.id]
    assert store.records() == [odd] == [store.get(odd.id[:4])]
    with pytest.raises(BadInput, match="no record"):
        store.get("%")


def test_search_ranks_by_cosine_within_kind_and_status(store):
    store.add(map(record, ["red fox", "red fox runs far", "blue whale"]))
    store.add([record("red fox", "skill"), record("fox red", status="pending_review")])
    store.add([record("red fox unindexed", embedding=None)])
    hits = store.search(embedding("red fox"), kinds=["idea"])
    assert names(hits) == ["red fox", "red fox runs far", "blue whale"]
    assert [hit.similarity for hit in hits] == pytest.approx([1, 0.5**0.5, 0], abs=1e-6)
    assert [hit.record.kind for hit in store.search(embedding("fox"), limit=2)] == ["idea", "skill"]
    assert names(store.search(embedding("fox"), statuses=["pending_review"])) == ["fox red"]


def test_a_search_sees_what_another_connection_changed(store, where):
    store.add([old := record("old fox")])
    assert names(store.search(embedding("fox"))) == ["old fox"]
    with opened(where) as other:
        other.add([record("new fox")])
        other.set_status([old.id], "rejected")
    assert names(store.search(embedding("fox"))) == ["new fox"]


def test_adding_again_does_not_undo_a_review(store):
    store.add([fox := record("fox")])
    store.set_status([fox.id], "rejected")
    assert store.add([fox]) == []
    with pytest.raises(BadInput):
        store.set_status([fox.id, "nothing"], "approved")
    assert store.get(fox.id).status == "rejected"


@pytest.mark.parametrize("foreign", [embedding("fox", "other"), Embedding("embedder", pack([1]))])
def test_vectors_of_two_models_never_mix(store, foreign):
    store.add([record("fox")])
    with pytest.raises(BadInput, match="cannot be compared"):
        store.add([record("hen"), record("owl", embedding=foreign)])
    with pytest.raises(BadInput, match="cannot be compared"):
        store.search(foreign)
    assert [found.name for found in store.records()] == ["fox"]


def test_an_organisation_sees_only_its_own(store, where):
    store.add([fox := record("fox")])
    with opened(where, organisation=where["organisation"] + "' OR ''='") as other:
        assert other.records() == other.search(embedding("fox")) == []
        with pytest.raises(BadInput):
            other.set_status([fox.id], "rejected")
        other.add([record("fox", embedding=(own := Embedding("small", pack([1, 2]))))])
        assert names(other.search(own)) == names(store.search(embedding("fox"))) == ["fox"]


def test_a_newer_format_is_refused(store, where):
    store.query("UPDATE knowledge_format SET version = 2")
    try:
        with pytest.raises(BadInput, match="has format 2"):
            opened(where)
    finally:
        store.query("UPDATE knowledge_format SET version = 1")


@pytest.mark.parametrize("team", [False, True])
def test_many_may_create_a_store_at_once(request, team):
    server = team and request.getfixturevalue("postgres_server")
    where = {"knowledge": servers.new_database(server, "fresh") if team else "new/fresh.db"}

    def add(number):
        with opened(where) as store:
            store.add([record(f"fox {number}")])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    with opened(where) as store:
        assert len(store.records()) == 4


def test_another_file_is_refused_and_left_alone():
    Path("notes.txt").write_text("my notes, " * 50)
    with sqlite3.connect("other.db") as other:
        other.execute("CREATE TABLE mine (x)")
    for name in ("notes.txt", "other.db"):
        before = Path(name).read_bytes()
        with pytest.raises(BadInput, match="not a knowledge store"):
            opened({"knowledge": name})
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "password", ["hunter2", "hunter2%zz", "a@hunter2", "hunter2/a", "hunter2 a"]
)
def test_no_error_shows_the_password(postgres_url, password):
    with pytest.raises((BadInput, StoreUnavailable)) as caught:
        opened({"knowledge": postgres_url.replace(servers.PASSWORD, password)})
    assert "hunter2" not in str(caught.value)


def test_a_url_without_its_scheme_does_not_become_a_file_named_after_the_password():
    with pytest.raises(BadInput, match="a URL like") as caught:
        opened({"knowledge": "me:hunter2@host/team"})
    assert "hunter2" not in str(caught.value) and not list(Path().glob("me:*"))


def test_a_lost_connection_is_made_again(postgres_url):
    with opened({"knowledge": postgres_url, "organisation": "restarted"}) as store:
        with pytest.raises(StoreUnavailable):
            store.query("SELECT pg_terminate_backend(pg_backend_pid())")
        assert store.records() == []


@pytest.fixture
def limiter(store, where):
    url = where.get("redis_url")
    return RedisLimiter(url, where["organisation"]) if url else StoreLimiter(store)


def test_the_cooldown_ends_at_its_boundary_and_is_each_agents_own(limiter):
    assert limiter.admit("a", 1000, 7200, 5) is None
    assert "cooldown" in limiter.admit("a", 8199, 7200, 5)
    assert limiter.admit("b", 8199, 7200, 5) is None
    assert limiter.admit("a", 8200, 7200, 5) is None


def test_the_cap_counts_the_last_hour_and_no_refusal(limiter):
    refusals = [limiter.admit("a", now, 0, 2) for now in (0, 10, 20, 3599, 3600, 3601)]
    assert [refusal is None for refusal in refusals] == [True, True, False, False, True, False]
    assert "hourly cap" in refusals[2]


_RACER = """
import sys
from evolver.knowledge.location import open_store
from evolver.knowledge.skills.limiter import RedisLimiter, StoreLimiter
from evolver.settings.knowledge import KnowledgeSettings
own = KnowledgeSettings(**{where!r})
url = own.redis_url
limiter = RedisLimiter(url, own.organisation) if url else StoreLimiter(open_store(own))
print("ready", flush=True)
input()
print(sum(limiter.admit("a", 0, 0, 25) is None for _ in range(20)))
"""


def test_the_cap_holds_across_processes(where):
    command = [sys.executable, "-c", _RACER.format(where=where)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen(command, env=cli.environment(), **pipes) for _ in range(2)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 2
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert sum(int(racer.communicate()[0]) for racer in racers) == 25
