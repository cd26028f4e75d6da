"""The program contract: a file with blocks that evolve, scored by the user's evaluator."""

import contextlib
import sys
import zlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from loaders.chain.syntax import tree_if_python
from loaders.contract import Checked, Host, Job, Outcome, Rejection, Step
from loaders.door import UNTIMED, Door, behind_door, for_clients, variables
from loaders.folders.copies import private_copy
from loaders.programs import checks
from loaders.programs.folder import Folder
from loaders.programs.outcome import outcome_of
from loaders.programs.regions import END, START
from loaders.session import STATUS_OF_FAILURE
from loaders.visit import Visit
from sandbox import STRICT, Child, ChildFailed, Limits, Profile, Sandbox
from sandbox.grants import Grants, advice
from sandbox.profiles import equipped

_FRAME_BYTES = 64 << 20
_SCRATCH_MB = 2048  # the evaluator's own folder, and what it builds
_NEED_MORE = frozenset(("threading", "concurrent", "multiprocessing", "sqlite3", "tempfile"))
_ONLY_COMPUTE = (sys.stdlib_module_names - _NEED_MORE) | {"numpy", "scipy"}
# The server imports these once, where every child would otherwise pay for them.
_PRELOADS = {"numpy": ("numpy",), "scipy": ("numpy", "scipy.optimize", "scipy.spatial")}


