"""The modes of a protocol, and the one contract that serves them all."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import protocols
from loaders import chain
from loaders.chain.fingerprint import fingerprint
from loaders.chain.rules import Rules
from loaders.chain.seed_class import Method, check_seed_class, find_seed_class
from loaders.chain.syntax import MAX_BRACKET_DEPTH, MAX_CHARACTERS, parse
from loaders.contract import Ask, Checked, Contract, Job, Outcome, Rejection, TaskLimits
from loaders.imports import OPTIONAL_IMPORTS, PROTOCOL_MODULES, STANDARD_IMPORTS
from loaders.runtimes.legacy import run_legacy
from protocols.base import Seed
from sandbox import Sandbox


@dataclass(frozen=True, kw_only=True)
class Mode:
    base: str
    methods: tuple[Method, ...]
    flow: str  # tells the architect what the runtime does with the methods
    run: Callable[[Job, Ask, Sandbox, TaskLimits], Awaitable[Outcome]]
    assess: Callable[[Outcome, float], Mapping[str, float]]


DEFAULT_MODE = "legacy"
MODES = {
    "legacy": Mode(
        base="BaseProtocol",
        methods=(
            Method("perception", ("context",), "dict"),
            Method("cognition", ("query", "perceived_info"), "str"),
            Method("verification", ("answer", "context"), "bool"),
        ),
        flow="""\
It calls perception, passes the dict to cognition, and passes cognition's answer to verification.
If that is true, the answer is graded as it stands. If not, cognition is tried up to twice more with
a note in perceived_info["retry_feedback"]; after that the task has no answer and scores 0.""",
        run=run_legacy,
        assess=lambda outcome, score: {"fitness": score},
    ),
}

_BRIEF = """\
A candidate is one Python 3.11 file. Its last top-level class that derives from {mode.base}
(`from protocols import {mode.base}`) is the protocol, and must define:
{methods}

For each task the runtime builds the class anew, with no arguments. `query` is the task's question
and `context` is all the rest of its text, which may be long or empty.
{mode.flow}

Inherited helpers:
- self._call_llm(messages, temperature=0.0) -> str: the worker model's reply, and the only way to a
  model. `messages` is a list of {{"role": "system" | "user" | "assistant", "content": str}}.
  Equal calls at temperature 0 give equal replies. Not usable in __init__.
- self._extract_code(text) -> str: the code in a reply, without fences.
- self._prepare_prompt_text(text, limit) -> str: at most `limit` characters, cut in the middle.
- self.context_char_limit ({seed.context_char_limit}), self.query_char_limit \
({seed.query_char_limit}): default limits for that.
- self.messages_raw: the task's own chat messages.
You may add methods, functions, classes and constants. Do not define `run` or an inherited helper
method, and define every other `self.` name that you use.

Allowed imports: {imports}.
Refused: any other import, `import *`, `while` (use `for` over a range), async, metaclasses, eval,
exec, compile, open, input, globals, locals, vars, dir, a module's private names, attrgetter,
methodcaller, string.Formatter, get_type_hints, singledispatch, and attributes such as
__class__ or __dict__ (super().__init__() and type(x).__name__ are fine).

Limits for each task: {limits.model_calls} model calls, {limits.memory_mb} MB and \
{limits.protocol_timeout:g} s, not counting waits for the model.
A task that passes a limit or raises an exception scores 0. There are no files and no network, and
nothing is kept between tasks.
The file may have {characters} characters and {brackets} nested brackets."""


@dataclass(frozen=True)
class ProtocolContract:
    name: str  # a key of MODES
    limits: TaskLimits

    def __post_init__(self) -> None:
        if self.name not in MODES:
            raise ValueError(f"unknown mode {self.name!r}; choose from {', '.join(MODES)}")
        if unknown := sorted(set(self.limits.imports) - {*OPTIONAL_IMPORTS, *STANDARD_IMPORTS}):
            offered = ", ".join(OPTIONAL_IMPORTS)
            raise ValueError(f"a protocol cannot import {unknown[0]!r}; choose from {offered}")

    @property
    def suffix(self) -> str:
        return ".py"

    @property
    def identity(self) -> Any:
        return {"mode": self.name, **asdict(self.limits), "imports": sorted(self._libraries)}

    @property
    def _libraries(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*STANDARD_IMPORTS, *self.limits.imports)))

    def brief(self) -> str:
        mode = MODES[self.name]
        return _BRIEF.format(
            mode=mode,
            methods="\n".join(f"- {method}" for method in mode.methods),
            seed=Seed,
            imports=", ".join(self._libraries),
            limits=self.limits,
            characters=MAX_CHARACTERS,
            brackets=MAX_BRACKET_DEPTH,
        )

    def validate(self, source: str) -> Checked:
        mode = MODES[self.name]
        rules = Rules(
            imports=(*self._libraries, *PROTOCOL_MODULES), predefined=tuple(protocols.__all__)
        )
        return chain.validate(
            source, rules, lambda tree: check_seed_class(tree, mode.base, mode.methods)
        )

    def fingerprint(self, source: str) -> str:
        return fingerprint(source)

    async def run(self, job: Job, ask: Ask, sandbox: Sandbox) -> Outcome:
        return await MODES[self.name].run(job, ask, sandbox, self.limits)

    def assess(self, outcome: Outcome, score: float) -> Mapping[str, float]:
        return MODES[self.name].assess(outcome, score)


def contract_for(source: str, limits: TaskLimits, mode: str | None = None) -> Contract:
    """The contract of `mode`, else of the mode that the base class in `source` implies.

    A fault in `source` is left for `validate` to report. An unknown mode or import is a ValueError.
    """
    return ProtocolContract(mode or _mode_of(source), limits)


def _mode_of(source: str) -> str:
    tree = parse(source.removeprefix("\ufeff"))
    seed = None if isinstance(tree, Rejection) else find_seed_class(tree)
    return next((name for name in MODES if seed and MODES[name].base in seed.bases), DEFAULT_MODE)
