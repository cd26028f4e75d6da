"""The contract of an application: a command that reads a task and prints its answer."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from loaders.contract import Host, Job, Outcome, Step
from loaders.door import Door, behind_door
from loaders.folders.contract import FolderContract, failed
from loaders.folders.residents import residents
from loaders.programs.results import shortened
from loaders.visit import Visit
from sandbox import Sandbox
from sandbox.command import Ran

_LOG_CHARS = 4000
_ONE_TASK = (
    "It gets a JSON object with query, context and messages on stdin, and prints the answer."
)
_MANY_TASKS = (
    "Each line on its stdin is a task: a JSON object with query, context and messages. For each it "
    'prints one line, {"answer": "..."}. Keep nothing from one task to the next.'
)
_NO_ANSWER = '. Under --stay-up it must read one line, and print {"answer": "..."} on one line'


@dataclass(frozen=True, kw_only=True)
class ApplicationContract(FolderContract):
    models: tuple[str, ...]  # that it may name; the first is the worker
    calls: int
    stay_up: int = 0  # processes of one candidate; with 0, each task has its own

    @property
    def name(self) -> str:
        return "application"

    @cached_property
    def identity(self) -> Any:
        own = {"models": self.models, "calls": self.calls, "stays_up": bool(self.stay_up)}
        return super().identity | own

    def brief(self) -> str:
        return self.briefing(
            "A candidate is a version of an application's folder. Its prompts and its code may "
            f"both change. In a fresh copy of it, this command runs: {self.workspace.command}",
            _MANY_TASKS if self.stay_up else f"{_ONE_TASK} All that is on stdout is graded.",
            f"It may make {self.calls} model calls for a task, through the client that it has, and "
            f"name only these models: {', '.join(self.models)}. The traces show those calls.",
            "A task on which the command fails scores 0. Use only libraries that the project has, "
            "and put no task's answer in any file.",
        )

    async def run(self, job: Job, host: Host, sandbox: Sandbox) -> Outcome:
        workspace, files, task = self.workspace, self.files(job.source), _line(job)
        visit = Visit(host, "the application", workspace.seconds, self.calls)
        environment = {"WORKER_MODEL": self.models[0]}
        if not self.stay_up:

            async def once(door: Door) -> Outcome:
                ran = await workspace.run(
                    sandbox, files, stdin=task, environment=environment, door=door
                )
                return _outcome(ran)

            return await behind_door(visit, once)

        async with residents(sandbox).one(job.source, self.stay_up) as resident:

            async def again(door: Door) -> Outcome:
                was_up = resident.is_up
                ran = await resident.answer(workspace, files, environment, task)
                if ran.failure and was_up and not visit.has_called:
                    # An earlier task may have left it in that state.
                    ran = await resident.answer(workspace, files, environment, task)
                return _outcome(ran)

            outcome = await resident.door.admit(visit, again)
        if outcome.status == "timeout":
            return replace(outcome, detail=outcome.detail + _NO_ANSWER)
        return outcome


def _line(job: Job) -> str:
    plain = {"role": "user", "content": "\n\n".join(filter(None, (job.context, job.query)))}
    messages = [dict(message) for message in job.messages] or [plain]
    return json.dumps({"query": job.query, "context": job.context, "messages": messages}) + "\n"


def _outcome(ran: Ran) -> Outcome:
    if ran.failure:
        return failed(ran)
    log = shortened(ran.stderr.strip(), _LOG_CHARS)
    steps = [Step("the application logged", log)] if log else []
    if answer := ran.stdout.strip():
        return Outcome(status="answered", answer=answer, steps=steps)
    return Outcome(status="blocked", detail="the application printed no answer", steps=steps)
