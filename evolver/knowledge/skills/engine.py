"""The skill pipeline for any agent, in the background."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
import weakref
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from evolver.errors import BadInput, BudgetExhausted
from evolver.knowledge.location import open_store
from evolver.knowledge.model import Embedder, Llm, open_models
from evolver.knowledge.skills.backlog import LEASE, Backlog
from evolver.knowledge.skills.draft import Episode
from evolver.knowledge.skills.limiter import Limiter, RedisLimiter, StoreLimiter
from evolver.knowledge.skills.pipeline import Pipeline
from evolver.knowledge.store import Store
from evolver.settings.groups import Settings
from evolver.settings.knowledge import KnowledgeSettings
from evolver.settings.merge import resolve
from evolver.settings.models import OFFLINE

LEAST_STEPS = 3

_log = logging.getLogger("evolver.knowledge")


@dataclass(eq=False)
class _Job:
    episode: Episode
    admitted: bool = False  # the limiter has counted it
    saved: bool = False  # it has reached the backlog
    _shelved: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def lease(self, store: Store, now: float, limit: Callable[[], str | None]) -> str | None:
        """Pass the limiter and enter the backlog as one step, which `shelve` cannot split."""
        with self._lock:
            if self._shelved:
                return None
            self._put(store, now + LEASE)  # first, since the limiter may be out of reach
            if not self.admitted:
                if refusal := limit():
                    return refusal
                self.admitted = True
                self._put(store, now + LEASE)
        return None

    def shelve(self, store: Store) -> None:
        """Leave it for the next engine that opens the store."""
        with self._lock:
            self._shelved = True
            self._put(store, 0.0)

    def _put(self, store: Store, due: float) -> None:
        Backlog(store).put(self.episode, admitted=self.admitted, due=due)
        self.saved = True


class EvolutionEngine:
    """Await `drain()` before closing its dependencies. Work cut short stays in the store."""

    def __init__(
        self,
        llm: Llm,
        embed: Embedder,
        store: Store,
        limiter: Limiter | None = None,
        settings: KnowledgeSettings | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._llm = llm
        self._embed = embed
        self._store = store
        self._limiter = limiter or StoreLimiter(store)
        self._settings = settings or KnowledgeSettings(organisation=store.organisation)
        self._clock = clock
        self._running: dict[asyncio.Task[None], _Job] = {}
        self._unsaved: list[_Job] = []  # the store was down when they came
        self._turn = asyncio.Lock()  # one at a time, or two equal skills would miss each other
        weakref.finalize(self, _shelve, store, self._running, self._unsaved)  # also at exit

    def maybe_evolve(self, state: Mapping[str, Any]) -> bool:
        """Returns at once, and never raises. True if the work was taken on.

        The limiter may still refuse it, which the store's log then shows. With no event loop
        running, the work is only put in the backlog.
        """
        try:
            job = _Job(Episode.of(state))
            if why := self._not_triggered(job.episode):
                _log.info("No skill is drawn from %s: %s", job.episode.job, why)
                return False
            try:
                asyncio.get_running_loop()
            except RuntimeError:
                job.shelve(self._store)
            else:
                self._start(job)
        except Exception:
            _log.exception("No skill can be drawn from this state")
            return False
        return True

    async def drain(self) -> None:
        """Finish this engine's work, and what others left in the backlog. Never raises."""
        while self._unsaved:
            self._start(self._unsaved.pop(0))
        try:
            if self._settings.skills:
                for left in await asyncio.to_thread(Backlog(self._store).take, self._clock()):
                    self._start(_Job(*left))
        except Exception:
            _log.exception("The backlog cannot be read")
        while self._running:
            await asyncio.wait(self._running)

    def shelve(self) -> None:
        """Stop now, and leave what is unfinished in the backlog."""
        for task in self._running:
            task.cancel()
        _shelve(self._store, self._running, self._unsaved)

    def _not_triggered(self, episode: Episode) -> str | None:
        if episode.reflection.get("success") is not True:
            return "the task did not succeed"
        if (steps := len(episode.tool_results)) < LEAST_STEPS:
            return f"it took {steps} of the {LEAST_STEPS} steps needed"
        return None if self._settings.skills else "skills are turned off"

    def _start(self, job: _Job) -> None:
        task = asyncio.create_task(self._evolve(job))
        self._running[task] = job
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        job = self._running.pop(task, None)
        if job and task.cancelled():  # as by `asyncio.run` at its end, perhaps before it began
            _shelve(self._store, {}, [job])
        elif job and not job.saved:
            self._unsaved.append(job)

    async def _evolve(self, job: _Job) -> None:
        episode, settings, now = job.episode, self._settings, self._clock()
        pipeline = Pipeline(episode, self._llm, self._embed, self._reach, settings)
        limits = (episode.agent_id, now, settings.cooldown_minutes * 60, settings.skills_per_hour)
        try:
            if refusal := await asyncio.to_thread(
                job.lease, self._store, now, lambda: self._limiter.admit(*limits)
            ):
                _log.info("No skill is drawn from %s: %s", episode.job, refusal)
                await pipeline.log("TRIGGER", "refused", refusal)
            else:
                async with self._turn:
                    await pipeline.run()
            await asyncio.to_thread(Backlog(self._store).remove, episode.job)
        except BudgetExhausted as error:
            _log.warning("%s stays in the backlog: %s", episode.job, error)
            await asyncio.to_thread(_shelve, self._store, {}, [job])
        except Exception:
            _log.exception("Drawing a skill from %s failed", episode.job)

    async def _reach(self, name: str, step: Callable[[Store], Any]) -> Any:
        return await asyncio.to_thread(step, self._store)


def _shelve(store: Store, running: dict[asyncio.Task[None], _Job], jobs: list[_Job]) -> None:
    jobs += running.values()
    running.clear()
    while jobs:
        job = jobs.pop()
        try:
            job.shelve(store)
        except Exception:
            _log.exception("The work on %s cannot be saved", job.episode.job)


def open_skills(knowledge: str, **settings: Any) -> AbstractAsyncContextManager[EvolutionEngine]:
    """An engine on Evolver's own gateway. `settings` are those of a run, as `architect_model`."""
    return engine_for(resolve({"knowledge": knowledge, **settings}))


@asynccontextmanager
async def engine_for(settings: Settings) -> AsyncIterator[EvolutionEngine]:
    own = settings.knowledge
    if own.skills and settings.models.model("architect") in (None, OFFLINE):
        raise BadInput("drawing a skill needs a model: give --architect-model")
    async with AsyncExitStack() as stack:
        store = stack.enter_context(await asyncio.to_thread(open_store, own))
        limiter = RedisLimiter(own.redis_url, own.organisation) if own.redis_url else None
        if limiter:
            stack.callback(limiter.close)
        opening = open_models(store, settings, _log.warning, ["architect"] if own.skills else [])
        models = await stack.enter_async_context(opening)
        engine = EvolutionEngine(models.ask, models.embed, store, limiter, own)
        stack.callback(engine.shelve)
        yield engine
        await engine.drain()
