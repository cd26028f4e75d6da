"""What a native evaluator is given in place of the program."""

import _thread
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from loaders.programs import codec

Request = Callable[[Any], Any]


class ProgramError(RuntimeError):
    """The program raised, or gave something that is not plain data."""


class Program:
    """`program.f(x)` calls the program's `f`, and `program["N"]` reads its variable `N`.

    Arguments and results are copies. The program keeps its state from call to call.
    """

    Error = ProgramError

    def __init__(self, source: str, request: Request) -> None:
        self.source = source
        self._request = request
        self._turn = _thread.allocate_lock()  # an evaluator may use threads

    def __getattr__(self, name: str) -> "Function":
        if name.startswith("__"):
            raise AttributeError(name)
        return Function(name, self._ask)

    def __getitem__(self, name: str) -> Any:
        return self._ask(name, None, {})

    def _ask(self, name: str, calls: list[list[Any]] | None, keywords: dict[str, Any]) -> Any:
        message = codec.dumps([name, calls, keywords or None])
        with self._turn:
            answered, text = self._request(message)
        if not answered:
            raise ProgramError(text)
        try:
            results = codec.loads(text)
        except Exception:
            raise ProgramError(f"the result of {name} cannot be read") from None
        if calls is not None and not (type(results) is list and len(results) == len(calls)):
            raise ProgramError(f"{name} did not give one result for each call")
        return results


@dataclass(frozen=True)
class Function:
    name: str
    _ask: Callable[[str, list[list[Any]], dict[str, Any]], list[Any]]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._ask(self.name, [list(arguments)], keywords)[0]

    def map(self, *columns: Iterable[Any], **keywords: Any) -> list[Any]:
        """Like the builtin `map`, in one round trip. The program can see all the arguments."""
        return self._ask(self.name, [list(row) for row in zip(*columns, strict=True)], keywords)
