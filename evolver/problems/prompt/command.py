"""An agent that is a command. It is the user's own program, so it is not confined."""

from __future__ import annotations

import errno
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

from evolver.errors import BadInput, RunInterrupted
from evolver.problems.prompt.agent import VALUES, Turn, timed_out
from evolver.problems.prompt.process import MOST_OUTPUT, Ended, run_process
from evolver.problems.prompt.staging import PLACEHOLDER, fill
from evolver.settings.models import ModelSettings
from evolver.settings.prompt import PromptSettings
from evolver.text.strings import encodable
from evolver.text.terminal import one_line
from loaders.contract import Host, Outcome
from loaders.door import UNTIMED, Door, Elsewhere, behind_door
from loaders.visit import Visit

_SHELL_SYNTAX = {"|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1"}
_INTERPRETER = re.compile(r"(ba|da|z|k|fi|a)?sh|python[\d.]*|node|perl|ruby")
_SCRIPT_FLAG = re.compile(r"-[A-Za-z]*[ce]|--eval")
_TAKES_A_VALUE = re.compile(r"-[a-z]*o|-[WX]")  # bash -euo pipefail, python -W ignore
_NOT_THE_PROMPT = {69, 75, 126, 127}  # unavailable, try again, not executable, not found
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_JSON_START = re.compile(r"^\{", re.MULTILINE)


class CommandAgent:
    brief = "A program of the user's runs the prompt on each task."

    def __init__(
        self,
        settings: PromptSettings,
        redact: Callable[[str], str],
        models: ModelSettings | None,
        elsewhere: Elsewhere | None = None,
    ) -> None:
        """With `models`, it is given the gateway's address."""
        self._models = models
        self._elsewhere = elsewhere
        self._settings = settings
        self._redact = redact
        self.arguments = _arguments(settings.agent)
        self.takes = frozenset(PLACEHOLDER.findall(settings.agent))
        self.identity = [self.arguments, settings.answer_path, settings.answer_pattern]
        if unknown := sorted(self.takes - VALUES):
            known = ", ".join(f"{{{name}}}" for name in sorted(VALUES))
            raise BadInput(f"--agent has {{{unknown[0]}}}; the placeholders are: {known}")
        self.takes |= {"base_url"} if models else set()
        try:
            self._pattern = re.compile(settings.answer_pattern or "")
        except re.error as error:
            raise BadInput(f"--answer-pattern is no regular expression: {error}") from None

    def require_program(self) -> None:
        program = self.arguments[0]
        here = os.path.join(self._settings.agent_dir or "", program)
        if not shutil.which(here if os.sep in program else program):
            raise BadInput(f"the agent's command {program!r} was not found, or is not executable")

    async def answer(self, turn: Turn, host: Host) -> Outcome:
        if self._models is None:
            return await self._run(turn, None)
        visit = Visit(host, "the agent", self._settings.agent_timeout)
        # It keeps the user's key, which it may read from a file or send to an address of its own.
        key = (os.environ.get("OPENAI_API_KEY") or self._models.api_key or "").strip()
        return await behind_door(visit, partial(self._run, turn), key or None, self._elsewhere)

    async def _run(self, turn: Turn, door: Door | None) -> Outcome:
        settings = self._settings
        values = {name: _as_argument(text) for name, text in turn.values.items()}
        arguments = [fill(argument, values) for argument in self.arguments]
        task = {name: turn.values[name] for name in ("query", "context")}
        prompts = {"prompts": dict(turn.prompts)} if turn.prompts else {}
        stdin = json.dumps({**task, "messages": list(turn.messages), **prompts}).encode() + b"\n"
        seconds = UNTIMED if door else settings.agent_timeout
        environment = self._environment(door) if door else None
        try:
            ended = await run_process(
                arguments, stdin, settings.agent_dir, seconds, turn.descriptors, environment
            )
        except OSError as error:
            hint = "; read long texts from stdin or a file" * (error.errno == errno.E2BIG)
            raise RunInterrupted(f"the agent cannot start: {error}{hint}") from error
        return self._outcome(ended, turn)

    def _environment(self, door: Door) -> dict[str, str]:
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        direct = direct if direct == "*" else f"{direct},127.0.0.1".lstrip(",")
        worker = self._models and self._models.worker_model
        model = {"WORKER_MODEL": worker} if worker else {}
        return {**model, **os.environ, **door.environment, "no_proxy": direct, "NO_PROXY": direct}

    def _outcome(self, ended: Ended, turn: Turn) -> Outcome:
        if len(ended.stdout) > MOST_OUTPUT:
            return Outcome(status="limit", detail=f"the agent printed over {MOST_OUTPUT:,} bytes")
        if ended.code is None:
            return timed_out(self._settings.agent_timeout)
        printed = self._text(ended.stdout)
        if ended.code == 0 and (answer := self._answer_in(printed)) is not None:
            return Outcome(status="answered", answer=answer)
        said = self._text(ended.stderr) or printed
        if folder := turn.values.get("prompt_dir"):  # its name is random
            said = said.replace(folder + os.sep, "")
        fault = f"exited with status {ended.code}" if ended.code else "printed no answer"
        last = [line for line in said.splitlines() if line[:1].strip()][-2:]  # no stack frames
        detail = f"the agent {fault}: {one_line(' '.join(last), 400)}".removesuffix(": ")
        if ended.code in _NOT_THE_PROMPT:
            raise RunInterrupted(detail)
        return Outcome(status="error", detail=detail)

    def _text(self, output: bytes) -> str:
        return self._redact(_COLOUR.sub("", output.decode(errors="replace"))).strip()

    def _answer_in(self, printed: str) -> str | None:
        text: str | None = printed
        if path := self._settings.answer_path:
            text = _at_path(printed, path)
        if text is None or not self._pattern.pattern:
            return text
        matches = list(self._pattern.finditer(text))
        return matches[-1][min(1, self._pattern.groups)] if matches else None


