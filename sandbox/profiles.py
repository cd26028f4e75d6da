"""The wide profile as a user's own code gets it: with their toolchains, packages and grants."""

import os
import sys
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sandbox import packages, toolchains
from sandbox.grants import Grants
from sandbox.launch import libraries
from sandbox.limits import Profile

_OURS = Path(__file__).resolve().parent.parent
_OF_THE_GPU = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


class _Found(NamedTuple):
    readable: tuple[str, ...]
    sources: tuple[Path, ...]  # folders to import from
    home_links: dict[str, str]


def equipped(
    grants: Grants,
    memory_mb: int,
    *,
    workspace: Path | None = None,
    origin: Path | None = None,
    command: str = "",
    hidden: tuple[Path, ...] = (),
) -> Profile:
    """`workspace` is a copy of `origin`. What would be imported from there comes from the copy.

    A `command` finds the programs that the user's shell would. Python code finds its own
    interpreter first. What is `hidden` stays closed even where it lies among packages.
    """
    found = _look_around(command, origin, hidden, Path.cwd(), tuple(os.environ.items()))

    def moved(source: Path) -> str:
        if workspace and origin and source.is_relative_to(origin):
            return str(workspace / source.relative_to(origin))
        return str(source)

    sources = {moved(source): source for source in found.sources}
    copied = [path for path, source in sources.items() if path != str(source)]
    python_path = dict.fromkeys((*map(moved, packages.on_python_path()), *copied))
    path, ours = toolchains.search_path(), os.path.dirname(sys.executable)
    environment = toolchains.environment(memory_mb)
    environment["PATH"] = os.pathsep.join((*path, ours) if command else (ours, *path))
    if python_path:
        environment["PYTHONPATH"] = os.pathsep.join(python_path)
    passed = (*grants.env, *(_OF_THE_GPU if grants.gpu else ()))
    return Profile(
        wide=True,
        readable=(*found.readable, *grants.read),
        listable=tuple(sources),
        python_path=tuple(sources),
        environment=environment | {name: os.environ[name] for name in passed if name in os.environ},
        workspace=workspace,
        home_links=found.home_links,
        gpu=grants.gpu,
    )


@lru_cache(maxsize=8)
def _look_around(
    command: str, origin: Path | None, hidden: tuple[Path, ...], cwd: Path, environment: object
) -> _Found:
    """Once for each state of the last two arguments, since it takes longer than a trial."""
    programs = toolchains.programs_in(command, origin)
    sites = [Path(site) for site in libraries()]
    if command:
        pythons = {p.parent.parent for p in programs if p.name.startswith(("python", "pytest"))}
        sites += sorted(
            site for p in pythons for site in packages.matching(p, "lib/python*/site-packages")
        )
    sources = dict.fromkeys((*packages.on_python_path(), *packages.editable(sites)))
    if origin != _OURS:
        sources.pop(_OURS, None)
    readable = [path.resolve() for path in toolchains.readable(programs) if os.path.exists(path)]
    # A project or a home may be on PATH, and holds far more than programs.
    private = [folder for folder in (cwd, toolchains.home(), origin) if folder]
    readable = [path for path in readable if not any(p.is_relative_to(path) for p in private)]
    for source in sources:
        if not (origin and source.is_relative_to(origin)):
            readable += packages.importable(source, (*hidden, origin) if origin else hidden)
    return _Found(tuple(map(str, dict.fromkeys(readable))), tuple(sources), toolchains.home_links())
