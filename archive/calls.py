"""The journal of model calls, and of what was set aside for calls that never came back."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from archive.database import Database
from archive.errors import NotFound
from archive.usage import Usage, total

_MEAN_PIECE = 4096
_LEAST_PIECE = 512
_SENTENCE = re.compile(r"[^\n.。]*[\n.。]|[^\n.。]+")


@dataclass(frozen=True, kw_only=True)
class Call:
    key: str
    role: str
    model: str
    messages: Sequence[Mapping[str, str]]  # as text: images and tool calls are named in brackets
    temperature: float
    reply: str  # likewise
    finish: str
    usage: Usage
    # Where text alone does not tell them, the whole request and reply as JSON data.
    sent: Mapping[str, Any] | None = None
    received: Mapping[str, Any] | None = None
    overrun: bool = False  # it was billed more tokens than its prompt and cap allow


class CallLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def reserve(self, role: str, most: Usage) -> int:
        """Note a call before it is sent. Unless recorded or released, it stays charged."""
        sql = "INSERT INTO reservations (role, tokens, usd) VALUES (?, ?, ?)"
        return self._database.insert(sql, (role, most.tokens, most.usd))

    def release(self, reservation: int) -> None:
        self._database.query("DELETE FROM reservations WHERE id = ?", (reservation,))

    def record(self, call: Call, reservation: int | None = None) -> None:
        """Store `call` in place of its reservation."""
        put = self._database.put_text
        with self._database.transaction():
            messages = [
                {**message, "content": [put(piece) for piece in _pieces(message["content"])]}
                for message in call.messages
            ]
            stored: dict[str, Any] = {"messages": messages, "temperature": call.temperature}
            if call.sent is not None:
                stored["sent"] = put(json.dumps(self._stow(call.sent)))
            if call.received is not None:
                stored["received"] = put(json.dumps(call.received))
            if call.overrun:
                stored["overrun"] = True
            request = json.dumps(stored)
            row = (call.key, call.role, call.model, request, put(call.reply), call.finish)
            self._database.query(
                "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, *call.usage[1:])
            )
            if reservation is not None:
                self.release(reservation)

    def reply(self, key: str) -> tuple[str, str, Usage] | None:
        """The text, finish and cost of a call, without the work of reading its request."""
        rows = self._database.query(
            "SELECT reply, finish, prompt_tokens, completion_tokens, usd FROM calls WHERE key = ?",
            (key,),
        )
        if not rows:
            return None
        sha, finish, *cost = rows[0]
        return self._database.text(sha), finish, Usage(1, *cost)

    def received(self, key: str) -> dict[str, Any] | None:
        """A call's `received`, without the work of reading its texts."""
        [(stored,)] = self._database.query("SELECT request FROM calls WHERE key = ?", (key,))
        return self._data(json.loads(stored).get("received"))

    def get(self, key: str) -> Call:
        found = self.reply(key)
        if found is None:
            raise NotFound(f"the journal holds no call {key}")
        sql = "SELECT role, model, request FROM calls WHERE key = ?"
        [(role, model, stored)] = self._database.query(sql, (key,))
        request = json.loads(stored)
        messages = [
            {**message, "content": "".join(map(self._database.text, message["content"]))}
            for message in request["messages"]
        ]
        reply, finish, usage = found
        return Call(
            key=key,
            role=role,
            model=model,
            messages=messages,
            temperature=request["temperature"],
            reply=reply,
            finish=finish,
            usage=usage,
            sent=self._unstow(self._data(request.get("sent"))),
            received=self._data(request.get("received")),
            overrun=request.get("overrun", False),
        )

    def dearest(self, role: str) -> Call | None:
        """The role's call with the most tokens."""
        rows = self._database.query(
            "SELECT key FROM calls WHERE role = ? "
            "ORDER BY prompt_tokens + completion_tokens DESC LIMIT 1",
            (role,),
        )
        return self.get(rows[0][0]) if rows else None

    def free_models(self) -> list[str]:
        """The models that have taken tokens, and added no dollars for any of them."""
        rows = self._database.query(
            "SELECT model FROM calls GROUP BY model "
            "HAVING SUM(prompt_tokens + completion_tokens) > 0 AND SUM(usd) = 0 ORDER BY model"
        )
        return [model for (model,) in rows]

    def totals(self) -> dict[str, Usage]:
        """What the answered calls cost, by role."""
        rows = self._database.query(
            "SELECT role, COUNT(*), SUM(prompt_tokens), SUM(completion_tokens), SUM(usd) "
            "FROM calls GROUP BY role"
        )
        return {role: total([Usage(*sums)]) for role, *sums in rows}

    def charged(self) -> Usage:
        """All that a budget must count: the answered calls, and the unsettled at their most."""
        return total([self.unsettled(), *self.totals().values()])

    def largest(self) -> dict[str, Usage]:
        """The most tokens (all given as prompt tokens) and dollars of one call, by role."""
        rows = self._database.query(
            "SELECT role, MAX(prompt_tokens + completion_tokens), MAX(usd) FROM calls GROUP BY role"
        )
        return {role: Usage(1, tokens, 0, usd) for role, tokens, usd in rows}

    def unsettled(self) -> Usage:
        """The reservations of calls that are in flight or were lost, all as prompt tokens."""
        rows = self._database.query("SELECT tokens, usd FROM reservations")
        return total(Usage(1, tokens, 0, usd) for tokens, usd in rows)

    def _data(self, sha: str | None) -> dict[str, Any] | None:
        return None if sha is None else dict(json.loads(self._database.text(sha)))

    def _stow(self, value: Any) -> Any:
        """Long strings are stored once, so an image or a growing conversation is too."""
        if isinstance(value, str) and len(value) > _LEAST_PIECE:
            return ["text", *map(self._database.put_text, _pieces(value))]
        if isinstance(value, list | tuple):
            return ["list", *map(self._stow, value)]
        if isinstance(value, Mapping):
            return {name: self._stow(item) for name, item in value.items()}
        return value

    def _unstow(self, value: Any) -> Any:
        match value:
            case ["text", *pieces]:
                return "".join(map(self._database.text, pieces))
            case ["list", *items]:
                return list(map(self._unstow, items))
            case dict():
                return {name: self._unstow(item) for name, item in value.items()}
        return value


def _pieces(text: str) -> Iterator[str]:
    """Cut where the content says, so that one document in many prompts gives the same pieces."""
    start = end = 0
    if len(text) > _MEAN_PIECE:
        for line in text.splitlines(keepends=True):
            for unit in _SENTENCE.findall(line) if len(line) > _MEAN_PIECE else (line,):
                end += len(unit)
                draw = zlib.crc32(unit.encode("utf-8", "surrogatepass")) % _MEAN_PIECE
                if draw < len(unit) and end - start >= _LEAST_PIECE:
                    yield text[start:end]
                    start = end
    yield text[start:]
