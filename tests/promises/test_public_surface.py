"""What was released keeps working. `surface.txt` may gain lines, and never lose one."""

import dataclasses
import inspect
from pathlib import Path

import evolver
import protocols
from evolver.cli.app import COMMANDS, load_command
from evolver.engine import interfaces
from evolver.inspection.run import Run
from evolver.runs.optimize.result import OptimizationResult
from evolver.serving.loaded import LoadedProtocol
from evolver.settings.schema import catalogue

RETURNED = (Run, LoadedProtocol, OptimizationResult)
IMPLEMENTED = (
    interfaces.Generator,
    interfaces.Evaluator,
    interfaces.Selector,
    interfaces.Controller,
)
HELPERS = ("__init__", "_call_llm", "_extract_code", "_prepare_prompt_text")


def signature(function):
    full = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in full.parameters.values()]
    return str(inspect.Signature(bare))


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


def command_lines(name, command):
    arguments = [p.metavar or p.name for p in command.params if p.param_type_name == "argument"]
    yield " ".join([name, *arguments])
    for option in command.params:
        if option.param_type_name == "option":
            yield from (f"{name} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for member, inner in getattr(command, "commands", {}).items():
        yield from command_lines(f"{name} {member}", inner)


def surface():
    for package in (evolver, protocols):
        for name in package.__all__:
            yield from python_lines(f"{package.__name__}.{name}", getattr(package, name))
    for kind in (*RETURNED, *IMPLEMENTED):
        yield from python_lines(kind.__name__, kind)
    yield from (f"setting {name}" for name in catalogue())
    for name in COMMANDS:
        yield from command_lines(f"evolver {name}", load_command(name))


def test_nothing_public_is_lost_and_nothing_is_added_unnoticed():
    pinned = set(Path(__file__).with_name("surface.txt").read_text().splitlines())
    present = set(surface())
    assert not sorted(pinned - present), "released, and gone or changed"
    assert not sorted(present - pinned), "new: add it to surface.txt"
