"""What the agent can do. Every tool reads the dossier, or works on one draft."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError, create_model

from evolver.architect import cases, wording
from evolver.architect.dossier import Dossier
from evolver.architect.edits import EditError, Replacement, apply_edits
from evolver.architect.files import Files
from evolver.architect.reply import one_line
from evolver.engine.interfaces import Draft, Slot
from evolver.text.forms import FormError, form_of
from evolver.text.numbers import count
from evolver.text.sections import clip
from evolver.text.strings import truncate

RESULT_CHARS = 8000
_NAMES = ("list", "read", "search", "trace", "compare", "edit", "write", "check", "run", "submit")
_DRAFT = "draft/"
_HITS, _HIT_CHARS = 40, 180
_SEARCHED_TRIALS = 1500  # that one search reads
_NOTE_CHARS = 600


class Refused(Exception):
    """The call cannot be carried out. The message tells the agent what to do instead."""


class Tools:
    """Each of `_NAMES` is a method: its signature and docstring are what the model is given."""

    def __init__(self, slot: Slot, dossier: Dossier, parent: str, trials: int) -> None:
        self._slot = slot
        self._dossier = dossier
        self._parent = parent
        self._files = Files(dossier, parent)
        self._form = form_of(slot.problem.contract.suffix)
        self._made: dict[str, Mapping[str, str]] = {}
        self._trials_left = trials
        self.draft = slot.source(parent)
        self.seen: list[str] = []  # the digests of the tasks that it studied or ran
        self.handed_in: tuple[str, str] | None = None  # the intent, and the notes

    async def call(self, name: object, arguments: object) -> str:
        """Whatever the model asked for, the result is a text for it."""
        try:
            if not isinstance(name, str) or name not in _NAMES:
                raise Refused(f"there is no tool {name!r:.60}; there are: {', '.join(_NAMES)}")
            form = _arguments(name)
            if isinstance(arguments, str) and arguments.strip():
                given = form.model_validate_json(arguments)
            else:
                given = form.model_validate(arguments or {})
            tool: Callable[..., Awaitable[str]] = getattr(self, f"_{name}")
            return clip(await tool(**dict(given)), RESULT_CHARS)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            return f"Error: bad arguments. {'; '.join(fault.lstrip(': ') for fault in faults)}"
        except (Refused, EditError, FormError) as error:
            return f"Error: {error}"

    async def _list(self, path: str = "") -> str:
        """List a folder of the dossier, or the draft."""
        folder = _tidy(path) and f"{_tidy(path)}/"
        known = [name for name in (_DRAFT, *self._files.parts) if name.startswith(folder)]
        if known in ([], [folder]):
            known = [name for name, _ in self._texts(folder)]
        below = (name.removeprefix(folder).partition("/") for name in known)
        names = dict.fromkeys(head + slash for head, slash, _ in below)
        if not names:
            raise Refused(f"there is no folder {path!r:.100}")
        return "\n".join(names)

    async def _read(self, path: str, line: int = 1) -> str:
        """Read a file of the dossier or of the draft, from this line on."""
        wanted = _tidy(path)
        text = next(
            (text for name, text in self._texts(wanted, exact=True) if name == wanted), None
        )
        if text is None:
            raise Refused(f"there is no file {path!r:.100}; see `list`")
        lines, first = text.splitlines(keepends=True), max(1, line) - 1
        end, room = first, RESULT_CHARS - 100
        while end < len(lines) and (end == first or len(lines[end]) <= room):
            end, room = end + 1, room - len(lines[end])
        more = f"\n[lines {first + 1} to {end} of {len(lines)}]" if end < len(lines) else ""
        return "".join(lines[first:end]) + more or f"[it has {len(lines)} lines]"

    async def _search(self, text: str, path: str = "") -> str:
        """Find the lines that hold this text, in any case, in a file or folder or in all files."""
        hits: list[str] = []
        needle = text.lower()
        for name, content in self._texts(_tidy(path)):
            if not name:
                return "\n".join([*hits, "[older traces were not searched; give a path]"])
            for number, line in enumerate(content.splitlines(), 1):
                if (at := line.lower().find(needle)) >= 0:
                    near = line[max(0, at - _HIT_CHARS // 3) :]
                    hits.append(f"{name}:{number}: {truncate(near, _HIT_CHARS)}")
                    if len(hits) == _HITS:
                        return "\n".join([*hits, "[there may be more]"])
        return "\n".join(hits) or "No line holds it."

    async def _trace(self, candidate: str, task: str) -> str:
        """One trial in full, such as of candidate "3" or "draft" on task "t17"."""
        sha, digest = await self._candidate(candidate), self._task(task)
        if digest not in self._dossier.marks(sha):
            raise Refused(f"it has not run {task}")
        self.seen.append(digest)
        return self._files.trace(sha, digest, context=True)

    async def _compare(self, candidate: str, other: str) -> str:
        """Two candidates task by task, such as "7" and "3". Either may be "draft"."""
        dossier = self._dossier
        sha, rival = await self._candidate(candidate), await self._candidate(other)
        both, own, theirs = dossier.compare(sha, rival), dossier.marks(sha), dossier.marks(rival)
        rows = (
            f"{dossier.task_name(task)}: {wording.score(dossier, own[task].value)} against "
            f"{wording.score(dossier, theirs[task].value)}  "
            f"{one_line(dossier.tasks[task].query)[:80]}"
            for task in (*dossier.in_order(both.fixed), *dossier.in_order(both.broken))
        )
        return "\n".join([f"{dossier.name(sha)}: {wording.versus(dossier, sha, rival)}", *rows])

    async def _edit(self, search: str, replace: str, path: str = "") -> str:
        """In a file of the draft, replace text that occurs once. A lone file needs no path."""
        files = self._form.files(self.draft)
        if (name := self._draft_file(path)) not in files:
            raise Refused(f"the draft has no file {name!r:.100}")
        edit = Replacement(*(tuple(t.replace("\r\n", "\n").split("\n")) for t in (search, replace)))
        return await self._write(apply_edits(files[name], [edit]), name)

    async def _write(self, text: str, path: str = "") -> str:
        """Write a whole file of the draft. A lone file needs no path."""
        name = self._draft_file(path)
        self.draft = self._form.source({**self._form.files(self.draft), name: text})
        return f"Written: {_DRAFT}{name}"

    async def _check(self) -> str:
        """Check the draft against the contract."""
        await self._new_and_valid()
        return "The draft is valid."

    async def _run(self, tasks: list[str]) -> str:
        """Try the draft on a few training tasks, such as ["t3", "t17"]. Trials are limited."""
        dossier, digests = self._dossier, list(dict.fromkeys(map(self._task, tasks)))
        sha = await self._candidate("draft")
        new = [task for task in digests if task not in dossier.marks(sha)]
        if len(new) > self._trials_left:
            raise Refused(f"you have {count(self._trials_left, 'trial')} left")
        if new and not self._slot.affords(sha, len(new)):
            raise Refused("the run's budget has no room for so many trials")
        self._trials_left -= len(new)
        self.seen += digests
        await dossier.run(sha, new)
        told, before = [], dossier.marks(self._parent)
        for task in digests:
            case = dossier.case(sha, task)
            was = wording.score(dossier, before[task].value) if task in before else "not run"
            now = cases.summary(dossier, case)
            told.append(f"{dossier.task_name(task)}: {now} The parent: {was}.")
            if dossier.falls_short(dossier.marks(sha)[task]):
                told.append(cases.briefly(case, set()).text)
        return "\n".join([*told, f"Trials left: {self._trials_left}."])

    async def _submit(self, intent: str, notes: str = "") -> str:
        """Hand in the draft, and end. `intent` is one line: what it does differently, and why.
        `notes` are up to 600 characters for whoever writes the next child: what you found out."""
        await self._new_and_valid()
        self.handed_in = one_line(intent), truncate(" ".join(notes.split()), _NOTE_CHARS)
        return "Handed in."

    async def _valid(self) -> str:
        checked = await self._slot.validate(self.draft)
        if checked.rejection:
            raise Refused(f"the draft is not valid. {checked.rejection}")
        return checked.source

    async def _new_and_valid(self) -> None:
        if twin := self._slot.twin(await self._valid()):
            name = self._dossier.name(twin)
            raise Refused(f"but for comments and layout, the draft is the same as {name}")

    async def _candidate(self, name: str) -> str:
        if name.strip() == "draft":
            draft = Draft(source=await self._valid(), parents=(self._parent,), generator="agent")
            return (await self._slot.enter(draft)).sha or ""
        for sha, made in self._dossier.view.candidates.items():
            if str(made.number) == name.strip(" #"):
                return sha
        raise Refused(f"there is no candidate {name!r:.40}; see history.md")

    def _task(self, name: str) -> str:
        if digest := self._dossier.task_named(name.strip()):
            return digest
        raise Refused(f"there is no task {name!r:.40}; they are t1 to t{len(self._dossier.tasks)}")

    def _draft_file(self, path: str) -> str:
        names = list(self._form.files(self.draft))
        name = _tidy(path) if _tidy(path) in names else _tidy(path).removeprefix(_DRAFT)
        if not name and len(names) > 1:
            raise Refused("the draft has several files, so give the path of one")
        return name or names[0]

    def _texts(self, prefix: str, *, exact: bool = False) -> Iterator[tuple[str, str]]:
        """The files at or under a path. An empty name says that the rest would take too long."""
        draft = self._form.files(self.draft).items()
        yield from ((_DRAFT + n, text) for n, text in draft if _within(_DRAFT + n, prefix))
        trials = 0
        for name, part in self._files.parts.items():
            if not (_within(prefix, name) or (_within(name, prefix) and not exact)):
                continue
            if trials >= _SEARCHED_TRIALS:
                yield "", ""
                return
            trials += part.trials
            if name not in self._made:
                self._made[name] = part.make()
            made = self._made[name].items()
            yield from ((name + n, text) for n, text in made if _within(name + n, prefix))


def specifications() -> list[dict[str, Any]]:
    """As Chat Completions takes them."""

    def specification(name: str) -> dict[str, Any]:
        schema = _arguments(name).model_json_schema()
        for field in (schema, *schema["properties"].values()):
            del field["title"]
            field.pop("default", None)
        description = " ".join(getattr(Tools, f"_{name}").__doc__.split())
        return {"name": name, "description": description, "parameters": schema}

    return [{"type": "function", "function": specification(name)} for name in _NAMES]


@cache
def _arguments(name: str) -> type[BaseModel]:
    _, *parameters = inspect.signature(
        getattr(Tools, f"_{name}"), eval_str=True
    ).parameters.values()
    fields: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
    }
    return create_model(name, __config__={"coerce_numbers_to_str": True}, **fields)


def _tidy(path: str) -> str:
    return "/".join(part for part in path.strip().split("/") if part not in ("", "."))


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder and f"{folder.removesuffix('/')}/")
