"""A real Dask scheduler and real workers, each a process on loopback with no dashboard."""

import asyncio
import contextlib
import multiprocessing
import os
import subprocess
import tempfile

import psutil

# Importing Dask takes a second, so every node is forked from one process that has done so.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["evolver.trials.cluster.worker", "loaders.modes", "pandas", "pytest"]
)
_HERE = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


def _serve(pipe, scheduler, certificates, scratch):
    import dask
    from distributed import Scheduler, Security, Worker

    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    dask.config.set({"distributed.worker.profile.enabled": False, "temporary-directory": scratch})
    options = dict(_HERE)
    if certificates:
        ca, cert, key = certificates
        roles = {f"tls_{role}_cert": cert for role in ("scheduler", "worker")}
        roles |= {f"tls_{role}_key": key for role in ("scheduler", "worker")}
        options |= {"security": Security(tls_ca_file=ca, **roles), "protocol": "tls"}

    async def serve():
        node = (
            Worker(scheduler, nthreads=4, **options) if scheduler else Scheduler(port=0, **options)
        )
        async with node:
            pipe.send(node.address)
            await node.finished()

    asyncio.run(serve())


class DaskCluster(contextlib.ExitStack):
    def __init__(self, workers, certificates=None):
        super().__init__()
        self._certificates = certificates
        self._scratch = self.enter_context(tempfile.TemporaryDirectory())
        self.scheduler, self.address = self._start(None)
        self.workers = []
        self.grow(workers)

    def grow(self, count):
        self.workers += [self._start(self.address)[0] for _ in range(count)]

    def busy(self):
        """The workers that have a fork server."""
        return [w for w in self.workers if w.is_alive() and psutil.Process(w.pid).children()]

    def _start(self, scheduler):
        ours, theirs = _FORKS.Pipe()
        arguments = (theirs, scheduler, self._certificates, self._scratch)
        process = _FORKS.Process(target=_serve, args=arguments, daemon=True)
        with ours:
            with theirs:
                process.start()
            self.callback(process.join)
            self.callback(process.kill)
            return process, ours.recv()


def certify(folder):
    """A self-signed certificate that is its own authority: the CA, certificate and key files."""
    folder.mkdir()
    cert, key = str(folder / "cert.pem"), str(folder / "key.pem")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command = ["openssl", *request.split(), "-keyout", key, "-out", cert]
    subprocess.run(command, check=True, capture_output=True)
    return cert, cert, key
