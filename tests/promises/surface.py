"""The public surface, as lines. `python -m tests.promises.surface` pins the new ones."""

import ast
import dataclasses
import inspect
import re
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

import evolver
import protocols
from evolver.cli.app import COMMANDS, load_command
from evolver.engine import interfaces
from evolver.inspection.run import Run
from evolver.runs.optimize.result import OptimizationResult
from evolver.serving.loaded import LoadedProtocol
from evolver.settings.schema import catalogue
from evolver.ui.routes import application

PINNED = Path(__file__).with_name("surface.txt")

RETURNED = (Run, LoadedProtocol, OptimizationResult)
IMPLEMENTED = (
    interfaces.Generator,
    interfaces.Evaluator,
    interfaces.Selector,
    interfaces.Controller,
)
HELPERS = ("__init__", "_call_llm", "_extract_code", "_prepare_prompt_text")

# What authors of components import, by the paths that were released.
IMPORTED = {
    "evolver.engine.interfaces": (
        "Advice Advisor CallsModels Controller Directive Draft Evaluation Evaluator Generator "
        "ParentPicker Parents Selector Steering"
    ),
    "evolver.events": (
        "Asked Finished Forecast Generation Holdout Note Notice Opened Proposal Pulse Regraded "
        "Started Usage"
    ),
    "evolver.engine.slot": "Case Slot",
    "evolver.engine.view": "RunView",
    "evolver.architect.meta": "MetaArchitect",
    "evolver.architect.sections": "Quote Section",
    "evolver.architect.merge": "merge",
}
# What they are handed through those, wherever it is defined.
HANDED = ("evolver.models.meter:Meter", "archive.events:Standing", "evolver.trials.objective:Mark")
BUILT_BY_AUTHORS = "Advice Directive Draft Evaluation MetaArchitect Parents Quote Section"
ENGINES_OWN = re.compile(r".*\.Slot\.(services|rematch|for_title)")


def signature(function):
    full = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in full.parameters.values()]
    return str(inspect.Signature(bare))


def attributes(kind):
    """Declared in the class, or set by its `__init__`."""
    for base in kind.__mro__:
        yield from inspect.get_annotations(base)
    if not dataclasses.is_dataclass(kind) and inspect.isfunction(kind.__init__):
        yield from re.findall(r"self\.(\w+)(?:: .+)? = ", inspect.getsource(kind.__init__))


def python_lines(name, thing):
    if not inspect.isclass(thing):
        yield name + signature(thing)
        return
    yield f"class {name}"
    if issubclass(thing, Exception):
        yield f"{name} is {thing.__base__.__name__}"
        return
    if dataclasses.is_dataclass(thing):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(thing))
    built_by_users = name.startswith(("evolver.Evo", "protocols."))
    for member, value in inspect.getmembers(thing):
        if member.startswith("_") and not (built_by_users and member in HELPERS):
            continue
        if inspect.isfunction(value):
            yield f"{name}.{member}{signature(value)}"
        elif isinstance(value, property):
            yield f"{name}.{member}"


def author_lines(name, thing):
    """An attribute and a property give the same line, so one may become the other."""
    yield from python_lines(name, thing)
    if not inspect.isclass(thing):
        return
    if thing.__name__ in BUILT_BY_AUTHORS.split():
        yield f"{name}.__init__{signature(thing.__init__)}"
    cached = inspect.getmembers(thing, lambda value: isinstance(value, cached_property))
    for member in (*attributes(thing), *dict(cached)):
        if not member.startswith("_"):
            yield f"{name}.{member}"


def command_lines(name, command):
    arguments = [p.metavar or p.name for p in command.params if p.param_type_name == "argument"]
    yield " ".join([name, *arguments])
    for option in command.params:
        if option.param_type_name == "option":
            yield from (f"{name} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for member, inner in getattr(command, "commands", {}).items():
        yield from command_lines(f"{name} {member}", inner)


def route_lines():
    for route in application(Path(), "token").app.routes:
        methods = getattr(route, "methods", {"WebSocket"}) - {"HEAD"}
        yield from (f"route {method} {route.path}" for method in sorted(methods))


def _lines():
    for package in (evolver, protocols):
        for name in package.__all__:
            yield from python_lines(f"{package.__name__}.{name}", getattr(package, name))
    for kind in (*RETURNED, *IMPLEMENTED):
        yield from python_lines(kind.__name__, kind)
    for module, names in IMPORTED.items():
        for name in names.split():
            yield from author_lines(f"{module}.{name}", resolve_name(f"{module}:{name}"))
    for kind in map(resolve_name, HANDED):
        yield from author_lines(kind.__name__, kind)
    yield from route_lines()
    yield from (f"setting {name}" for name in catalogue())
    for name in COMMANDS:
        yield from command_lines(f"evolver {name}", load_command(name))


def present():
    return [line for line in dict.fromkeys(_lines()) if not ENGINES_OWN.fullmatch(line)]


def pinned():
    return PINNED.read_text().splitlines()


def lost(old, new):
    """The lines of `old` that no line of `new` honours."""
    changed = [line for line in old if line not in new]
    return [line for line in changed if not any(_extends(line, other) for other in new)]


def _extends(old, new):
    """Whether `new` is the signature `old` with further optional parameters."""
    if old.startswith("evolver "):  # an optional argument is in brackets
        required = re.sub(r"( \[\w+\](\.\.\.)?)+$", "", new)
        return old == required or (new != required and old == re.sub(r"[][]", "", new))
    name, bracket, _ = old.partition("(")
    if not (bracket and new.startswith(name + bracket)):
        return False
    (places, names), (new_places, new_names) = _parameters(old), _parameters(new)
    added = [text for text in (*new_places, *new_names) if text not in (*places, *names)]
    return (
        new_places[: len(places)] == places
        and set(names) <= {*new_places, *new_names}
        and all("=" in text or text.startswith("*") for text in added)
    )


def _parameters(line):
    """The texts of those that may be given by place, and of the others."""
    listed = re.sub(r"<[^<>]*>", lambda found: repr(found[0]), line[line.index("(") :])
    given = ast.parse(f"def f{listed}: pass").body[0].args

    def text(parameter, default):
        return f"{parameter.arg}={ast.unparse(default)}" if default else parameter.arg

    by_place = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(by_place) - len(given.defaults)) + given.defaults
    places = list(map(text, by_place, defaults))
    places[: len(given.posonlyargs)] = (f"/{own}" for own in places[: len(given.posonlyargs)])
    places += [f"*{given.vararg.arg}"] if given.vararg else []
    names = list(map(text, given.kwonlyargs, given.kw_defaults))
    return places, names + ([f"**{given.kwarg.arg}"] if given.kwarg else [])


if __name__ == "__main__":
    known = pinned()
    new = "".join(f"{line}\n" for line in present() if line not in known)
    with PINNED.open("a") as file:
        file.write(new)
    print(new, end="")
