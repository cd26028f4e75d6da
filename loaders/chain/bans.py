"""The names that the security stage refuses, with what to do instead."""

import re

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
    r"numpy\.(load|save|savez|savez_compressed|loadtxt|savetxt|genfromtxt|fromfile|memmap)": _NO_IO,
    r"numpy\.(ctypeslib|f2py|testing|distutils)": "use numpy's array functions",
    r"networkx\.(read|write)\w+": _NO_IO,
    r"pydantic\.(ImportString|PyObject)": "use an import statement",
}

# Of frames, tracebacks, generators, coroutines and code objects.
INTERNAL_ATTRIBUTES = frozenset(
    """f_back f_builtins f_code f_generator f_globals f_locals f_trace tb_frame tb_next
    gi_code gi_frame gi_yieldfrom cr_await cr_code cr_frame cr_origin ag_await ag_code ag_frame
    co_code co_consts""".split()  # noqa: SIM905
)

_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_PROTOCOLS = """init post_init repr str format hash bool int float index round call
    eq ne lt le gt ge neg pos abs invert len iter next reversed contains
    getitem setitem delitem missing enter exit copy deepcopy"""
SPECIAL_METHODS = frozenset(
    [f"__{name}__" for name in _PROTOCOLS.split()]
    + [f"__{side}{name}__" for name in _OPERATORS.split() for side in ("", "r", "i")]
)
READABLE_DUNDERS = frozenset({"__name__", "__doc__", "__all__"})
ASSIGNABLE_DUNDERS = SPECIAL_METHODS | {"__all__", "__slots__", "__version__", "__author__"}
READABLE_ATTRIBUTES = SPECIAL_METHODS | {"__name__", "__qualname__", "__doc__"}


def is_dunder(name: str) -> bool:
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def is_reserved(name: str) -> bool:
    return is_dunder(name)


def member_advice(path: str) -> str | None:
    """What to do instead, if this member of an allowed module is a way out of the sandbox."""
    return next((why for banned, why in _MEMBERS.items() if re.match(rf"{banned}\b", path)), None)
