"""The WebSocket: a run's events as they are journalled, and its status whenever that changes."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from starlette.websockets import WebSocket, WebSocketDisconnect

from archive.errors import ArchiveError
from archive.journal import Journal
from evolver.inspection.scores import Row
from evolver.report.document import embeddable
from evolver.ui.steering import status

_POLL_SECONDS = 0.3


async def follow(socket: WebSocket, folder: Path, position: int) -> None:
    """From after `position`, until the client leaves. What the client sends is ignored."""
    await socket.accept()
    gone = asyncio.create_task(_until_gone(socket))
    told = None
    try:
        while not gone.done():
            events, now = await asyncio.to_thread(_news, folder, position)
            for message in events if now == told else [*events, {"kind": "Status", **now}]:
                await socket.send_text(embeddable(message))
            position, told = events[-1]["position"] if events else position, now
            await asyncio.wait([gone], timeout=_POLL_SECONDS)
    except ArchiveError:
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.close(1011, "the run cannot be read")
    except WebSocketDisconnect:
        pass
    finally:
        gone.cancel()


def last_position(folder: Path) -> int:
    with Journal.reader(folder) as journal:
        return int(journal.database.query("SELECT coalesce(max(seq), 0) FROM events")[0][0])


def _news(folder: Path, after: int) -> tuple[list[Row], Row]:
    now = status(folder)  # first, so that a run is never said to be over before its last event
    with Journal.reader(folder) as journal:
        events = [
            {"kind": type(event).__name__, "position": position, "at": at, "event": asdict(event)}
            for position, at, event in journal.entries(after)
        ]
    return events, now


async def _until_gone(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
