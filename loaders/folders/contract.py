"""Candidates that are files of a folder, and the contract by which a command scores them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Any

from loaders import bundle
from loaders.contract import Checked, Host, Job, Outcome, Step
from loaders.door import Door, behind_door
from loaders.folders import outline, rules
from loaders.folders.copies import Entry
from loaders.folders.workspace import Workspace
from loaders.programs import results
from loaders.programs.outcome import outcome_of
from loaders.session import STATUS_OF_FAILURE
from loaders.visit import Visit
from sandbox import Sandbox
from sandbox.command import Ran

INSTANCE, BEST_ANSWER = "EVOLVER_INSTANCE", "EVOLVER_BEST_ANSWER"  # each names a file

_OUTPUT_CHARS = 6000  # of each stream
_MORE = {"timeout": " (--program-timeout)", "memory": " (--memory-mb)"}


@dataclass(frozen=True, kw_only=True)
class FolderContract:
    """All of a contract that does not depend on what the command is for."""

    workspace: Workspace
    seed: str
    globs: tuple[str, ...] = ()
    only: str | None = None  # the one file that evolves, where a candidate is its text alone

    @property
    def suffix(self) -> str:
        return (PurePosixPath(self.only).suffix or ".txt") if self.only else bundle.SUFFIX

    @cached_property
    def identity(self) -> Any:
        workspace, evolving = self.workspace, self.files(self.seed)
        return {
            "command": workspace.command,
            "frozen": {p: h for p, h in workspace.snapshot.hashes.items() if p not in evolving},
            "grants": asdict(workspace.grants),
            "seconds": workspace.seconds,
            "memory_mb": workspace.memory_mb,
        }

    def files(self, source: str) -> dict[str, str]:
        return {self.only: source} if self.only else bundle.unpack(source)

    def whole(self, source: str) -> dict[str, Entry]:
        """The folder with this candidate in it."""
        return self.workspace.snapshot.with_files(self.files(source))

    def references(self) -> dict[str, str]:
        return outline.references(self.workspace, self.files(self.seed))

    def validate(self, source: str) -> Checked:
        if self.only:
            return self._rules.validate_file(self.only, source)
        return self._rules.validate(source)

    def fingerprint(self, source: str) -> str:
        return rules.fingerprint(self.files(source).items())

    def assess(self, outcome: Outcome, score: float) -> Mapping[str, float]:
        return {"fitness": score}

    def briefing(self, *purpose: str) -> str:
        """The rules, with the lines that say what the command does, and the folder's map."""
        limits = f"Limits: {self.workspace.seconds:g} s, {self.workspace.memory_mb} MB, no network."
        lines = "\n".join(f"- {rule}" for rule in (*purpose, *self._rules.brief(), limits))
        return f"{lines}\n\nThe folder:\n{self._map}"

    @cached_property
    def _rules(self) -> rules.FolderRules:
        return rules.FolderRules(self.workspace.snapshot, self.files(self.seed), self.globs)

    @cached_property
    def _map(self) -> str:
        return outline.folder_map(self.workspace, self.files(self.seed))


@dataclass(frozen=True, kw_only=True)
class CommandContract(FolderContract):
    """The command's last line is the score."""

    models: tuple[str, ...] = ()  # that it may ask, and how often
    calls: int = 0

    @cached_property
    def identity(self) -> Any:
        asks = {"models": self.models, "calls": self.calls} if self.models else {}
        return super().identity | asks

    @property
    def name(self) -> str:
        return "program"

    @property
    def warm_start(self) -> bool:
        return BEST_ANSWER in self.workspace.command

    def brief(self) -> str:
        return self.briefing(
            "A candidate is a version of a project's folder. In a fresh copy of it, this command "
            f"builds, tests and scores the candidate: {self.workspace.command}",
            "If the command fails, so does the candidate. Keep the names, arguments and results of "
            "whatever is called from outside, and use only libraries that the project has.",
        )

    async def run(self, job: Job, host: Host, sandbox: Sandbox) -> Outcome:
        if not self.models:
            return await self._run(job, sandbox, None)
        visit = Visit(host, "the command", self.workspace.seconds, self.calls)
        return await behind_door(visit, partial(self._run, job, sandbox))

    async def _run(self, job: Job, sandbox: Sandbox, door: Door | None) -> Outcome:
        given = {INSTANCE: job.context} if job.context else {}
        given |= {BEST_ANSWER: job.best_answer} if self.warm_start else {}
        files, stdin = self.files(job.source), job.context and f"{job.context}\n"
        ran = await self.workspace.run(sandbox, files, stdin=stdin, given=given, door=door)
        if ran.failure:
            return failed(ran)
        before, _, last = ran.stdout.rstrip().rpartition("\n")
        if (report := _report(last)) is None:
            detail = "the command's last line must be a number, or a JSON object with `score`"
            return Outcome(
                status="error", detail=f"{detail}\n{_output(ran) or 'It printed nothing.'}"
            )
        printed = _output(replace(ran, stdout=before))
        return replace(
            outcome_of(report), steps=[Step("the command printed", printed)] * bool(printed)
        )


def failed(ran: Ran) -> Outcome:
    """The cause and its remedies first, since a long text is cut from its end."""
    assert ran.failure
    cause, *hints = ran.failure.cause.split("\n")
    lines = (f"the command {cause}{_MORE.get(ran.failure.kind, '')}", *hints, _output(ran))
    return Outcome(status=STATUS_OF_FAILURE[ran.failure.kind], detail="\n".join(lines).rstrip())


def _report(line: str) -> dict[str, Any] | None:
    try:
        value = json.loads(line) if line.lstrip().startswith("{") else float(line)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, dict) and "score" not in value:
        return None
    return results.from_native(value, as_json=True)


def _output(ran: Ran) -> str:
    """A compiler's first error matters most, and a test runner's last lines."""
    streams = (text.strip() for text in (ran.stderr, ran.stdout))
    return "\n".join(results.shortened(text, _OUTPUT_CHARS) for text in streams if text)
