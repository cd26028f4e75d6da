import asyncio
import textwrap

import psutil
import pytest

from loaders.contract import Job, TaskLimits
from loaders.runtimes.legacy import run_legacy
from sandbox import layers

PROBE = "tests.sandbox.probe"

needs_isolation = pytest.mark.skipif(bool(layers().warning), reason=str(layers().warning))
needs_signal_scope = pytest.mark.skipif(layers().landlock < 6, reason="needs Landlock ABI 6")


async def probe(sandbox, body, *, value=None, serve=None, **options):
    async with sandbox.child(PROBE, **options) as child:
        return await child.call("run", {"body": body, "value": value}, serve=serve)


def seed(cognition, *, top="", perception="return {}", verification="return True"):
    def block(body):
        return textwrap.indent(textwrap.dedent(body).strip(), " " * 8)

    return (
        f"from protocols import BaseProtocol\n{textwrap.dedent(top)}\n"
        "class Candidate(BaseProtocol):\n"
        f"    def cognition(self, query, perceived_info):\n{block(cognition)}\n"
        f"    def perception(self, context):\n{block(perception)}\n"
        f"    def verification(self, answer, context):\n{block(verification)}\n"
    )


async def echo(messages, temperature=0.0):
    return messages[-1]["content"]


async def attempt(sandbox, source, *, ask=echo, job_seed=0, **limits):
    messages = [{"role": "user", "content": "raw"}]
    job = Job(source=source, context="context", query="query", messages=messages, seed=job_seed)
    return await run_legacy(job, ask, sandbox, TaskLimits(**limits))


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until_dead(*pids):
    async with asyncio.timeout(20):
        while any(map(is_alive, pids)):
            await asyncio.sleep(0.01)
