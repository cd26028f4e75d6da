"""The script that a server starts from. It runs without `site`, so it is told where things are."""

import json
import sys
from importlib.machinery import ModuleSpec, PathFinder


class Homes:
    """Finds our packages without putting their folder, a user's project, on the path."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        folder = self._folders.get(name)
        return PathFinder.find_spec(name, [folder]) if folder else None


if __name__ == "__main__":
    plan = json.loads(sys.argv.pop())
    sys.path += plan["libraries"]
    sys.meta_path.insert(0, Homes(plan["homes"]))

    from sandbox.server import main

    main(plan)
