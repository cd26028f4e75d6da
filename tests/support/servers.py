"""Real PostgreSQL and Redis on loopback, each with a password. `.ci/install-servers` gets them."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

PASSWORD = "s3cret-of-the-tests"
_PREFIX = Path(os.environ.get("TEST_SERVERS", "/opt/evolver-servers"))
_NOBODY = 65534  # PostgreSQL refuses to run as root


def require(found, what):
    """Skip without it, except in CI."""
    if not found:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"needs {what}")
    return found


def _postgres_programs():
    installs = [(_PREFIX / "bin", _PREFIX / "share")]
    for debian in sorted(Path("/usr/lib/postgresql").glob("*")):
        installs.append((debian / "bin", Path("/usr/share/postgresql", debian.name)))
    usable = (bin for bin, share in installs if (share / "extension/vector.control").exists())
    return next(usable, None)


@contextmanager
def postgres():
    """Yields the URL of the server, without a database's name."""
    require(find_spec("psycopg"), 'the "team" extra')
    programs = require(_postgres_programs(), "PostgreSQL with pgvector: run .ci/install-servers")
    import psycopg

    with tempfile.TemporaryDirectory(prefix="evolver-postgres-") as folder:
        user = {"cwd": folder, "env": {"LC_ALL": "C"}}
        if os.geteuid() == 0:
            os.chown(folder, _NOBODY, _NOBODY)
            user |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        Path(folder, "password").write_text(PASSWORD)
        initdb = "-D data -U evolver --pwfile password -A scram-sha-256 -E UTF8 --no-sync"
        subprocess.run(
            [programs / "initdb", *initdb.split()], check=True, stdout=subprocess.DEVNULL, **user
        )
        port = _free_port()
        url = f"postgresql://evolver:{PASSWORD}@127.0.0.1:{port}"
        command = [programs / "postgres", *f"-D data -F -h 127.0.0.1 -p {port} -k".split(), ""]
        with _serving(command, lambda: psycopg.connect(f"{url}/postgres").close(), **user):
            yield url


def new_database(server, name):
    import psycopg

    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@contextmanager
def redis():
    """Yields its URL."""
    require(find_spec("redis"), 'the "team" extra')
    program = shutil.which("redis-server", path=_PREFIX / "bin") or shutil.which("redis-server")
    require(program, "Redis: run .ci/install-servers")
    port = _free_port()
    options = f"--bind 127.0.0.1 --port {port} --requirepass {PASSWORD} --save".split()
    with _serving(
        [program, *options, ""], lambda: socket.create_connection(("127.0.0.1", port)).close()
    ):
        yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _serving(command, connect, **popen):
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, **popen)
        try:
            deadline = time.monotonic() + 60
            while not _succeeds(connect):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    pytest.fail(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(0.02)
            yield
        finally:
            server.send_signal(2)  # at SIGTERM, PostgreSQL would wait for its clients
            server.wait(60)


def _succeeds(connect):
    try:
        connect()
    except Exception:
        return False
    return True
