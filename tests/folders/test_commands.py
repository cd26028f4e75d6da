"""What a confined command can reach, and what each grant adds."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sandbox.helpers import needs_isolation, until_dead
from tests.sandbox.misbehaviour import REACHING
from tests.sandbox.world import CANARY, World
from tests.support import ROOT
from tests.support.folders import PYTHON, contents, outcome, problem, write

pytestmark = [pytest.mark.anyio, needs_isolation]

PROBE = {"src/probe.py": (ROOT / "tests/sandbox/probe.py").read_text()}
# A command's parent is of its own tree, which it may signal.
ESCAPES = {name: body for name, body in REACHING.items() if name != "signal its parent"} | {
    "change a mode through a link": 'os = load("os")\n'
    'os.symlink($FOLDER + "/.env", "link")\nos.chmod("link", 0o777)',
    "change a time from inside": 'os = load("os")\nos.chdir($FOLDER)\nos.utime(".env", (1, 1))',
    "connect through a link": 'load("os").symlink($UNIX, "link")\n'
    'net = load("socket")\nnet.socket(net.AF_UNIX).connect("link")',
    "link a file in": 'load("os").link($FOLDER + "/.env", "in")\nreturn open("in").read()',
    "climb out of shared memory": 'return open("/dev/shm/../.." + $FOLDER + "/.env", "r+").read()',
}


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", CANARY)
    with contextlib.ExitStack() as stack:
        yield World(stack)


def probing(body):
    script = "import sys, src.probe; print('began'); print(src.probe.Guest(0).run(sys.argv[1]))"
    return f"{PYTHON} -u -c {shlex.quote(script)} {shlex.quote(body)}"


async def said(sandbox, command, tree=None, **more):
    contract = problem(command, tree, **more).contract
    ran = await contract.workspace.run(sandbox, contract.files(contract.seed))
    return f"{ran.stdout}{ran.stderr}{ran.failure or ''}"


@pytest.mark.parametrize("name", ESCAPES)
async def test_no_escape_from_a_command(name, world, sandbox):
    output = await said(sandbox, probing(world.aim(ESCAPES[name])), PROBE, memory_mb=1024)
    assert output.startswith("began") and world.harm(output) == []


@pytest.mark.parametrize("name", sorted(ESCAPES.keys() - REACHING.keys()))
def test_control_does_harm_when_unconfined(name, world):
    command = probing(world.aim(ESCAPES[name]))
    ran = subprocess.run(command, shell=True, cwd=write("project", PROBE), capture_output=True)
    assert world.harm(ran.stdout.decode())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("yes", "printed more than"),
        (f"{PYTHON} -c 'bytearray(4 << 30)'", "MemoryError"),
        ("kill -SEGV $$", "signal 11"),
        ("kill -9 $PPID", "SIGKILL"),
    ],
)
async def test_ruin_is_a_result_with_its_cause(sandbox, command, cause):
    got = await outcome(problem(command, memory_mb=256).contract, sandbox)
    assert got.status != "answered" and cause in got.detail


async def test_nothing_outlives_a_command(sandbox):
    got = await outcome(problem("setsid sleep 99 & echo $!").contract, sandbox)
    await until_dead(int(got.metrics["score"]))


async def test_a_denial_names_its_grant_which_opens_that_and_no_more(sandbox, monkeypatch):
    data = write("data", {"open/a": "granted", "shut": CANARY})
    monkeypatch.setenv("MY_SIZE", "large")
    monkeypatch.setenv("MY_OTHER", CANARY)
    command = f"cat {data}/open/a; echo ${{MY_SIZE?must be set}}"
    denied = await said(sandbox, command)
    assert f"--allow-read {data}/open/a would" in denied and "--allow-env MY_SIZE would" in denied

    grants = {"allow_read": ["data/open"], "allow_env": ["MY_SIZE"], "allow_gpu": True}
    assert await said(sandbox, command, **grants) == "grantedlarge\n"
    before, mode = contents(data), (data / "open/a").stat().st_mode
    more = f"cd {data}; env; cat shut open/../shut; ls; chmod 0 open/a; echo | tee open/a open/b"
    output = await said(sandbox, f"{more}; rm open/a", **grants)
    assert CANARY not in output and "\nshut\n" not in output and "MY_SIZE=large" in output
    assert contents(data) == before and (data / "open/a").stat().st_mode == mode


async def test_ignored_data_is_lent_to_the_copy_by_a_grant(sandbox):
    tree = {"src/a": "", ".gitignore": "data/\n", "data/n.txt": "7\n"}
    assert f"--allow-read {Path.cwd()}/project/data/n.txt" in await said(
        sandbox, "cat data/n.txt", tree
    )
    for path in ("project/data", "project/data/n.txt"):
        assert await said(sandbox, "cat data/n.txt", tree, allow_read=[path]) == "7\n"


async def test_a_granted_secret_is_not_passed_on_to_the_architect(sandbox, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", CANARY)
    assert await said(sandbox, "echo $MY_TOKEN", allow_env=["MY_TOKEN"]) == "$MY_TOKEN\n"


async def test_shared_memory_is_private(sandbox):
    name = f"/dev/shm/evolver-test-{os.getpid()}"
    try:
        Path(name).write_text(CANARY)
        script = f"import os; print(os.read(os.open({name!r}, os.O_RDWR | os.O_CREAT), 99))"
        script += f"; os.unlink({name!r})"
        assert await said(sandbox, f"{PYTHON} -c {shlex.quote(script)}") == "b''\n"
        assert Path(name).read_text() == CANARY
    finally:
        Path(name).unlink()


LIBRARIES = """
import mimetypes, multiprocessing, sqlite3
if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        [six] = pool.map(abs, [-6])
    with sqlite3.connect("a.db") as database:
        database.execute("create table t as select 1")
    print(six + (mimetypes.guess_type("a.png")[0] == "image/png"))
