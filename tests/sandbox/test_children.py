import asyncio
import dataclasses
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from sandbox import ChildFailed, Limits, Profile, Sandbox, SandboxError, kernel, layers
from tests.sandbox.helpers import (
    PROBE,
    is_alive,
    needs_isolation,
    needs_signal_scope,
    probe,
    until_dead,
)
from tests.support import ROOT

pytestmark = pytest.mark.anyio

WIDE = Profile(wide=True)
BRIEF = Limits(wall_seconds=0.3)
SPIN = "while True: pass"
DETACH = """
import os
read, write = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.write(write, b"%d" % os.getpid())
        while True: pass
    os._exit(0)
return int(os.read(read, 20))
"""


def pretend(monkeypatch, **missing):
    less = dataclasses.replace(layers(), **missing)
    monkeypatch.setattr(kernel, "layers", lambda: less)


async def test_a_child_keeps_its_life_after_raising(sandbox):
    async with sandbox.child(PROBE) as child:
        with pytest.raises(ChildFailed, match=r"KeyError: 1 \(<probe> line 2, in main\)"):
            await child.call("run", {"body": "print('before'); {}[1]"})
        assert await child.call("run", {"body": "return 2"}) == 2
    assert child.printed == "before\n"
    assert not is_alive(child.pid)


async def test_five_megabytes_go_both_ways(sandbox):
    text = "é" * 2_500_000
    assert await probe(sandbox, "return value", value=text) == text


async def test_many_children_at_once_get_their_own_replies(sandbox):
    everyone = asyncio.Barrier(32)

    async def serve(number):
        await everyone.wait()
        return -number

    calls = [probe(sandbox, "return request(value)", value=n, serve=serve) for n in range(32)]
    assert await asyncio.gather(*calls) == [-n for n in range(32)]


async def test_the_clock_pauses_while_the_engine_serves(sandbox):
    async def serve(_):
        return await asyncio.sleep(0.5, "late")

    assert await probe(sandbox, "return request(0)", serve=serve, limits=BRIEF) == "late"


async def test_a_stalled_engine_is_not_the_childs_timeout(sandbox):
    async with sandbox.child(PROBE, limits=BRIEF) as child:
        asyncio.get_running_loop().call_soon(time.sleep, 0.5)
        body = "load('time').sleep(0.01); return 'x' * 999999"  # more than a socket holds
        assert len(await child.call("run", {"body": body})) == 999999


async def test_the_clock_runs_on_across_calls(sandbox):
    async with sandbox.child(PROBE, limits=BRIEF) as child:
        with pytest.raises(ChildFailed, match=r"more than 0\.3 s"):
            for _ in range(50):
                await child.call("run", {"body": "load('time').sleep(0.05)"})


@pytest.mark.parametrize("outage", [TimeoutError, ConnectionResetError, EOFError])
async def test_an_outage_passes_through_and_kills_the_child(sandbox, outage):
    async def serve(_):
        raise outage

    async with sandbox.child(PROBE) as child:
        with pytest.raises(outage):
            await child.call("run", {"body": "request(0)"}, serve=serve)
        await until_dead(child.pid)


async def test_cancellation_kills_the_child(sandbox):
    with pytest.raises(TimeoutError):
        async with sandbox.child(PROBE) as child, asyncio.timeout(0.05):
            await child.call("run", {"body": SPIN})
    assert not is_alive(child.pid)


async def test_a_child_holds_only_its_own_socket(sandbox):
    body = """
    import os, stat
    held = [n for n in range(999) if os.path.exists(n)]
    return [stat.filemode(os.fstat(n).st_mode)[0] for n in held]
    """
    async with sandbox.child(PROBE):  # a sibling, whose leash the server holds
        for profile in (Profile(), WIDE):
            assert await probe(sandbox, body, profile=profile) == ["c", "c", "c", "s"]


async def test_the_engine_leaks_no_descriptors():
    before = psutil.Process().num_fds()
    async with Sandbox() as fresh:
        for _ in range(10):
            with pytest.raises(ChildFailed):
                await probe(fresh, "load('os')._exit(1)")
    assert psutil.Process().num_fds() <= before


async def test_children_forked_ahead_are_fresh_and_never_serve_other_terms():
    body = """
    import os, random
    return [os.getpid(), random.random(), hasattr(os, "mark"), setattr(os, "mark", 1)]
    """
    async with Sandbox() as fresh:
        said = [await probe(fresh, body, seed=n) for n in range(20)]
        async with fresh.child(PROBE) as child:
            assert len(psutil.Process(child.pid).parent().children()) > 1
        with pytest.raises(ChildFailed, match="64 MB"):
            await probe(fresh, "'x' * (100 << 20) + value", limits=Limits(memory_mb=64))
    pids, draws, marked, _ = zip(*said, strict=True)
    assert len(set(pids)) == 20 and not any(marked)
    assert list(draws) == [random.Random(n).random() for n in range(20)]


