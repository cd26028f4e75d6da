"""An agent's cooldown and hourly cap. Checking and counting are one step, across processes."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Protocol

from evolver.errors import BadInput, MissingExtra
from evolver.knowledge.store import Store, StoreUnavailable

_HOUR = 3600
_REFUSALS = (None, "the cooldown has not passed", "the hourly cap is reached")

_ADMIT = """
local now, cooldown, cap, hour = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), 3600
local memory = math.max(cooldown, hour)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - memory)
local last = redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2]
if last and math.max(0, now - tonumber(last)) < cooldown then return 1 end
if redis.call('ZCOUNT', KEYS[1], '(' .. (now - hour), '+inf') >= cap then return 2 end
redis.call('ZADD', KEYS[1], now, ARGV[4])
redis.call('EXPIRE', KEYS[1], math.ceil(memory))
return 0
"""


class Limiter(Protocol):
    def admit(self, agent: str, now: float, cooldown: float, per_hour: int) -> str | None:
        """Count one more for `agent`, or say why not. In seconds; the hour is the last 3,600."""


@dataclass(frozen=True)
class StoreLimiter:
    store: Store

    def admit(self, agent: str, now: float, cooldown: float, per_hour: int) -> str | None:
        query, who = self.store.query, (self.store.organisation, json.dumps(agent))
        own = "FROM knowledge_admissions WHERE org = ? AND agent = ?"
        with self.store.exclusively():
            query(f"DELETE {own} AND at <= ?", *who, now - max(cooldown, _HOUR))
            times = [at for (at,) in query(f"SELECT at {own}", *who)]
            if times and max(0, now - max(times)) < cooldown:
                return _REFUSALS[1]
            if sum(at > now - _HOUR for at in times) >= per_hour:
                return _REFUSALS[2]
            query("INSERT INTO knowledge_admissions VALUES (?, ?, ?)", *who, now)
        return None


class RedisLimiter:
    def __init__(self, url: str, organisation: str) -> None:
        if not find_spec("redis"):
            raise MissingExtra("A limiter in Redis", "team")
        import redis

        try:
            self._client = redis.Redis.from_url(url, socket_timeout=10, socket_connect_timeout=10)
        except ValueError:  # its message may quote the password
            raise BadInput("redis_url is not like redis://:password@host:port/0") from None
        self._organisation = organisation
        self._script = self._client.register_script(_ADMIT)

    def admit(self, agent: str, now: float, cooldown: float, per_hour: int) -> str | None:
        import redis

        key = f"evolver:skills:{json.dumps([self._organisation, agent])}"
        try:
            verdict: int = self._script([key], [now, cooldown, per_hour, secrets.token_hex(8)])
        except redis.RedisError as error:
            raise StoreUnavailable(f"the limiter in Redis: {type(error).__name__}") from None
        return _REFUSALS[verdict]

    def close(self) -> None:
        self._client.close()