def _arguments(command: str) -> list[str]:
    """Split once, before any value is put in, so that a value is never more than its argument."""
    try:
        arguments = shlex.split(command)
    except ValueError as error:
        raise BadInput(f"--agent cannot be split into arguments: {error}") from None
    if not arguments or PLACEHOLDER.search(arguments[0]):
        raise BadInput("--agent must begin with a program's name")
    if used := sorted(_SHELL_SYNTAX.intersection(arguments)):
        raise BadInput(f"--agent runs with no shell, so {used[0]} means nothing: use a script")
    for at, program in enumerate(arguments, 1):
        if not _INTERPRETER.fullmatch(os.path.basename(program)):
            continue
        flag, script = _inline_script(arguments[at:])
        if flag and VALUES.intersection(PLACEHOLDER.findall(script)):
            raise BadInput(
                f"a placeholder inside `{program} {flag}` would run as code: "
                "pass it as an argument after the script"
            )
    return arguments


def _inline_script(arguments: list[str]) -> tuple[str, str]:
    """Among an interpreter's arguments: a flag such as `-c`, if any, and the first operand."""
    flag = ""
    for before, argument in pairwise(["", *arguments]):
        if _SCRIPT_FLAG.fullmatch(argument):
            flag = argument
        elif not (argument.startswith("-") or _TAKES_A_VALUE.fullmatch(before)):
            return flag, argument
    return "", ""


def _as_argument(text: str) -> str:
    return encodable(text.replace("\0", ""))


def _at_path(printed: str, path: str) -> str | None:
    for start in reversed(list(_JSON_START.finditer(printed))[-200:]):
        with suppress(ValueError, RecursionError, LookupError, TypeError):
            value: Any = json.JSONDecoder().raw_decode(printed, start.start())[0]
            for key in path.split("."):
                value = value[int(key) if isinstance(value, list) else key]
            return value if isinstance(value, str | None) else json.dumps(value)
    return None
