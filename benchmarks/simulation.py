"""The simulated endpoint, whose true accuracies are known. It lives outside the project."""

from __future__ import annotations

import argparse
import importlib
import json
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

MODELS = {"worker_model": "sim-worker", "architect_model": "sim-architect"}


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--shared", type=Path, required=True, help="the folder that holds tools/")
    return made


def report(measure: str, figure: str, target: str, met: bool) -> None:
    print(f"{measure}: {figure} (target {target}: {'met' if met else 'MISSED'})", flush=True)


def mean_of(values: list[float]) -> str:
    """With its standard error."""
    return f"{fmean(values):.3f} ± {stdev(values) / len(values) ** 0.5:.3f}"


def flags(**options: object) -> list[str]:
    """`fail_rate=0.2` as `--fail-rate 0.2`; True as a bare flag."""
    words = []
    for name, value in options.items():
        if value is not None and value is not False:
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return words


def evolver(*arguments: object) -> Any:
    """The JSON that the real command prints."""
    command = [sys.executable, "-m", "evolver", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


@dataclass(frozen=True)
class Server:
    url: str

    def stats(self) -> dict[str, Any]:
        with urllib.request.urlopen(self.url.removesuffix("/v1") + "/stats") as reply:
            return dict(json.load(reply))


class Simulation:
    def __init__(self, shared: Path) -> None:
        self._tools = (shared / "tools").absolute()
        self._script = [sys.executable, "-B", str(self._tools / "sim_endpoint.py")]

    def module(self, name: str) -> Any:
        """`sim_world` or `sim_endpoint`."""
        if str(self._tools) not in sys.path:
            sys.path.append(str(self._tools))
        sys.dont_write_bytecode = True
        return importlib.import_module(name)

    def files(self, folder: Path, tasks: int = 1000) -> None:
        """Write `seed.py` and `tasks.jsonl`."""
        subprocess.run([*self._script, "files", folder, "--tasks", str(tasks)], check=True)

    def truth(self, source: str, world: int = 0, flat: bool = False) -> float:
        worlds = self.module("sim_world")
        return float(worlds.World(world, flat).true_accuracy(worlds.RECIPE.search(source)[1]))

    @contextmanager
    def serve(self, **options: object) -> Iterator[Server]:
        command = [*self._script, "serve", *flags(**options)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                yield Server(process.stdout.readline().strip())
            finally:
                process.terminate()

    def evolve(self, inputs: Path, run_dir: Path, server: Server, **options: object) -> Any:
        """Run the real command on the files that `files` wrote to `inputs`."""
        places = {"tasks": inputs / "tasks.jsonl", "run_dir": run_dir, "base_url": server.url}
        return evolver("evolve", inputs / "seed.py", *flags(**MODELS, **places, **options))
