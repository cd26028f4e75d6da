"""The modes of a protocol, and the one contract that serves them all."""

import ast
import textwrap
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import protocols
from loaders import chain
from loaders.chain.fingerprint import fingerprint
from loaders.chain.model_use import check_model_use
from loaders.chain.rules import Rules
from loaders.chain.seed_class import Method, check_seed_class, find_seed_class
from loaders.chain.slips import mend_slips
from loaders.chain.syntax import MAX_BRACKET_DEPTH, MAX_CHARACTERS, parse
from loaders.contract import Checked, Contract, Host, Job, Outcome, Rejection, TaskLimits
from loaders.imports import OPTIONAL_IMPORTS, PROTOCOL_MODULES, SEED_IMPORTS, STANDARD_IMPORTS
from loaders.runtimes.cas import assess_cas, run_cas
from loaders.runtimes.legacy import run_legacy
from loaders.runtimes.sanitize import MAX_TESTS
from loaders.runtimes.tdg import assess_tdg, run_tdg
from loaders.session import MOST_EXAMPLES
from protocols.base import Seed
from sandbox import Sandbox


@dataclass(frozen=True, kw_only=True)
class Mode:
    base: str
    methods: tuple[Method, ...]
    flow: str  # tells the architect what the runtime does with the methods
    run: Callable[[Job, Host, Sandbox, TaskLimits], Awaitable[Outcome]]
    assess: Callable[[Outcome, float], Mapping[str, float]]
    environment: str = ""  # tells the architect where generated code runs
    mends_slips: bool = False


