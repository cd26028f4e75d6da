"""The child that holds a program for a native evaluator. It sees only what it is called with."""

import sys
from types import ModuleType

from loaders.programs import codec


class Guest:
    def __init__(self, request: object) -> None:
        self._module = sys.modules["program"] = ModuleType("program")

    def load(self, source: str) -> None:
        exec(compile(source, "program.py", "exec", dont_inherit=True), vars(self._module))

    def call(self, message: str) -> str:
        name, calls, keywords = codec.loads(message)
        member = getattr(self._module, name)
        if calls is None:
            return codec.dumps(member)
        # Each is written out at once, since a function may return the same array again, changed.
        results = (codec.dumps(member(*arguments, **keywords or {})) for arguments in calls)
        return f"[{','.join(results)}]"
