"""`evolver.load`: a protocol as a Python object."""

from __future__ import annotations

import asyncio
import logging
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self

from evolver.errors import BadInput, EvolverError
from evolver.serving.answerer import Answerer, Prepared, Question, open_answerer, prepare

_log = logging.getLogger("evolver")


def load(
    seed: str | os.PathLike[str], *, config: str | os.PathLike[str] | None = None, **settings: Any
) -> LoadedProtocol:
    """Validate a protocol file or a baseline, and make it ready to answer.

    `settings` are the command's flags, as in `worker_model="..."`. A file in a run's folder takes
    that run's worker and limits by default. The source never runs in this process.
    """
    return LoadedProtocol(prepare(os.fspath(seed), settings, Path(config) if config else None))


class LoadedProtocol:
    """Safe to call from many threads and event loops at once. Failures raise `EvolverError`."""

    def __init__(self, prepared: Prepared) -> None:
        # A loop of its own, so that sync and async callers share one sandbox and one gateway.
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, name="evolver", daemon=True)
        thread.start()
        stack = AsyncExitStack()
        self._close = weakref.finalize(self, _shut_down, self._loop, thread, stack)
        opening = stack.enter_async_context(open_answerer(prepared, _log.warning))
        try:
            self._answerer = asyncio.run_coroutine_threadsafe(opening, self._loop).result()
        except BaseException:
            self.close()
            raise

    def answer(self, context: str, query: str) -> str:
        return self._submit(_question(context, query)).result()

    __call__ = answer

    def chat(self, messages: Sequence[Mapping[str, Any]]) -> str:
        return self._submit(Question.from_chat(messages)).result()

    async def aanswer(self, context: str, query: str) -> str:
        return await asyncio.wrap_future(self._submit(_question(context, query)))

    async def achat(self, messages: Sequence[Mapping[str, Any]]) -> str:
        return await asyncio.wrap_future(self._submit(Question.from_chat(messages)))

    def close(self) -> None:
        """End its processes. This also happens when it is collected, and at exit."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _submit(self, question: Question) -> Future[str]:
        if not self._close.alive:
            raise EvolverError("this protocol has been closed: load it again")
        return asyncio.run_coroutine_threadsafe(_text(self._answerer, question), self._loop)


def _question(context: str, query: str) -> Question:
    if not (isinstance(context, str) and isinstance(query, str)):
        raise BadInput("context and query must be text; for messages, use chat()")
    return Question(context, query)


async def _text(answerer: Answerer, question: Question) -> str:
    text, _ = await answerer.answer(question)
    return text


def _shut_down(
    loop: asyncio.AbstractEventLoop, thread: threading.Thread, stack: AsyncExitStack
) -> None:
    async def finish() -> None:
        try:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            await stack.aclose()
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
        finally:
            loop.stop()

    asyncio.run_coroutine_threadsafe(finish(), loop)
    if threading.current_thread() is not thread:  # the collector may run on any thread
        thread.join()
        loop.close()
