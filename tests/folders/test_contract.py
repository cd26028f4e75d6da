import json
import os
from pathlib import Path

import pytest

from evolver.errors import BadInput
from loaders import bundle
from loaders.folders.copies import Copy, Entry
from tests.sandbox.helpers import needs_isolation
from tests.support.folders import PYTHON, contents, outcome, problem, write

pytestmark = pytest.mark.anyio

MARKED = "LIMIT = 1\n# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\n"
TREE = {"src/a.py": MARKED, "src/b.c": "int b;\n", "bench.py": "print(1)\n", "tests/test_a.py": "1"}


def test_the_copy_has_what_git_would_track_and_no_secret():
    write(".", {".git/info/exclude": "mine.txt\n", ".gitignore": "/project/big/\n*.log\n"})
    left_out = ["big/x", "a.log", "mine.txt", "build/o", "src/gen.c", ".env", "ci/.env.local"]
    left_out += ["old/run.db", "old/best.py", ".venv/pyvenv.cfg"]
    kept = {"src/a.c": "", "gen.c": "", "keep.log": "", ".cargo/config.toml": "k = 'sk-12345678'"}
    kept |= {".gitignore": "\ufeffbuild/\r\n!keep.log\r\n", "src/.gitignore": "gen.c\n"}
    tree = kept | dict.fromkeys([*left_out, "held.jsonl"], "1\n2")
    found = problem("true", tree, instances="project/held.jsonl", api_key="sk-12345678").contract
    snapshot = found.workspace.snapshot
    assert {path for path, entry in snapshot.entries.items() if entry.is_file} == kept.keys()
    assert snapshot.entries[".cargo/config.toml"].data == b"k = '[redacted]'"
    assert snapshot.borrowed == (".venv",)


@pytest.mark.parametrize(
    ("globs", "chosen"),
    [
        ([], "src/a.py"),
        (["*.py"], "bench.py"),
        (["src"], "src/a.py src/b.c"),
        (["project/src/b.c"], "src/b.c"),
        (["./**/*.py", "!tests", "!bench.py"], "src/a.py"),
    ],
)
def test_which_files_evolve(globs, chosen):
    more = {"README.md": MARKED, "src/logo.png": b"\x89\0"}
    found = problem("python bench.py", TREE | more, files=globs)
    assert list(bundle.unpack(found.seed)) == chosen.split()
    assert ("bench.py" in found.warning) == (chosen == "bench.py")
    assert ("bench.py" in found.references) == (chosen != "bench.py")


@pytest.mark.parametrize(
    ("tree", "more", "cause"),
    [
        ({"a.py": "1"}, {"files": []}, "no file has an EVOLVE-BLOCK-START"),
        ({"a.py": "1"}, {}, r"--files src/\* matches no file"),
        ({"src/a.py": "é".encode("cp1252")}, {}, "src/a.py is to evolve, so save it as UTF-8"),
        (TREE, {"run_dir": "project"}, "cannot hold a run"),
        (TREE, {"allow_read": ["absent"]}, "there is no .*absent"),
        (TREE, {"allow_env": ["A=1"]}, "a name, and no value"),
        (TREE | {"i.jsonl": "[1, 2]"}, {"instances": "project/i.jsonl"}, "one instance"),
        (TREE | {"i.jsonl": "1\n{"}, {"instances": "project/i.jsonl"}, "line 2"),
    ],
)
def test_bad_input_names_its_cause(tree, more, cause):
    with pytest.raises(BadInput, match=cause):
        problem("true", tree, **more)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"src/a.py": MARKED.replace("x = 1", "import os"), "src/new.py": "y = 2\n"}, None),
        ({"src/a.py": MARKED.replace("LIMIT = 1", "LIMIT = 2")}, "src/a.py, line 1: the markers"),
        ({"src/a.py": MARKED.replace("x = 1", "x = (")}, "src/a.py, line"),
        ({"bench.py": "print(9)\n"}, "bench.py is frozen"),
        ({"conftest.py": ""}, "conftest.py is new"),
        ({"src/out/a.py": ""}, "does not lie in a folder that may change"),
        ({"src/b.c": None}, "src/b.c may not be removed"),
    ],
)
def test_what_a_child_may_change(change, cause):
    write("project", TREE)
    Path("project/src/out").symlink_to(Path.cwd())
    contract = problem("true", TREE).contract
    files = {p: t for p, t in (bundle.unpack(contract.seed) | change).items() if t is not None}
    checked = contract.validate(bundle.pack({"bench.py": TREE["bench.py"]} | files))
    assert cause in checked.rejection.message if cause else checked.source == bundle.pack(files)
    assert "bench.py" not in bundle.unpack(checked.source)


