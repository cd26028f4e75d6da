"""Where each role's calls go, and the secrets that must not come back."""

from __future__ import annotations

import base64
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from evolver.errors import BadInput
from evolver.models.request import Role
from evolver.settings.models import ModelSettings, without_credentials

OPENAI = "https://api.openai.com/v1"
_AZURE = re.compile(r"\.azure(-api)?\.\w+|/openai/(deployments/|v1)|[?&]api-version=")
_HIDDEN = "[redacted]"
_LONGEST_CAUSE = 400
_PLAIN_WORD = re.compile(r".{1,7}|[a-z]{1,15}|[\d-]{1,10}(-preview)?")


@dataclass(frozen=True)
class Route:
    url: str  # safe to show
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    query: tuple[tuple[str, str], ...] = field(repr=False)
    withheld: tuple[str, ...]  # headers that the SDK takes from the environment, for another host


def address(settings: ModelSettings, role: Role) -> str:
    """Who bills the role's calls. Safe to show."""
    return without_credentials((_endpoint(settings, role)[0] or OPENAI).strip())


def _endpoint(settings: ModelSettings, role: Role) -> tuple[str | None, str | None, bool]:
    """The URL, the key, and whether this is the shared endpoint."""
    url, key = getattr(settings, f"{role}_base_url"), getattr(settings, f"{role}_api_key")
    if role != "worker" and not (url or key or getattr(settings, f"{role}_model")):
        return _endpoint(settings, "worker")  # it borrows the worker's model, which is served there
    return (url, key, False) if url else (settings.base_url, key or settings.api_key, True)


def route(settings: ModelSettings, role: Role) -> Route:
    url, key, shared = _endpoint(settings, role)
    if not url and not key:
        raise BadInput(
            f"the {role} model {settings.model(role)} has no endpoint: "
            "give --base-url, or set OPENAI_API_KEY"
        )
    url, key = (url or OPENAI).strip(), (key or "none").strip()
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"the {role}'s API key holds a character that no key has: copy it again")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise BadInput(
            f"the {role}'s base URL {without_credentials(url)!r} is not like https://host:port/v1"
        )
    login, _, host = parts.netloc.rpartition("@")
    headers = {"Authorization": f"Basic {_basic(login)}" if login else f"Bearer {key}"}
    if _AZURE.search(url):
        headers["api-key"] = key
    return Route(
        f"{parts.scheme}://{host}{parts.path.rstrip('/')}",
        tuple(headers.items()),
        tuple(parse_qsl(parts.query)),
        () if shared else ("OpenAI-Organization", "OpenAI-Project", *_custom_headers()),
    )


def _custom_headers() -> dict[str, str]:
    lines = (line.partition(":") for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n"))
    found = {name.strip(): value.strip() for name, colon, value in lines if colon}
    return {name: value for name, value in found.items() if name.lower() != "authorization"}


def _basic(login: str) -> str:
    user, _, password = login.partition(":")
    return base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()


class Redactor:
    """Takes every configured key, and the credentials inside URLs, out of text."""

    def __init__(self, settings: ModelSettings) -> None:
        found = {
            value.rpartition(" ")[2]
            for name, value in _custom_headers().items()
            if re.search("auth|key|token|secret", name, re.IGNORECASE)
        }
        for prefix in ("", "worker_", "architect_", "judge_", "embedding_"):
            found.add((getattr(settings, f"{prefix}api_key") or "").strip())
            url = getattr(settings, f"{prefix}base_url") or ""
            found.update(value for _, value in parse_qsl(url.partition("?")[2]))
            if url.isprintable() and (login := re.search(r"://([^/]*)@", url)):
                user, _, password = login[1].partition(":")
                found.update((password or user, unquote(password or user), _basic(login[1])))
        found |= {quote(secret, safe="", errors="replace") for secret in found}
        secrets = sorted(found - {""}, key=len, reverse=True)
        # Local servers take placeholders such as "none". Those must stay in a model's answer.
        self._words = [secret for secret in secrets if _PLAIN_WORD.fullmatch(secret)]
        self._keys = [secret for secret in secrets if secret not in self._words]

    def text(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, _HIDDEN)
        return text

    def data(self, value: Any) -> Any:
        """JSON data, with the keys taken out of all its strings."""
        if isinstance(value, dict):
            return {name: self.data(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [item if isinstance(item, float) else self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def line(self, said: str) -> str:
        """What a server said, as one short line that is safe to print."""
        said = self.text(said)
        for word in self._words:
            said = re.sub(rf"(?<![\w-]){re.escape(word)}(?![\w-])", _HIDDEN, said)
        said = " ".join(said.split())
        shown = "".join(c if c.isprintable() else "?" for c in said[:_LONGEST_CAUSE])
        return shown + ("…" if len(said) > _LONGEST_CAUSE else "")