_GENERATED_CODE = """

Generated code runs in a fresh process with no `self`, at most {limits.sandbox_timeout:g} s a run.
The worker that writes it knows only what your prompts tell it, so pass on what it needs of this:
- CONTEXT and QUERY hold the task's texts. json, math and re are already imported.
- _oracle(prompt, return_type) asks the worker and returns a bool, int, float or str; it raises
  ValueError if the reply holds none. It sees only `prompt`. Each use is one of the task's calls.
- The rules above on imports and refused names hold, but `while`, pydantic and networkx are allowed,
  and these are not: {seed_imports}.
- Fences, unused refused imports and definitions of _oracle are removed first.
Your methods may also add code of their own to what the worker wrote."""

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
    "cas": Mode(
        base="BaseCaSCompiler",
        methods=(
            Method("compile_sandbox", ("context",), "str"),
            Method("generate_solver", ("query", "sandbox_schema"), "str"),
        ),
        flow="""\
Both methods return Python source: the generated code.
1. compile_sandbox returns the sandbox: code that holds the context's facts and rules. If it is
   empty or does not run, the worker is asked once to fix it; if it still fails, the task scores 0.
2. generate_solver gets the sandbox's source as `sandbox_schema`, and returns a solver, which runs
   after the sandbox in the same namespace and must set FINAL_ANSWER at the top level. That value
   is graded: as JSON if it is a list or a dict, else as str(FINAL_ANSWER).
3. If the solver fails or sets nothing, generate_solver is called up to twice more, with the error
   and the failed code appended to `query`. After that the worker is asked for a direct answer,
   with a fixed prompt (metric used_fallback).
Ties in score are broken by fitness: 0.8 correct + 0.1 executed (a solver gave the answer) +
0.1 compiled (the sandbox ran).""",
        run=run_cas,
        assess=assess_cas,
        environment=_GENERATED_CODE,
    ),
    "tdg": Mode(
        base="BaseTDGCompiler",
        methods=(
            Method("compile_tests", ("context", "query"), "str", calls_model=True),
            Method(
                "generate_answer",
                ("context", "query", "messages_raw=None"),
                "str",
                calls_model=True,
            ),
        ),
        flow=f"""\
Both methods must call self._call_llm, directly or through your own helpers.
1. compile_tests returns generated code: up to {MAX_TESTS} top-level `def test_*(answer)` functions,
   where `answer` is a str. A test fails if it raises or returns False. Unsafe tests are dropped.
   If the file does not load, the worker is asked once to fix it.
2. generate_answer returns the draft; if that is empty, the worker is asked for a direct answer
   (metric used_fallback). With no usable tests, or if compile_tests raised, the draft is graded.
3. Each test runs alone. While any fails, up to twice, a fixed prompt shows the worker the task, the
   answer, the tests and their messages, and asks for a better answer. The answer that passes most
   tests is graded, so a wrong test can spoil a right draft.
4. The tests run once more, on that answer with its letters and digits scrambled.
Ties in score are broken by fitness: 0.55 correct + 0.25 test_pass_rate + 0.15 executed + 0.05
compiled - 0.5 false_positive (all tests passed a wrong answer) - 0.2 wrong_answer_pass_rate (the
share of tests that passed in step 4).""",
        run=run_tdg,
        assess=assess_tdg,
        environment=_GENERATED_CODE,
        mends_slips=True,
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
  Equal calls at temperature 0 give equal replies. Not usable in __init__. It also takes
  max_tokens=, and response_format= as the OpenAI API does.{models}
- self._call_many(conversations, temperature=0.0) -> list[str]: a reply to each list of messages,
  all asked at once, as for a vote or for the parts of a long context. Each counts as a call.
- self._examples(count=3, like="") -> list[dict]: up to {examples} solved train tasks for a few-shot
  prompt, each with "query", "context" and "answer". Those most like the text `like` come first. The
  task at hand and its group are never among them. Use this, and put no answers in the file.{tools}
- self._extract_code(text) -> str: the code in a reply, without fences.
- self._prepare_prompt_text(text, limit) -> str: at most `limit` characters, cut in the middle.
- self.context_char_limit ({seed.context_char_limit}), self.query_char_limit \
({seed.query_char_limit}): default limits for that.
- self.messages_raw: the task's own chat messages; empty if it did not come as a chat. Only these
  hold a task's images, in a `content` that is a list of parts; _call_llm takes them as they are.
You may add methods, functions, classes and constants. Do not define `run` or `_call_llm`,
and define every other `self.` name that you use.

Allowed imports: {imports}.
Refused: any other import, `import *`, `while` (use `for` over a range), async, metaclasses, eval,
exec, compile, open, input, globals, locals, vars, dir, a module's private names, attrgetter,
methodcaller, string.Formatter, get_type_hints, singledispatch, and attributes such as
__class__ or __dict__ (super().__init__() and type(x).__name__ are fine).

Limits for each task: {limits.model_calls} model calls, {limits.memory_mb} MB and \
{limits.protocol_timeout:g} s, not counting waits for the model.
A task that passes a limit or raises an exception scores 0. There are no files and no network, and
nothing is kept between tasks. Within one, your methods share attributes of `self`.
The file may have {characters} characters and {brackets} nested brackets.{environment}"""


_TOOLS = """
- self._call_tool(name, *args, **kwargs): what one of the user's functions below returns. Arguments
  and results are JSON data, and a failure raises RuntimeError. At most {most} calls a task.
{tools}"""
_SINCE_RELEASE = ("models", "tools", "tool_calls")


@dataclass(frozen=True)
class ProtocolContract:
    name: str  # a key of MODES
    limits: TaskLimits

    def __post_init__(self) -> None:
        if self.name not in MODES:
            raise ValueError(f"unknown mode {self.name!r}; choose from {', '.join(MODES)}")
        known = {*OPTIONAL_IMPORTS, *SEED_IMPORTS, *STANDARD_IMPORTS}
        if unknown := sorted(set(self.limits.imports) - known):
            offered = ", ".join(OPTIONAL_IMPORTS)
            raise ValueError(f"a protocol cannot import {unknown[0]!r}; choose from {offered}")

    @property
    def suffix(self) -> str:
        return ".py"

    @property
    def identity(self) -> Any:
        limits = asdict(self.limits)
        for name in _SINCE_RELEASE:  # at its default it must leave keys as they were
            if limits[name] == getattr(TaskLimits, name):
                del limits[name]
        return {"mode": self.name, **limits, "imports": sorted(self._libraries)}

    @property
    def _libraries(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*STANDARD_IMPORTS, *self.limits.imports)))

    def brief(self) -> str:
        mode, limits = MODES[self.name], self.limits
        tools = textwrap.indent("\n".join(limits.tools), "    ")
        models = ", ".join(limits.models)
        return _BRIEF.format(
            models=models and f" model= may be one of: {models}.",
            tools=tools and _TOOLS.format(most=limits.tool_calls, tools=tools),
            examples=MOST_EXAMPLES,
            mode=mode,
            methods="\n".join(f"- {method}" for method in mode.methods),
            seed=Seed,
            imports=", ".join(sorted({*self._libraries, *SEED_IMPORTS})),
            limits=self.limits,
            characters=MAX_CHARACTERS,
            brackets=MAX_BRACKET_DEPTH,
            environment=mode.environment.format(
                limits=self.limits, seed_imports=", ".join(SEED_IMPORTS)
            ),
        )

    def validate(self, source: str) -> Checked:
        mode = MODES[self.name]
        rules = Rules(
            imports=(*self._libraries, *SEED_IMPORTS, *PROTOCOL_MODULES),
            predefined=tuple(protocols.__all__),
        )

        def check_contract(tree: ast.Module) -> Rejection | None:
            rejection = check_seed_class(tree, mode.base, mode.methods)
            return rejection or check_model_use(tree, mode.methods)

        checked = chain.validate(source, rules, check_contract)
        if not (checked.rejection and mode.mends_slips):
            return checked
        text = source.removeprefix("\ufeff")
        mended = mend_slips(text, rules, mode.methods)
        again = checked if mended == text else chain.validate(mended, rules, check_contract)
        if again.rejection is None:
            return again
        # The fault that is left is the one to report, if its line is still the author's.
        same_lines = mended.count("\n") == text.count("\n")
        return Checked(source, again.rejection) if same_lines else checked

    def fingerprint(self, source: str) -> str:
        return fingerprint(source)

    async def run(self, job: Job, host: Host, sandbox: Sandbox) -> Outcome:
        return await MODES[self.name].run(job, host, sandbox, self.limits)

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
