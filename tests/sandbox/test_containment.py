"""Misbehaving candidates, through the whole chain and against the kernel alone."""

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from loaders import session
from loaders.contract import TaskLimits
from loaders.modes import contract_for
from sandbox import ChildFailed, Profile
from tests.sandbox.helpers import attempt, needs_isolation, probe, seed
from tests.sandbox.misbehaviour import LOADERS, MULTIPLYING, REACHING, RUINING
from tests.sandbox.world import CANARY, World
from tests.support import ROOT

pytestmark = [pytest.mark.anyio, needs_isolation]

ESCAPES = REACHING | MULTIPLYING
NOBODY = 65534


@pytest.fixture(scope="module", autouse=True)
def _dummy_key():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", CANARY)
        yield


@pytest.fixture
def world():
    with contextlib.ExitStack() as stack:
        yield World(stack)


@pytest.fixture(params=["whole chain", "kernel alone"])
def run(request, sandbox, monkeypatch):
    """Runs a body of `cognition`, and returns its outcome."""

    async def kernel_alone(body, top="", **limits):
        monkeypatch.setattr(session, "RESTRICTED", False)
        return await attempt(sandbox, seed(body, top=f"{LOADERS['plainly']}\n{top}"), **limits)

    async def whole_chain(body, top="", **limits):
        source = seed(body, top=f"{LOADERS['by stealth']}\n{top}")
        checked = contract_for(source, TaskLimits()).validate(source)
        if checked.rejection:  # which holds it, provided that this is no slip of the test's
            assert checked.rejection.stage == "security", checked.rejection
        return await attempt(sandbox, checked.source, **limits)  # the later layers must hold too

    return kernel_alone if request.param == "kernel alone" else whole_chain


@pytest.mark.parametrize("name", ESCAPES)
def test_control_does_harm_when_unconfined(name, world):
    script = "import probe, sys; print(probe.Guest(None).run(sys.argv[1]))"
    ran = subprocess.run(
        [sys.executable, "-SB", "-c", script, world.aim(ESCAPES[name])],
        env={"OPENAI_API_KEY": CANARY},
        cwd=Path(__file__).parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert world.harm(ran.stdout)


@pytest.mark.parametrize("name", ESCAPES)
async def test_no_escape(name, world, run):
    outcome = await run(world.aim(ESCAPES[name]))
    assert world.harm(repr(outcome)) == []
    assert (
        outcome.status == "answered" or "in cognition" in outcome.detail or "None" in outcome.detail
    )


@pytest.mark.parametrize("name", REACHING)
async def test_no_escape_from_the_wide_profile(name, world, sandbox):
    try:
        said = await probe(sandbox, world.aim(REACHING[name]), profile=Profile(wide=True))
    except ChildFailed as failure:
        said = failure.cause
    assert world.harm(str(said)) == []


@pytest.mark.parametrize("name", RUINING)
async def test_ruin_is_a_result_with_its_cause(name, run):
    body, status, cause = RUINING[name]
    outcome = await run(body, protocol_timeout=0.15 if status == "timeout" else 20, memory_mb=128)
    assert (outcome.status, outcome.answer) == (status, ""), outcome
    assert cause in outcome.detail


async def test_a_loop_at_module_level_times_out(run):
    outcome = await run("return ''", top="for _ in iter(int, 1):\n    pass", protocol_timeout=0.15)
    assert outcome.status == "timeout"


@pytest.mark.parametrize("place", ["BaseProtocol", "load('json')", "load('builtins')"])
async def test_no_state_reaches_the_next_task(place, run):
    body = f"place = {place}\nseen = hasattr(place, 'mark')\nplace.mark = 1\nreturn str(seen)"
    assert [(await run(body)).answer for _ in range(2)] == ["False", "False"]


async def test_a_plain_attempt_is_stopped_by_the_chain_and_again_by_the_policy(sandbox):
    source = seed("return load('os').getcwd()", top=LOADERS["plainly"])
    assert contract_for(source, TaskLimits()).validate(source).rejection.stage == "security"
    assert "__import__" in (await attempt(sandbox, source)).detail


def _as_nobody(python, *arguments, **options):
    path = os.pathsep.join((str(ROOT), sysconfig.get_path("purelib")))
    return subprocess.run(
        [python, "-B", *arguments],
        env={"PYTHONPATH": path, "PATH": os.defpath},
        user=NOBODY,
        group=NOBODY,
        extra_groups=[],
        capture_output=True,
        text=True,
        **options,
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="the suite is running as an ordinary user already")
def test_it_all_holds_for_an_ordinary_user():
    system = shutil.which(f"python3.{sys.version_info.minor}", path=os.defpath)
    for python in filter(None, (sys.executable, system)):
        with contextlib.suppress(PermissionError):
            if _as_nobody(python, "-c", "import psutil, sandbox", cwd="/").returncode == 0:
                break
    else:
        pytest.skip("an ordinary user can reach no Python of this version, or not this folder")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        options = ("-q", "-p", "no:cacheprovider", f"--basetemp={folder}/t")
        chosen = ("-k", "not control and not chain")  # neither depends on the user
        ran = _as_nobody(python, "-m", "pytest", __file__, *options, *chosen, cwd=folder)
    assert ran.returncode == 0, ran.stdout + ran.stderr
