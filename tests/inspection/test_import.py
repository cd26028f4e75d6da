from pathlib import Path

import pytest

import evolver


def _by_old_name(*names):
    with evolver.open_run("new") as run:
        return [run.show(name) for name in names]


def test_an_untidy_archive_becomes_a_run(old_folder, command):
    old_folder(
        aaaa11={"generation": 0, "parent_sha": None, "score": 0.2, "visit_count": 7, "x": [1]},
        bbbb22={"generation": 1, "parent_sha": "aaaa11" + "0" * 58, "score": 0.6},
        cccc33={"generation": 2, "parent_sha": "BBBB", "score": None, "sha": "ffff99"},
        dddd44={"generation": 3, "parent_sha": "lost", "score": float("nan")},
        eeee55={"generation": 3, "parent_sha": "ffff99", "source": "NAME = 'aaaa11'\n"},
    )
    Path("old/protocol_bare66.py").write_text("NAME = 'é'\r\n", encoding="utf-16", newline="")
    Path("old/protocol_gone77_meta.json").write_text("{}")
    done = command("archive", "import", "old", "new", "--json").json
    assert (done["candidates"], done["duplicates"], len(done["warnings"])) == (5, 1, 3)

    a, b, c, d, twin, bare = _by_old_name("seed", "best", "cccc", "dddd44", "eeee55", "bare")
    assert (a["score"], a["visit_count"], a["notes"]["metadata"]["x"]) == (0.2, 7, [1])
    assert (b["score"], b["parents"]) == (0.6, [a["sha"]])
    assert (c["score"], c["parents"]) == (None, [b["sha"]])
    assert (d["score"], d["parents"], d["notes"]["metadata"]["parent_sha"]) == (None, [], "lost")
    assert (twin["sha"], bare["source"]) == (a["sha"], "NAME = 'é'\n")

    for name in ("list", "show", "lineage", "diff", "blame", "verify"):
        assert command("archive", name, "new").stdout
    Path("new/report.html").unlink()
    command("report", "new")
    assert Path("new/report.html").exists()
    assert "import" in command("explain", "new", status=2).stderr
    assert "import" in command("resume", "new", status=2).stderr
    assert "import" in command("replay", "new", status=2).stderr
    assert "in use" in command("archive", "import", "old", "new", status=2).stderr


def test_a_cycle_is_cut_above_its_earliest_member(old_folder, command):
    old_folder(
        aaaa={"generation": 0, "parent_sha": "cccc"},
        bbbb={"generation": 1, "parent_sha": "aaaa"},
        cccc={"generation": 2, "parent_sha": "bbbb"},
        dddd={"generation": 2, "parent_sha": "dddd"},
    )
    assert command("archive", "import", "old", "new").stderr.count("its own ancestor") == 2
    a, b, c, d = _by_old_name("aaaa", "bbbb", "cccc", "dddd")
    assert [row["parents"] for row in (a, b, c, d)] == [[], [a["sha"]], [b["sha"]], []]


def test_blame_follows_both_parents_of_a_merge(old_folder, command):
    old_folder(
        base={"source": "1\n2\n3\n", "score": -5},
        left={"source": "L\n2\n3\n", "score": -3, "parent_sha": "base"},
        right={"source": "1\n2\nR\u2028\n", "parent_sha": "base"},
        both={"source": "L\n2\nR\u2028\nnew\n", "parents": ["left", "right"]},
    )
    command("archive", "import", "old", "new")
    lines = command("archive", "blame", "new", "both", "--json").json
    authors = _by_old_name("left", "base", "right", "both")
    assert [line["sha"] for line in lines] == [author["sha"] for author in authors]
    assert [line["change"] for line in lines] == [2, None, None, None]


def test_a_run_s_own_archive_imports(story, command):
    command("archive", "import", "run", "new")
    with evolver.open_run("run") as run, evolver.open_run("new") as copy:
        for column in ("sha", "parents", "score", "generation", "intent"):
            assert [c[column] for c in copy.candidates()] == [c[column] for c in run.candidates()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"sha": ', "line 1"), ("[]", "object"), ('{"score": "high"}', "`score`")],
)
def test_bad_metadata_is_named_and_nothing_is_written(old_folder, command, text, cause):
    old_folder(aaaa={})
    Path("old/protocol_aaaa_meta.json").write_text(text)
    error = command("archive", "import", "old", "new", status=2).stderr
    assert "protocol_aaaa_meta.json" in error
    assert cause in error
    assert not Path("new").exists()
