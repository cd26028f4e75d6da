"""Reads a provider's error.

Only an unmistakable error is blamed on the request at once. Wordings drift, so for any other the
gateway finds out by experiment: see `Trouble.if_own`.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime

from evolver.models.messages import fields, well_formed
from evolver.models.outcomes import LASTING, Answer, Tokens, Trouble
from evolver.models.request import Finish, Json

NAMES_CAP = r"max_?(completion_|output_?|new_)?tokens"
_QUOTA = (
    r"insufficient[_ ](quota|balance|credits)|credit[_ ]balance|billing_not_active"
    r"|(usage|spend)_limit_exceeded"
)
_KEY = r"invalid[_ ](x-)?api[_ -]key|api[_ ]key[_ ](not valid|invalid|expired)|incorrect api key"
_MODEL = r"model_not_found|model_decommissioned|model.{0,80}(not exist|not found|retired)"
_OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|maximum context length is|prompt is too long"
    r"|(exceeds?|longer than) the (available )?context (length|window|size)|input tokens exceed"
    r"|input token count.{0,40}exceeds|request[_ ]too[_ ]large|string_above_max_length"
    r"|inputs\W* tokens \+ \W*max_new_tokens"
)
_FILTER = r"\bcontent_(filter|policy_violation)\b|\binvalid_prompt\b|(input|prompt) was flagged"
# This only names a failure that has proved to be the request's own.
_ABOUT_LENGTH = r"too (long|large|many tokens)|\blength\b|token limit|context.(window|size|limit)"
_WRONG_PATH = "check the base URL, which often ends in /v1"
_PASSING = (402, 408, 409, 425, 429)
_NEVER_FIXED = (501, 505)
_UPSTREAM_TIMEOUT = (504, 524)  # the model may have gone on working


@dataclass(frozen=True)
class Fault:
    status: int  # for an error inside a 200, the status that it names, or else 200
    message: str
    labels: str  # its type, code and param
    headers: Mapping[str, str]
    after_start: bool  # it came inside a 200, so tokens may have been made
    body: Json

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, f"{self.labels} {self.message}", re.IGNORECASE | re.DOTALL)

    @property
    def overflow(self) -> bool:
        if self.status == 429:  # more than a whole minute's allowance never passes
            return bool(self.says(r"request too large"))
        return self.status == 413 or (self.bad_request and bool(self.says(_OVERFLOW)))

    @property
    def bad_request(self) -> bool:
        return self.status in (200, 400, 422)

    def result(self, finish: Finish) -> Answer:
        status = self.status if self.status >= 400 else 400
        return Answer(self.message, finish, Tokens(), body=self.body, status=status)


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
    said = well_formed(str(message)[:10_000])
    return Fault(
        status=int(code) if status == 200 and re.fullmatch(r"[45]\d\d", code) else status,
        message=said,
        labels=" ".join(str(error.get(name) or "") for name in ("type", "code", "param")),
        headers=headers,
        after_start=status == 200,
        body=outer or {"error": {"message": said}},
    )


def classify(fault: Fault, *, worked_before: bool) -> Answer | Trouble:
    """A fault that no other form of the request avoids: the request's own result, or trouble."""
    status, wait = fault.status, _retry_after(fault.headers)
    said = f"HTTP {status}: {fault.message}".rstrip(": ")
    if fault.says(_QUOTA) or (status == 402 and wait is None):
        return Trouble(f"the quota or credit is spent ({said})", fatal=True)
    if status == 401 or (status < 500 and fault.says(_KEY)):
        return Trouble(f"the API key was refused ({said})", fatal=True)
    if fault.overflow:
        return fault.result("overflow")
    if fault.bad_request and fault.says(r"could not finish the message"):
        return replace(fault.result("length"), text="", tokens=None)
    if (fault.bad_request or status == 403) and fault.says(_FILTER):
        return fault.result("refused")
    if status < 500 and "model_not_found" in fault.labels:
        return Trouble(f"there is no such model ({said})", fatal=True)
    if 300 <= status < 400:
        return Trouble(f"{_WRONG_PATH} ({said})", fatal=True)

    long = fault.says(_ABOUT_LENGTH)
    own = fault.result("overflow" if long else "refused")
    advice = fault.headers.get("x-should-retry")
    if 400 <= status < 500 and status not in _PASSING and advice != "true":
        if fault.says(_MODEL):
            return Trouble(f"there is no such model ({said})", fatal=True, if_own=own)
        if status in (404, 405):
            return Trouble(f"{_WRONG_PATH} ({said})", fatal=True, if_own=own)
        # Proxies report their upstream's outages as bad requests.
        may_pass = worked_before and status != 403 and not fault.says(NAMES_CAP)
        return Trouble(said, fatal=not may_pass, maybe_billed=fault.after_start, if_own=own)
    return Trouble(
        said,
        fatal=advice == "false" or (advice != "true" and status in _NEVER_FIXED),
        throttled=status == 429 or bool(fault.says("rate_limit|slow_down")),
        maybe_billed=(fault.after_start and status != 429) or status in _UPSTREAM_TIMEOUT,
        retry_after=wait,
        if_own=own if status in (200, 500) else None,  # some servers crash on one prompt
        doubt_after=0.0 if long else LASTING,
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
