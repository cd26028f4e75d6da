"""A gateway on a fake endpoint, and the endpoint's ways to misbehave."""

import asyncio
import threading

from archive.calls import CallLog
from archive.database import Database
from evolver.models.gateway import Gateway
from evolver.models.request import Request
from evolver.settings.budget import BudgetSettings
from evolver.settings.models import ModelSettings
from tests.support.endpoint import Raw

KEY = "sk-dummy-0123456789abcdef"


def gateway(server, *, calls=None, notes=None, tokens=None, usd=None, replay=False, **settings):
    defaults = {"worker_model": "m", "base_url": server and server.url, "price": ("m=1/2",)}
    return Gateway(
        ModelSettings(**defaults | settings),
        calls or CallLog(Database(None)),
        budget=BudgetSettings(budget_tokens=tokens, budget_usd=usd),
        notify=([] if notes is None else notes).append,
        replay=replay,
    )


def request(text="hello", role="worker", **details):
    return Request(role=role, messages=[{"role": "user", "content": text}], **details)


async def ask(server, text="hello", **settings):
    async with gateway(server, **settings) as models:
        return await models.complete(request(text))


def error(status, message, headers=None, **labels):
    return Raw({"error": {"message": message, **labels}}, status, headers or {})


def in_turn(*replies):
    """Respond with each in turn, and with the last from then on."""
    left = list(replies)
    return lambda call: left.pop(0) if len(left) > 1 else left[0]


class Held:
    """Responds only after `release()`."""

    def __init__(self, reply="ok"):
        self._reply = reply
        self._released = threading.Event()
        self.release = self._released.set

    def __call__(self, call):
        self._released.wait(30)
        return self._reply


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)
