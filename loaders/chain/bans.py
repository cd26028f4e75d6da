"""The names that the security stage refuses, with what to do instead."""

import re

from RestrictedPython.transformer import INSPECT_ATTRIBUTES

from sandbox.restricted import OPEN_DUNDERS

_NO_CODE = "source cannot be run from a string, so write the logic out"
_NO_IO = "there are no files and no terminal, so work on the arguments"
_NO_INTROSPECTION = "name the values that you need"

BUILTINS = {
    **dict.fromkeys(("eval", "exec", "compile"), _NO_CODE),
    **dict.fromkeys(("open", "input", "help", "breakpoint"), _NO_IO),
    **dict.fromkeys(("globals", "locals", "vars", "dir"), _NO_INTROSPECTION),
    **dict.fromkeys(("exit", "quit"), "return a value instead"),
    "memoryview": "use bytes",
    "__import__": "use an import statement",
}

_MEMBERS = {
    r"operator\.(attrgetter|methodcaller)": "use a lambda",
    r"string\.Formatter": "use an f-string",
    r"typing\.(get_type_hints|ForwardRef|evaluate_forward_ref)": _NO_CODE,
    r"dataclasses\.make_dataclass": "write the class out under @dataclass",
    r"functools\.(singledispatch|singledispatchmethod)": "use isinstance or match",
    r"functools\.update_wrapper": "use functools.wraps",
    r"contextlib\.chdir|(base64|calendar)\.main": _NO_IO,
    r"numpy\.(load|save|savez|savez_compressed|loadtxt|savetxt|genfromtxt|fromfile|memmap)": _NO_IO,
    r"numpy\.(ctypeslib|f2py|testing|distutils)": "use numpy's array functions",
    r"networkx\.(read|write)\w+": _NO_IO,
    r"pydantic\.(ImportString|PyObject)": "use an import statement",
}

# The sandbox's own lists, less two names that it tolerates but that start most escapes.
_OPEN_DUNDERS = OPEN_DUNDERS - {"__class__", "__match_args__"}
INTERNAL_ATTRIBUTES = frozenset(INSPECT_ATTRIBUTES)


def is_dunder(name: str) -> bool:
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def is_reserved(name: str) -> bool:
    return is_dunder(name) and name not in _OPEN_DUNDERS


def member_advice(path: str) -> str | None:
    """What to do instead, if this member of an allowed module is a way out of the sandbox."""
    return next((why for banned, why in _MEMBERS.items() if re.match(rf"{banned}\b", path)), None)