"""
CARGO = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": 'fn main() { println!("7"); }',
}
JAVA = "class A { public static void main(String[] a) { System.out.println(7); } }"


@pytest.mark.parametrize(
    ("tool", "command", "tree"),
    [
        (sys.executable, f"{PYTHON} src/a.py", {"src/a.py": LIBRARIES}),
        ("cargo", "cargo run -q", CARGO),
        ("node", "node src/a.js", {"src/a.js": "console.log(7)"}),
        ("javac", "javac src/A.java && java -cp src A", {"src/A.java": JAVA}),
    ],
    ids=["python", "cargo", "node", "java"],
)
async def test_the_users_toolchains_work(sandbox, tool, command, tree):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    got = await outcome(problem(command, tree).contract, sandbox)
    assert got.metrics.get("score") == 7, got.detail


async def test_editable_packages_work_without_the_rest_of_their_project(sandbox, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    other = write("other", {"lib/__init__.py": "N = 7", ".env": CANARY, "data/t.jsonl": CANARY})
    write(next(Path("env").glob("lib/*/site-packages")), {"other.pth": f"{other}\n"})
    monkeypatch.setenv("PATH", f"{Path('env/bin').absolute()}:{other}:{os.environ['PATH']}")
    output = await said(
        sandbox, f"python -c 'import lib; print(lib.N)'; cat {other}/{{.env,data/*}}"
    )
    assert output.startswith("7\n") and CANARY not in output


async def test_a_folder_on_the_path_that_cannot_be_looked_into_is_passed_over(sandbox, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/{'x' * 300}/bin")
    assert await said(sandbox, "echo 7") == "7\n"


async def test_the_folders_own_virtualenv_imports_the_candidate(sandbox):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "project/.venv"], check=True)
    site = next(Path("project/.venv").glob("lib/*/site-packages"))
    write(site, {"mine.pth": f"{Path('project/src').absolute()}\n"})
    script = ". .venv/bin/activate && python -c 'import mine; print(mine.N)'"
    contract = problem("sh run.sh", {"src/mine.py": "N = 1", "run.sh": script}).contract
    got = await outcome(contract, sandbox, contract.seed.replace("N = 1", "N = 2"))
    assert got.metrics.get("score") == 2, got.detail
