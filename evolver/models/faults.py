"""Reads a provider's error. Wordings drift and proxies drop fields, so matches are loose."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from evolver.models.outcomes import Answer, Tokens, Trouble
from evolver.models.replies import fields, well_formed

_QUOTA = (
    r"insufficient[_ ](quota|balance|credits)|credit[_ ]balance|billing_not_active"
    r"|(usage|spend)_limit_exceeded"
)
_KEY = r"invalid[_ ](x-)?api[_ -]key|api[_ ]key[_ ](not valid|invalid|expired)|incorrect api key"
_MODEL = r"model_not_found|model_decommissioned|model.{0,80}(not exist|not found|retired)"
_OVERFLOW = (
    r"context[_ ](length|window|size|limit)|input tokens exceed|prompt is too long"
    r"|input token count.{0,40}exceeds|request[_ ]too[_ ]large|string_above_max_length"
)
_FILTER = r"content[_ ](filter|policy|management)|moderation|flagged|invalid_prompt|exists risk"
_BAD_MESSAGES = r"\bmessages\b|\broles?\b|\binput\[|(empty|non-empty).{0,20}content"
_NEVER_FIXED = (501, 505)
_UPSTREAM_TIMEOUT = (504, 524)  # the model may have gone on working


@dataclass(frozen=True)
class Fault:
    status: int  # for an error inside a 200, the status that it names, or else 200
    message: str
    labels: str  # its type, code and param
    headers: Mapping[str, str]
    after_start: bool  # it came inside a 200, so tokens may have been made

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, f"{self.labels} {self.message}", re.IGNORECASE | re.DOTALL)

    @property
    def overflow(self) -> bool:
        return self.status < 500 and (self.status == 413 or bool(self.says(_OVERFLOW)))

    @property
    def bad_request(self) -> bool:
        return self.status in (200, 400, 422)


def read_fault(status: int, body: object, text: str, headers: Mapping[str, str]) -> Fault | None:
    outer = fields(body)
    inner = outer.get("error") or fields(outer.get("choices")).get("error")
    if status == 200 and not inner:
        return None
    error = fields(inner) or outer
    message = error.get("message") or error.get("detail") or inner or text
    if upstream := fields(error.get("metadata")).get("raw"):  # a router's own message says little
        message = f"{message}: {upstream}"
    code = str(error.get("code"))
    return Fault(
        status=int(code) if status == 200 and re.fullmatch(r"[45]\d\d", code) else status,
        message=well_formed(str(message)[:10_000]),
        labels=" ".join(str(error.get(name) or "") for name in ("type", "code", "param")),
        headers=headers,
        after_start=status == 200,
    )


def classify(fault: Fault) -> Answer | Trouble:
    """A fault that no other form of the request avoids: the request's own result, or trouble."""
    status, wait = fault.status, _retry_after(fault.headers)
    said = f"HTTP {status}: {fault.message}".rstrip(": ")
    if fault.says(_QUOTA) or (status == 402 and wait is None):
        return Trouble(f"the quota or credit is spent ({said})", fatal=True)
    if status == 401 or (status < 500 and fault.says(_KEY)):
        return Trouble(f"the API key was refused ({said})", fatal=True)
    if fault.overflow:
        return Answer(fault.message, "overflow", Tokens())
    if fault.says(r"could not finish the message"):
        return Answer("", "length", None)
    if (fault.bad_request or status == 403) and fault.says(_FILTER):
        return Answer(fault.message, "refused", Tokens())
    if status < 500 and fault.says(_MODEL):
        return Trouble(f"there is no such model ({said})", fatal=True)
    if status in (400, 422) and fault.says(_BAD_MESSAGES):
        return Answer(fault.message, "refused", Tokens())  # or one odd candidate would end the run
    if status in (404, 405) or 300 <= status < 400:
        return Trouble(f"check the base URL, which often ends in /v1 ({said})", fatal=True)
    passing = status in (200, 402, 408, 409, 425, 429) or status >= 500
    advice = fault.headers.get("x-should-retry")
    return Trouble(
        said,
        fatal=advice == "false" or (advice != "true" and (not passing or status in _NEVER_FIXED)),
        throttled=status == 429 or bool(fault.says("rate_limit|slow_down")),
        maybe_billed=(fault.after_start and status != 429) or status in _UPSTREAM_TIMEOUT,
        retry_after=wait,
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    try:
        moment = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    return max(0.0, moment.timestamp() - time.time())