async def test_a_posted_call_runs_first_and_its_failure_lasts(sandbox):
    async def serve(number):
        return -number

    async with sandbox.child(PROBE) as child:
        child.post("run", {"body": "print(request(1))"})
        assert await child.call("run", {"body": "return request(2)"}, serve=serve) == -2
        child.post("run", {"body": "{}[3]"})
        for _ in range(2):
            with pytest.raises(ChildFailed, match="KeyError: 3"):
                await child.call("run", {"body": "print('never')"})
    assert child.printed == "-1\n"


@needs_isolation
async def test_the_project_beside_the_code_is_unreadable(sandbox):
    for profile in (Profile(), WIDE):
        with pytest.raises(ChildFailed, match="PermissionError"):
            await probe(sandbox, "open(value)", value=str(ROOT / "pyproject.toml"), profile=profile)


async def test_the_working_folder_is_never_imported_from(tmp_path, monkeypatch):
    for name in ("json", "sandbox", "random"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    async with Sandbox() as fresh:
        assert await probe(fresh, "return 1") == 1


@needs_isolation
async def test_a_kill_from_outside_is_no_result_and_the_server_restarts():
    async with Sandbox() as fresh:
        for victim in (psutil.Process, lambda pid: psutil.Process(pid).parent()):
            async with fresh.child(PROBE) as child:
                process = victim(child.pid)
                process.kill()
                await until_dead(child.pid, process.pid)
                with pytest.raises(SandboxError, match="killed from outside"):
                    await child.call("run", {"body": SPIN})
            assert await probe(fresh, "return 1") == 1


async def test_a_server_that_cannot_start_says_why(sandbox):
    with pytest.raises(SandboxError, match="No module named 'no_such_module'"):
        await probe(sandbox, "pass", preload=["no_such_module"])


async def test_nothing_outlives_an_engine_killed_outright(tmp_path):
    script = f"""
import asyncio
from sandbox import Profile, Sandbox
async def main():
    async with Sandbox() as box, box.child({PROBE!r}) as strict:
        async with box.child({PROBE!r}, profile=Profile(wide=True)) as wide:
            await wide.call("run", dict(body={DETACH!r}))
            print(wide.scratch, flush=True)
            await strict.call("run", dict(body={SPIN!r}))
asyncio.run(main())
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, stdout=subprocess.PIPE
    ) as engine:
        scratch = Path(os.fsdecode(engine.stdout.readline().strip()))
        tree = [process.pid for process in psutil.Process(engine.pid).children(recursive=True)]
        engine.send_signal(signal.SIGKILL)
    assert len(tree) >= 5
    await until_dead(*tree)
    assert not scratch.exists()


@needs_isolation
async def test_less_isolation_warns_or_stops(monkeypatch, tmp_path):
    assert Sandbox(require_isolation=True).warning is None
    pretend(monkeypatch, landlock=0)
    with pytest.raises(SandboxError, match="no Landlock"):
        Sandbox(require_isolation=True)
    async with Sandbox() as weaker:
        assert "no Landlock" in weaker.warning
        with pytest.raises(ChildFailed, match="PermissionError"):
            await probe(weaker, "open(value, 'w')", value=str(tmp_path / "new"))


@needs_isolation
async def test_without_fork_children_are_spawned_and_still_confined(monkeypatch):
    pretend(monkeypatch, fork=False)
    async with Sandbox() as spawning, spawning.child(PROBE, limits=BRIEF) as child:
        assert psutil.Process(child.pid).ppid() == os.getpid()
        with pytest.raises(ChildFailed, match="PermissionError"):
            await child.call("run", {"body": f"open({__file__!r})"})
        with pytest.raises(ChildFailed, match="more than"):
            await child.call("run", {"body": SPIN})
    assert not is_alive(child.pid)


async def test_scipy_works_in_a_strict_child(sandbox):
    pytest.importorskip("scipy")
    body = """
    from scipy.optimize import linprog, minimize
    return [linprog([-1], bounds=[(0, 3)]).x, minimize(lambda x: (x[0] - 2) ** 2, [0]).x.round(3)]
    """
    assert await probe(sandbox, body, preload=["scipy.optimize"]) == [[3], [2]]


async def test_a_wide_child_works_like_an_evaluator(sandbox, tmp_path):
    (tmp_path / "sibling.py").write_text("ANSWER = 42")
    body = """
    import concurrent.futures, os, shutil, subprocess, sys, tempfile
    sys.path.insert(0, value)
    import sibling
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy2(sibling.__file__, folder)
        command = [sys.executable, "-c", "import psutil, sibling; print(sibling.ANSWER)"]
        with concurrent.futures.ThreadPoolExecutor() as pool:
            said = pool.submit(subprocess.check_output, command, cwd=folder, text=True).result()
    open("kept", "w").write(said)
    """
    async with sandbox.child(PROBE, profile=Profile(wide=True, readable=(tmp_path,))) as child:
        await child.call("run", {"body": body, "value": str(tmp_path)})
        assert (child.scratch / "kept").read_text() == "42\n"
    assert not child.scratch.exists()


@needs_isolation
@pytest.mark.parametrize("wide", [False, True])
async def test_a_readable_folder_is_read_only_and_for_that_child_only(sandbox, tmp_path, wide):
    (tmp_path / "data").write_text("1")
    path, profile = str(tmp_path / "data"), Profile(wide=wide, readable=(tmp_path,))
    assert await probe(sandbox, "return open(value).read()", value=path, profile=profile) == "1"
    for body, reach in (("open(value, 'a')", profile), ("open(value)", Profile(wide=wide))):
        with pytest.raises(ChildFailed, match="PermissionError"):
            await probe(sandbox, body, value=path, profile=reach)


@needs_signal_scope
async def test_a_wide_child_can_stop_its_own_processes(sandbox):
    body = "load('subprocess').run(['sleep', '99'], timeout=0.05)"
    with pytest.raises(ChildFailed, match="TimeoutExpired"):
        await probe(sandbox, body, profile=WIDE)
    with pytest.raises(ChildFailed, match="crashed with SIGKILL"):
        await probe(sandbox, "import os; os.kill(os.getpid(), 9)", profile=WIDE)


@pytest.mark.parametrize(
    ("ending", "kind"), [(SPIN, "timeout"), ("load('os')._exit(0)", "crashed")]
)
async def test_a_detached_grandchild_dies_with_the_tree(sandbox, ending, kind):
    async with sandbox.child(PROBE, profile=WIDE, limits=Limits(wall_seconds=0.5)) as child:
        grandchild = await child.call("run", {"body": DETACH})
        assert is_alive(grandchild)
        with pytest.raises(ChildFailed) as failure:
            await child.call("run", {"body": ending})
    assert failure.value.kind == kind
    assert not is_alive(grandchild)


@pytest.mark.parametrize(
    ("flood", "cause"),
    [
        ("for _ in range(4): os.fork()", "8 processes"),
        ("os.fork(); os.fork(); kept = 'x' * (40 << 20)", "64 MB of memory"),
        ("for n in range(4): open(str(n), 'w').write('x' * 900000)", "1 MB of files"),
    ],
)
async def test_a_wide_childs_limits_hold_for_its_whole_tree(sandbox, flood, cause):
    limits = Limits(processes=8, memory_mb=64, scratch_mb=1)
    with pytest.raises(ChildFailed, match=cause):
        body = f"import os, time\n{flood}\ntime.sleep(99)"
        await probe(sandbox, body, profile=WIDE, limits=limits)


async def test_a_fork_closes_no_more_descriptors_than_there_are(monkeypatch, tmp_path):
    """Some builds of Python, such as conda's, make one call for each number in the range."""
    (tmp_path / "counting.py").write_text(
        "import os\n"
        "closed, real = [], os.closerange\n"
        "os.closerange = lambda low, high: (closed.extend(range(low, high)), real(low, high))\n"
        "class Guest:\n"
        "    def __init__(self, request): pass\n"
        "    def count(self):\n"
        "        left = [n for n in range(3, 4096) if os.path.exists(n)]\n"
        "        return len(closed), len(left)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    async with Sandbox() as box, box.child("counting"), box.child("counting") as child:
        closed, left = await child.call("count")
    assert left == 1  # its line
    assert 0 < closed <= max(map(int, os.listdir("/dev/fd"))) + 32 < os.sysconf("SC_OPEN_MAX")


@needs_isolation
@pytest.mark.parametrize(
    "hindrance",
    [
        "from sandbox.seccomp import Filter; Filter.enforce_with_listener = busy",
        "os.open = lambda path, *a, real=os.open, **k: "
        "busy() if str(path).endswith('/mem') else real(path, *a, **k)",
    ],
    ids=["no listener", "no reading of memory"],
)
async def test_a_wide_child_works_without_its_supervisor(monkeypatch, tmp_path, hindrance):
    (tmp_path / "hindered.py").write_text(
        f"import os\ndef busy(*_): raise PermissionError(13, 'no')\n{hindrance}\n"
        "class Guest:\n"
        "    def __init__(self, request): pass\n"
        "    def run(self):\n"
        "        open('a', 'w+').close(), open('b', 'w').close(), os.remove('b')\n"
        "        os.chmod('a', 0o700)\n"
        "        return os.listdir(), os.access('a', os.X_OK)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    async with Sandbox() as box, box.child("hindered", profile=WIDE) as child:
        assert await child.call("run") == [["a"], False]
