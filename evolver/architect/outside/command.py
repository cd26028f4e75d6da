"""`--architect-command`: the user's own agent writes each child, in a fresh folder."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from archive.events import Fault
from evolver.architect.files import Files
from evolver.architect.outside.brief import brief
from evolver.architect.outside.child import read_child
from evolver.architect.outside.mirror import Mirror
from evolver.architect.outside.seal import Outside
from evolver.architect.prompt import Prompts
from evolver.architect.reply import one_line, stated_intent, summarise
from evolver.engine.interfaces import Draft, Parents, Slot
from evolver.errors import BadInput, RunInterrupted
from evolver.settings.architect import COMMAND
from evolver.settings.groups import Settings
from evolver.text.forms import form_of
from evolver.text.sections import Quote, Section

_TRIES = 2  # of a command that fails, before the run stops
_OUTPUT_BYTES = 4000  # the end of what it printed, which is kept
# It ends the group once its input closes, which also happens when we are killed.
_WATCHDOG = 'read _; kill -s KILL -- "-$0"'


class CommandArchitect(Outside):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.architect
        if not (settings.architect.architect_command or "").strip():
            raise BadInput("name the agent that writes children, with --architect-command COMMAND")

    @cached_property
    def _mirror(self) -> Mirror:
        return Mirror()

    async def propose(self, slot: Slot, parents: Parents) -> Draft:
        journal, advice = self.services.journal, await slot.advice(parents)
        parent = source = slot.source(parents.shas[0])
        fault, intent = None, ""
        turns: list[dict[str, Any]] = []
        shown: tuple[str, ...] = ()
        for turn in range(self._settings.repairs + 1):
            extra = (*advice.sections, *_rejection(fault))
            prompts = Prompts(slot, parents, extra, self._settings)
            name = f"command/{slot.number}/{turn}"
            if (left := journal.decision(name)) is None:
                left = await self._session(slot, prompts, source)
                journal.set_decision(name, left)
            shown, intent = tuple(left["shown"]), intent or stated_intent(left["output"])
            if left["source"]:
                source = journal.database.text(left["source"])
                found = (await slot.validate(source)).rejection
                fault = Fault(found.stage, found.line, found.message) if found else None
            else:
                fault = Fault("reply", None, left["unreadable"])
            turns.append({"text": left["output"], "fault": fault and fault.message, "tools": []})
            if not fault:
                break
        return Draft(
            source=source,
            parents=parents.shas,
            generator=COMMAND,
            intent=intent or summarise(parent, source),
            fault=fault,
            flags=self.flags(source),
            shown=shown,
            notes={**advice.notes, "turns": turns},
        )

    async def _session(self, slot: Slot, prompts: Prompts, source: str) -> dict[str, Any]:
        """What the agent made of `source`. Its failing is an outage, and not a result."""
        settings, form = self._settings, form_of(slot.problem.contract.suffix)
        own = form.files(source)
        brief_name, dossier = (_free(name, own) for name in ("BRIEF.md", "dossier"))
        how = (
            f"Edit {'the files' if len(own) > 1 else next(iter(own))} in this folder, in place: "
            f"what you leave is the child. You have {settings.architect_command_timeout:g} "
            "seconds. End by printing one line: `INTENT: ` and what the child does differently."
        )
        text, shown = brief(prompts, f"{dossier}/", how, settings.prompt_chars)
        for _ in range(_TRIES):
            with tempfile.TemporaryDirectory(
                prefix="evolver-agent-", ignore_cleanup_errors=True
            ) as scratch:
                folder = Path(scratch)
                form.write(source, folder)
                (folder / brief_name).write_text(text, encoding="utf-8", errors="replace")
                self._mirror.update(Files(prompts.evidence.dossier, prompts.evidence.sha))
                self._mirror.copy_to(folder / dossier)
                failure, output = await self._run(folder, folder / brief_name)
                if failure:
                    cause = f"{failure}: {one_line(output[-200:])}".removesuffix(": ")
                    slot.notify(f"The architect's command {cause}")
                    continue
                left = {"output": output, "shown": shown, "source": None}
                try:
                    child = read_child(form, folder, source, skip=(brief_name, dossier))
                except BadInput as error:
                    return left | {"unreadable": str(error).replace(f"{folder}{os.sep}", "")}
                return left | {"source": self.services.journal.database.put_text(child)}
        raise RunInterrupted(f"--architect-command failed {_TRIES} times in a row; it {cause}")

    async def _run(self, folder: Path, brief: Path) -> tuple[str, str]:
        """How it failed, if it did, and the end of its output."""
        seconds = self._settings.architect_command_timeout
        # Our own variables may name the tasks' file and the run's folder.
        env = {k: v for k, v in os.environ.items() if not k.startswith(("EVOLVER_", "OLDPWD"))}
        async with AsyncExitStack() as stack:
            output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            agent = await asyncio.create_subprocess_shell(
                self._settings.architect_command or "",
                cwd=folder,
                env=env | {"PWD": str(folder)},
                stdin=stack.enter_context(brief.open("rb")),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            stack.push_async_callback(agent.wait)
            watchdog = await asyncio.create_subprocess_exec(
                *("sh", "-c", _WATCHDOG, str(agent.pid)),
                stdin=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.push_async_callback(watchdog.communicate, b"\n")
            try:
                async with asyncio.timeout(seconds):
                    status = await agent.wait()
            except TimeoutError:
                return f"took over {seconds:g} s (--architect-command-timeout)", _end(output)
            return f"exited with status {status}" if status else "", _end(output)


def _end(output: IO[bytes]) -> str:
    size = os.fstat(output.fileno()).st_size
    data = os.pread(output.fileno(), _OUTPUT_BYTES, max(0, size - _OUTPUT_BYTES))
    return data.decode(errors="replace").strip()


def _free(name: str, files: Mapping[str, str]) -> str:
    """A name that the candidate does not use."""
    taken = {path.partition("/")[0].casefold() for path in files}
    while name.casefold() in taken:
        name = f"_{name}"
    return name


def _rejection(fault: Fault | None) -> list[Section]:
    if fault is None:
        return []
    where = f" at line {fault.line}" if fault.line else ""
    quote = Quote(f"The {fault.stage} check failed{where}", fault.message, weight=8)
    text = "The folder holds that child, and not the parent. Repair it, and keep its idea."
    return [Section("Your child was rejected", text, [quote])]
