"""What CaS and TDG share: running generated code, and the runtime's own requests to the model."""

import contextlib
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from loaders.chain.rules import Rules
from loaders.contract import Json, TaskLimits
from loaders.imports import STANDARD_IMPORTS
from loaders.session import Session
from protocols.base import Seed
from protocols.text import shorten

Call = Callable[..., Awaitable[Any]]  # a method of `generated_guest.Guest`, and its keywords

_ALWAYS_OFFERED = ("networkx", "pydantic")


def rules_for(limits: TaskLimits) -> Rules:
    imports = dict.fromkeys((*STANDARD_IMPORTS, *_ALWAYS_OFFERED, *limits.imports))
    return Rules(imports=tuple(imports), allow_while=True, fix=False)


class Workbench:
    """One task's generated code. Each run gets a child of its own, apart from the seed's."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.rules = rules_for(session.limits)
        self._oracle_replies: dict[str, Json] = {}

    @contextlib.asynccontextmanager
    async def child(self, source: str) -> AsyncIterator[Call]:
        """A fresh child, given only the libraries and texts that `source` mentions."""
        session, job = self.session, self.session.job
        imports = [n for n in self.rules.imports if n in STANDARD_IMPORTS or n in source]
        texts = {"CONTEXT": job.context, "QUERY": job.query}
        reusable = dict(self._oracle_replies)

        async def serve(request: Any) -> Json:
            # Code that is run again does not pay again. Within one run, every call counts.
            key = json.dumps(request)
            reply = reusable.pop(key) if key in reusable else await session.serve(request)
            self._oracle_replies[key] = reply
            return reply

        seconds = session.limits.sandbox_timeout
        async with session.child("loaders.generated_guest", seconds, imports=imports) as child:

            async def call(method: str, **payload: Any) -> Any:
                return await child.call(method, payload, serve=serve)

            opening = {"imports": self.rules.imports, "restricted": session.restricted}
            mentioned = {name: text for name, text in texts.items() if name in source}
            child.post("start", {**opening, "texts": mentioned})
            try:
                yield call
            finally:
                if child.printed:
                    session.note("generated code printed", child.printed)

    async def repair(self, source: str, fault: str) -> str:
        """The model's one chance to mend code that does not run."""
        longest = max(map(len, re.findall("`+", source)), default=0)
        fence = "`" * max(3, longest + 1)
        return await self._ask(
            f"{fence}python\n{shorten(source, Seed.context_char_limit)}\n{fence}",
            f"This code does not run: {fault}",
            "Fix that and change nothing else. Reply with the whole corrected Python code.",
        )

    async def answer(self, *notes: str) -> str:
        """The model's own answer to the task."""
        job = self.session.job
        reply = await self._ask(
            shorten(job.context, Seed.context_char_limit),
            shorten(job.query, Seed.query_char_limit),
            *notes,
            "Reply with only the answer, complete and in the form that is asked for.",
        )
        return reply.strip()

    async def _ask(self, *parts: str) -> str:
        prompt = "\n\n".join(part for part in parts if part)
        return await self.session.ask([{"role": "user", "content": prompt}])
