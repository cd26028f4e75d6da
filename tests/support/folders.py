"""Small projects, as folders in the current one."""

import shlex
import sys
from pathlib import Path

from evolver.problems import load_problem
from evolver.problems.program.defaults import program_flags
from evolver.problems.program.openevolve_config import Config
from evolver.settings.merge import resolve
from loaders.contract import Job

PYTHON = f"{shlex.quote(sys.executable)} -S"


def write(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(root).absolute()


def contents(root):
    files = (path for path in Path(root).rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def flags(command, **more):
    """Of a run on the folder `project`."""
    given = {"initial": Path("project").absolute(), "evaluate": command, "run_dir": "run"}
    return program_flags(given | {"architect_model": "offline"} | more, Config())


def problem(command, tree=None, **more):
    write("project", tree or {"src/a.txt": "1\n"})
    return load_problem(resolve(flags(command, **{"files": ["src/*"]} | more)))


async def outcome(contract, sandbox, source=None, **job):
    job = {"source": source or contract.seed, "context": "", "query": ""} | job
    return await contract.run(Job(**job), None, sandbox)


def edit(path, old, new):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def architect(endpoint, *replies):
    """Its settings, and the requests that it gets. After its last reply it has no more ideas."""
    pending, asked = list(replies), []

    def respond(call):
        if "You are the architect" not in call.text:
            return "OK"
        asked.append(call.text)
        return f"INTENT: step {len(asked)}\n{pending.pop(0)}" if pending else "No idea."

    settings = {"base_url": endpoint(respond).url, "architect_model": "m", "lookahead": 1}
    return settings | {"generations": 1, "population_size": len(replies)}, asked
