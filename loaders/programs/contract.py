"""The program contract: a file with blocks that evolve, scored by the user's evaluator."""

import contextlib
import math
import zlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from loaders.contract import Ask, Checked, Job, Outcome, Rejection, Step
from loaders.programs import checks
from loaders.programs.folder import Folder
from loaders.programs.regions import END, START
from loaders.session import STATUS_OF_FAILURE
from sandbox import Child, ChildFailed, Limits, Profile, Sandbox

_FRAME_BYTES = 64 << 20
_MOST_METRICS = 100
_FEEDBACK_CHARS = 20_000
_OURS = ("score", "fitness", "tokens", "calls")  # an evaluator's metric of such a name is renamed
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

    @property
    def name(self) -> str:
        return "program"

    @property
    def identity(self) -> Any:
        return {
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
                "The program has one thread and no files. The evaluator is in another process: "
                "return plain data or numpy arrays, from which it works out the score itself."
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
        preload = _preload(self.folder.code)
        async with self._evaluator(sandbox, preload, self._draws("instances")) as evaluator:
            await self._load(evaluator)
            described: dict[str, Any] = await evaluator.call("describe")
            return described

    async def run(self, job: Job, ask: Ask, sandbox: Sandbox) -> Outcome:
        preload = _preload(self.folder.code + job.source)
        seed = self._draws(job.context) if self.native else job.seed
        async with contextlib.AsyncExitStack() as stack:
            evaluator = await stack.enter_async_context(self._evaluator(sandbox, preload, seed))
            children = {"the evaluator": evaluator}
            if self.native:
                entry = "loaders.programs.program_guest"
                children["the program"] = await stack.enter_async_context(
                    sandbox.child(entry, limits=self._limits(), preload=preload, seed=job.seed)
                )
            try:
                await self._load(evaluator)
                outcome = _outcome(await self._score(job, evaluator, children.get("the program")))
            except ChildFailed as failure:
                outcome = Outcome(status=STATUS_OF_FAILURE[failure.kind], detail=failure.cause)

        def steady(text: str) -> str:
            """Without the random names of folders, which would reach the architect's prompt."""
            return text.replace(str(evaluator.scratch), ".").replace(str(self.folder.copy()), ".")

        steps = [
            Step(f"{who} printed", steady(c.printed)) for who, c in children.items() if c.printed
        ]
        return replace(outcome, detail=steady(outcome.detail), steps=steps)

    async def _score(self, job: Job, evaluator: Child, program: Child | None) -> Any:
        if program is None:
            payload = {"source": job.source, "suffix": self.suffix, "thresholds": self.thresholds}
            return await evaluator.call("evaluate", payload)

        async def relay(message: Any) -> tuple[bool, Any]:
            try:
                return True, await program.call("call", {"message": message})
            except ChildFailed as failure:
                if failure.kind != "raised":  # the program is gone, and so the trial is over
                    raise
                return False, failure.cause

        await program.call("load", {"source": job.source})
        payload = {"source": job.source, "instance": job.context}
        return await evaluator.call("score", payload, serve=relay)

    @contextlib.asynccontextmanager
    async def _evaluator(
        self, sandbox: Sandbox, preload: list[str], seed: int
    ) -> AsyncIterator[Child]:
        copy = self.folder.copy()
        async with sandbox.child(
            "loaders.programs.evaluator_guest",
            limits=self._limits(),
            profile=Profile(wide=True, readable=(copy,)),
            preload=preload,
            seed=seed,
        ) as child:
            # Its working folder can be written to, and yet `open("data.csv")` finds the task's.
            for name in self.folder.entries if child.scratch else ():
                if child.scratch and not name.startswith("evolved_program"):
                    with contextlib.suppress(OSError):  # Windows may allow no links
                        (child.scratch / name).symlink_to(copy / name)
            yield child

    async def _load(self, evaluator: Child) -> None:
        await evaluator.call("load", {"path": str(self.folder.copy() / self.folder.evaluator)})

    def _draws(self, instance: str) -> int:
        """A seed that is the same for every candidate, and that no program can work out."""
        return zlib.crc32((self.folder.used[self.folder.evaluator] + instance).encode())

    def _limits(self) -> Limits:
        return Limits(wall_seconds=self.seconds, memory_mb=self.memory_mb, frame_bytes=_FRAME_BYTES)


def _preload(code: str) -> list[str]:
    wanted = (modules for name, modules in _PRELOADS.items() if name in code and find_spec(name))
    return [module for modules in wanted for module in modules]


def _outcome(report: Any) -> Outcome:
    """A program that shares its evaluator's process could have sent anything."""
    match report:
        case {
            "score": float() | None as score,
            "metrics": dict(numbers),
            "texts": dict(texts),
            "answer": str(answer),
        } if score is None or math.isfinite(score):
            pass
        case _:
            raise ChildFailed("bad frame", "sent something other than an evaluation")
    metrics = {
        f"evaluator_{name}" if name in _OURS else name[:100]: value
        for name, value in list(numbers.items())[:_MOST_METRICS]
        if isinstance(value, float)
    }
    lines = (text if name == "feedback" else f"{name}: {text}" for name, text in texts.items())
    detail = "\n".join(map(str, lines))[:_FEEDBACK_CHARS]
    if score is None:
        return Outcome(status="error", detail=detail, metrics=metrics)
    metrics["score"] = score
    return Outcome(status="answered", answer=answer, detail=detail, metrics=metrics)