@dataclass(frozen=True, kw_only=True)
class ProgramContract:
    seed: str
    suffix: str
    folder: Folder
    native: bool = True
    thresholds: tuple[float, ...] | None = None  # of an OpenEvolve evaluator's cascade
    seconds: float = 300.0
    memory_mb: int = 1024
    imports: tuple[str, ...] = ()  # allowed beyond the standard ones and the seed's
    features: tuple[str, ...] = ()  # metrics that stay out of an OpenEvolve evaluator's mean
    grants: Grants = field(default_factory=Grants)
    models: tuple[str, ...] = ()  # that the evaluator may ask, and how often
    calls: int = 0

    @property
    def name(self) -> str:
        return "program"

    @property
    def identity(self) -> Any:
        optional = {
            "features": self.features,
            "models": self.models and [*self.models, self.calls],
            "grants": self.grants and asdict(self.grants),
            "named": {name: file.sha for name, file in sorted(self.folder.named.items())},
        }
        return {name: value for name, value in optional.items() if value} | {
            "name": self.name,
            "evaluator": self.folder.used,
            "thresholds": self.thresholds,
            "seconds": self.seconds,
            "memory_mb": self.memory_mb,
        }

    def brief(self) -> str:
        checker = checks.checker_for(self.seed, self.suffix, self.imports)
        assert isinstance(checker, checks.Checker), "a run starts from a valid seed"
        rules = [f"A candidate is a program in one {self.suffix} file, which an evaluator scores."]
        if checker.regions.marker_lines:
            rules.append(
                f"Change only the text between {START} and {END}. The markers' lines and all the "
                "text outside them are frozen: keep them exactly, or the child is rejected."
            )
        rules.append("Keep the names, arguments and results of whatever is called from outside.")
        if checker.rules:
            rules.append(
                f"Write Python 3.11. You may import, inside a block: "
                f"{', '.join(checker.rules.imports)}. `while` is allowed. Unless the parent has "
                "them, use no eval, exec, open, async or attributes such as `__dict__`."
            )
        if self.native:
            rules.append(
                "The program may use threads, but has no files. The evaluator is in another "
                "process: return plain data or numpy arrays, from which it works out the score."
            )
        rules.append(f"Limits: {self.seconds:g} s, {self.memory_mb} MB, no network.")
        return "\n".join(f"- {rule}" for rule in rules)

    def validate(self, source: str) -> Checked:
        checker = checks.checker_for(self.seed, self.suffix, self.imports)
        if isinstance(checker, Rejection):
            return Checked(source, checker)
        return checker.validate(source)

    def fingerprint(self, source: str) -> str:
        return checks.fingerprint(source, self.suffix)

    def assess(self, outcome: Outcome, score: float) -> Mapping[str, float]:
        return {"fitness": score}

    async def describe(self, sandbox: Sandbox) -> dict[str, Any]:
        """The evaluator's kind and instances. Raises `ChildFailed` if it is broken."""
        if self.folder.is_shinka:  # it cannot be loaded without being run
            return {"native": False, "instances": []}
        preload = _preload(self.folder.code)
        async with self._evaluator(sandbox, preload, self._draws("instances")) as (child, profile):
            try:
                await child.call("load")
                described: dict[str, Any] = await child.call("describe")
            except ChildFailed as failure:
                cause = self._steady(failure.cause, child, profile)
                raise ChildFailed(
                    failure.kind, " ".join([cause, *advice(cause, profile)])
                ) from None
            return described

    async def run(self, job: Job, host: Host, sandbox: Sandbox) -> Outcome:
        if not self.models:
            return await self._run(job, sandbox, None)
        visit = Visit(host, "the evaluator", self.seconds, self.calls)
        return await behind_door(visit, partial(replace(self, seconds=UNTIMED)._run, job, sandbox))

    async def _run(self, job: Job, sandbox: Sandbox, door: Door | None) -> Outcome:
        preload = _preload(self.folder.code + job.source)
        seed = self._draws(job.context) if self.native else job.seed
        async with contextlib.AsyncExitStack() as stack:
            opening = self._evaluator(sandbox, preload, seed, door)
            evaluator, profile = await stack.enter_async_context(opening)
            children = {"the evaluator": evaluator}
            if self.native:
                children["the program"] = await stack.enter_async_context(
                    sandbox.child(
                        "loaders.programs.program_guest",
                        limits=self._limits(),
                        profile=self._program_profile(job.source),
                        preload=preload,
                        seed=job.seed,
                    )
                )
            try:
                outcome = outcome_of(await self._score(job, evaluator, children.get("the program")))
            except ChildFailed as failure:
                outcome = Outcome(status=STATUS_OF_FAILURE[failure.kind], detail=failure.cause)

        def steady(text: str) -> str:
            return self._steady(text, evaluator, profile)

        steps = [
            Step(f"{who} printed", steady(c.printed)) for who, c in children.items() if c.printed
        ]
        detail = steady(outcome.detail)
        # Many evaluators catch what the sandbox denies, print it, and give a score all the same.
        output = "\n".join([detail, *(step.text for step in steps)])
        hints = advice(output, replace(profile, readable=self.grants.read))
        if self.folder.is_shinka:  # most of them print their private metrics too
            steps = []
        if outcome.status == "answered" and "denied" not in "".join(hints):
            hints = []
        return replace(outcome, detail="\n".join([detail, *hints]).strip("\n"), steps=steps)

    async def _score(self, job: Job, evaluator: Child, program: Child | None) -> Any:
        saved = {"source": job.source, "suffix": self.suffix}
        if self.folder.is_shinka:
            return await evaluator.call("run_script", saved)
        await evaluator.call("load")
        if program is None:
            stages = {"thresholds": self.thresholds, "features": self.features}
            return await evaluator.call("evaluate", saved | stages)

        async def relay(message: Any) -> tuple[bool, Any]:
            try:
                return True, await program.call("call", {"message": message})
            except ChildFailed as failure:
                if failure.kind != "raised":  # the program is gone, and so the trial is over
                    raise
                return False, failure.cause

        await program.call("load", {"source": job.source})
        payload = {"source": job.source, "instance": job.context, "best_answer": job.best_answer}
        return await evaluator.call("score", payload, serve=relay)

    @contextlib.asynccontextmanager
    async def _evaluator(
        self, sandbox: Sandbox, preload: list[str], seed: int, door: Door | None = None
    ) -> AsyncIterator[tuple[Child, Profile]]:
        folder = self.folder
        async with private_copy(str(folder.origin), folder.entries) as copy:
            profile = equipped(
                self.grants, self.memory_mb, workspace=copy.root, hidden=folder.hidden
            )
            if door:
                profile = door.opened_in(profile)
            elif self.models:  # while it is only loaded, it may build a client but not use it
                profile = for_clients(profile, variables("http://127.0.0.1:0/v1", "none"))
            async with sandbox.child(
                "loaders.programs.evaluator_guest",
                limits=replace(self._limits(), scratch_mb=_SCRATCH_MB),
                profile=profile,
                preload=preload,
                seed=seed,
            ) as child:
                child.post("prepare", {"path": str(copy.root / folder.home / folder.evaluator)})
                yield child, profile

    def _program_profile(self, source: str) -> Profile:
        """The strict one starts faster, and serves a program that only computes."""
        tree = tree_if_python(source)
        imported = checks.imported_roots(tree) if tree else set()
        if imported <= _ONLY_COMPUTE and not self.grants:
            return STRICT
        judges = (self.folder.origin / name for name in self.folder.used)
        return equipped(self.grants, self.memory_mb, hidden=(*judges, *self.folder.hidden))

    def _steady(self, text: str, evaluator: Child, profile: Profile) -> str:
        """Without the random names of folders, which would reach the architect's prompt."""
        copy = Path(profile.workspace or "")
        for folder in (evaluator.scratch, copy / self.folder.home, copy):
            text = text.replace(str(folder), ".")
        return self.grants.masked(text)

    def _draws(self, instance: str) -> int:
        """A seed that is the same for every candidate, and that no program can work out."""
        return zlib.crc32((self.folder.used[self.folder.evaluator] + instance).encode())

    def _limits(self) -> Limits:
        return Limits(wall_seconds=self.seconds, memory_mb=self.memory_mb, frame_bytes=_FRAME_BYTES)


def _preload(code: str) -> list[str]:
    wanted = (modules for name, modules in _PRELOADS.items() if name in code and find_spec(name))
    return [module for modules in wanted for module in modules]
