import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from archive.errors import ArchiveError
from evolver.runs.verify import verify
from tests.support import world
from tests.support.folders import architect, contents, edit, flags, write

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


def test_the_winner_of_a_folder_is_checked_file_by_file(endpoint):
    write("project", {"a.txt": "1\n", "b.txt": "2\n", "score.sh": "cat a.txt\n"})
    settings, _ = architect(endpoint, edit("a.txt", 1, 5))
    world.start(flags("sh score.sh", files=["a.txt"], **settings | {"population_size": 1}))
    write("run/best", {"mine": "kept"})
    before = contents("run/best"), (RUN / "best.patch").read_text()
    assert verify(RUN) == []

    write("run/best", {"a.txt": "edited"})
    for name in ("best/score.sh", "best.patch"):
        (RUN / name).unlink()
    assert {(finding.what, finding.mended) for finding in verify(RUN)} == {
        ("best/a.txt had changed", True),
        ("best/score.sh was missing", True),
    }
    assert (contents("run/best"), (RUN / "best.patch").read_text()) == before

    write(".", {"run/best/b.txt": "3", "project/b.txt": "4"})
    [lost] = verify(RUN)
    assert not lost.mended and "has b.txt as the run saw it" in lost.what
