import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from archive.errors import ArchiveError
from evolver.runs.verify import verify
from tests.support import world

RUN = Path("run")


@pytest.fixture
def result(endpoint):
    return world.evolve(endpoint(world.respond).url, generations=1, tasks=24, tasks_per_eval=4)


def files():
    return {p: p.read_bytes() for p in RUN.rglob("*") if p.is_file() and "run.db" not in p.name}


def damage_source(sha):
    with closing(sqlite3.connect(RUN / "run.db")) as connection, connection:
        connection.execute("UPDATE texts SET zipped = x'00' WHERE sha = ?", (sha,))


def test_derived_files_come_back_as_they_were(result):
    before = files()
    assert verify(RUN) == []
    result.best_path.write_text("edited")
    shutil.rmtree(RUN / "archive")
    (RUN / "evolution_result.json").unlink()

    findings = verify(RUN)
    assert all(finding.mended for finding in findings)
    assert "best.py did not match its hash" in [finding.what for finding in findings]
    assert files() == before


def test_a_source_is_restored_from_its_file_and_otherwise_reported(result):
    damage_source(result.seed_sha)
    assert [finding.mended for finding in verify(RUN)] == [True]
    assert world.history().source(result.seed_sha) == world.source()

    damage_source(result.seed_sha)
    (RUN / "archive" / f"protocol_{result.seed_sha[:12]}.py").unlink()
    findings = verify(RUN)
    assert not any(finding.mended for finding in findings)
    assert f"the source of {result.seed_sha[:12]} is damaged" in findings[-1].what

    data = (RUN / "run.db").read_bytes()
    (RUN / "run.db").write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))
    with pytest.raises(ArchiveError, match="damaged"):
        verify(RUN)
