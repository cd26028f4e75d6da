import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from archive.errors import ArchiveError, Locked, NotFound
from archive.events import Fault, Proposal, Standing
from archive.journal import Journal
from archive.usage import Usage

RUN = Path("run")
PROPOSAL = Proposal(
    number=1,
    generation=1,
    fate="rejected",
    sha="ab",
    intent="'; DROP TABLE events; -- \ud800\u2028\x00",
    fault=Fault("lint", 3, "F821"),
    standings=(Standing(sha="ab", score=None, tasks=2),),
    cost=Usage(1, 2, 3, 0.5),
)


def test_events_come_back_equal_also_to_a_reader_during_the_run():
    with Journal.writer(RUN, create=True) as writer, Journal.reader(RUN) as reader:
        writer.record(PROPOSAL, 1.5)
        assert reader.events(Proposal) == [PROPOSAL]
        assert reader.events(Proposal)[0].cost.tokens == 5


def test_a_committed_event_is_never_written_again():
    with Journal.in_memory() as journal:
        journal.record(PROPOSAL, 1.0)
        with pytest.raises(ArchiveError, match="UNIQUE"):
            journal.record(replace(PROPOSAL, sha="cd"), 3.0)
        assert journal.events(Proposal) == [PROPOSAL]


def test_a_decision_is_made_once_even_if_it_is_none():
    with Journal.in_memory() as journal:
        assert journal.decide("hint", lambda: None) is None
        assert journal.decide("hint", lambda: "late") is None


def test_a_text_is_stored_once():
    with Journal.in_memory() as journal:
        shas = {journal.database.put_text("same \ud800") for _ in range(3)}
        assert journal.database.query("SELECT count(*) FROM texts") == [(1,)]
        assert journal.database.text(shas.pop()) == "same \ud800"


def test_a_second_writer_is_refused_until_the_first_ends():
    with Journal.writer(RUN, create=True), pytest.raises(Locked, match="another process"):
        Journal.writer(RUN)
    Journal.writer(RUN).close()


def test_a_newer_format_is_refused_by_name():
    Journal.writer(RUN, create=True).close()
    with closing(sqlite3.connect(RUN / "run.db")) as connection:
        connection.execute("PRAGMA user_version = 7")
    with pytest.raises(ArchiveError, match=r"has format 7.*up to format 2"):
        Journal.reader(RUN)


def test_what_is_no_run_is_named_and_left_alone():
    RUN.mkdir()
    with pytest.raises(NotFound, match=r"no run\.db"):
        Journal.writer(RUN)
    assert not list(RUN.iterdir())
    (RUN / "run.db").write_text("not a database, " * 100)
    with pytest.raises(ArchiveError, match="damaged"):
        Journal.reader(RUN)