def test_comments_make_no_new_candidate():
    contract = problem("true", TREE).contract
    prints = [contract.seed.replace("int b;", new) for new in ("int b;", "int  b; // !", "int c;")]
    same, commented, other = map(contract.fingerprint, prints)
    assert same == commented != other


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.py", '"""WORD"""'), ("p.md", "# EVOLVE-BLOCK-START\n# WORD\n# EVOLVE-BLOCK-END\n")],
)
def test_what_may_be_a_prompt_makes_a_new_candidate(path, text):
    contract = problem("true", TREE).contract
    one, other = (bundle.pack({path: text.replace("WORD", word)}) for word in ("Rules", "Hints"))
    assert contract.fingerprint(one) != contract.fingerprint(other)


def test_the_map_of_a_large_folder_is_short_and_has_what_matters():
    found = problem("python bench.py", TREE | {f"data/{n}.txt": "" for n in range(500)})
    brief = found.contract.brief()
    assert "* src/a.py" in brief and "  tests/test_a.py" in brief and "data/ has 384 more" in brief


def test_a_used_copy_is_put_right_and_no_link_is_followed():
    outside, copy = write("outside", {"a": "mine"}), Copy(write("copy", {"stray": ""}))
    entries = {name: Entry.file(b"1") for name in ("d/a", "same", "size", "mode", "gone")}
    copy.hold(entries)
    clean, inode = contents("copy"), os.stat("copy/same").st_ino
    times = os.stat("copy/size")
    Path("copy/size").write_text("2")
    os.utime("copy/size", ns=(times.st_atime_ns, times.st_mtime_ns))
    os.chmod("copy/mode", 0)
    os.rename("copy/gone", "copy/moved")
    os.rename("copy/d", "copy/e")
    os.symlink(outside, "copy/d")
    copy.hold(entries)
    assert contents("copy") == clean and "stray" not in clean
    assert contents(outside) == {"a": b"mine"} and not Path("copy/d").is_symlink()
    assert os.stat("copy/same").st_ino == inode and os.access("copy/mode", os.R_OK)


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("echo building; echo ' -2.5e0 '; echo", "answered", -2.5),
        ("""echo '{"score": 3, "size": 9, "feedback": "good"}'""", "answered", 3),
        ("echo 1; echo 'a.c:3: error' >&2; exit 2", "error", "status 2\na.c:3: error\n1"),
        ("echo 1 second", "error", "last line must be a number"),
        ("""echo '{"time": 1}'""", "error", "JSON object with `score`"),
        ("echo nan", "error", "not a finite number"),
        ("""echo '{"score": true}'""", "error", "not a finite number"),
        ("no-such-tool", "error", "There is no no-such-tool on your PATH"),
        ("echo 'print(9)' > bench.py; echo 9", "error", "changed bench.py, which is frozen"),
        ("rm -r tests; echo 9", "error", "changed tests/test_a.py"),
        ("chmod +x bench.py; touch bench.py; echo 5", "answered", 5),
        ("sleep 99 & echo 4", "answered", 4),
    ],
)
async def test_what_a_command_reports(sandbox, command, status, expected):
    got = await outcome(problem(command, TREE).contract, sandbox)
    assert got.status == status, got
    assert got.metrics["score"] == expected if status == "answered" else expected in got.detail


async def test_a_timeout_keeps_the_output(sandbox):
    got = await outcome(problem("echo half; sleep 99", program_timeout=1.5).contract, sandbox)
    assert got.status == "timeout" and "--program-timeout" in got.detail and "half" in got.detail


@needs_isolation
async def test_each_trial_starts_afresh_and_the_users_folder_stays(sandbox):
    command = "echo 1 >> log; echo 1 >> ~/log; touch made; cat log ~/log src/a.txt | wc -l"
    contract = problem(command, {"src/a.txt": "1\n", "log": ""}).contract
    before, longer = contents("project"), bundle.pack({"src/a.txt": "1\n2\n"})
    got = [await outcome(contract, sandbox, source) for source in (None, longer, None)]
    assert [each.metrics["score"] for each in got] == [3, 4, 3]
    assert contents("project") == before


@pytest.mark.parametrize(
    ("name", "text"),
    [("i.jsonl", '{"n": 1}\r\n\r\n{"n": 2}'), ("i.json", '\ufeff{"a": {"n": 1}, "b": {"n": 2}}')],
)
async def test_a_command_gets_one_instance_and_cannot_read_the_others(sandbox, name, text):
    command = f'test ! -e {name} && grep -qFf "$EVOLVER_INSTANCE" && tr -cd 0-9 <$EVOLVER_INSTANCE'
    found = problem(command, {"src/a": "1", name: text}, instances=f"project/{name}")
    for task in found.splits.all:
        got = await outcome(found.contract, sandbox, context=task.context)
        assert got.metrics.get("score") == json.loads(task.context)["n"], got
    assert len(found.splits.all) == 2


async def test_a_package_installed_from_the_folder_is_imported_from_the_copy(sandbox, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path("project/src").absolute()))
    command = f"{PYTHON} -c 'import mine; print(mine.N)'"
    contract = problem(command, {"src/mine.py": "N = 1"}).contract
    got = await outcome(contract, sandbox, bundle.pack({"src/mine.py": "N = 2"}))
    assert got.metrics.get("score") == 2, got


async def test_folders_nested_beyond_any_path_do_not_reach_the_next_trial(sandbox):
    nest = "for _ in range(40): os.mkdir('d' * 200); os.chdir('d' * 200)"
    contract = problem(f'ls | wc -l; {PYTHON} -c "import os\n{nest}"').contract
    assert [(await outcome(contract, sandbox)).metrics.get("score") for _ in range(2)] == [1, 1]
