"""Which model plays each role, and how it is reached."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from evolver.settings.option import option

ApiMode = Literal["auto", "chat", "responses"]
OFFLINE = "offline"
EXTERNAL = "external"  # as the architect: whoever answers `evolver ask`


def is_local(model: str | None) -> bool:
    return model is not None and model.partition(":")[0] == "local"


def without_credentials(url: str) -> str:
    """The part of a URL that may be shown or saved: no user, password or query."""
    return re.sub(r"^(\w+://)?.*@", r"\1", url).partition("?")[0]


def _url(role: str) -> str | None:
    help = f"The {role} model's own endpoint, which is never sent the shared key."
    return option(None, help, env=(f"{role.upper()}_BASE_URL",), resumable=True)


def _key(role: str) -> str | None:
    env = (f"{role.upper()}_API_KEY",)
    return option(None, f"The {role}'s own key.", env=env, secret=True, flag=False, resumable=True)


def _api_mode(role: str) -> ApiMode:
    help = f"The {role}'s API. auto is Chat, or Responses if the model demands it."
    return option("auto", help, env=(f"{role.upper()}_API_MODE",), resumable=True)


def _max_tokens(role: str, default: int) -> int:
    return option(default, f"The longest reply of the {role}, reasoning included.", minimum=1)


def _effort(role: str) -> str | None:
    return option(None, f"How hard the {role} thinks, in its provider's word: low, high, ...")


def _extra_body(role: str) -> str | None:
    return option(None, f"More fields for each request of the {role}, as JSON.", json=True)


@dataclass(frozen=True, kw_only=True, repr=False)  # a repr would show the keys
class ModelSettings:
    worker_model: str | None = option(
        None,
        "The model that candidates call: a name, local, or local:NAME_OR_FOLDER.",
        env=("WORKER_MODEL",),
        main=True,
    )
    architect_model: str | None = option(
        None,
        "The model that writes children: names with commas between, offline, or external (you, "
        "with ask and tell). [default: the worker's; offline if that is local]",
        env=("ARCHITECT_MODEL",),
        main=True,
    )
    judge_model: str | None = option(
        None, "The model that grades by rubrics. [default: the worker's]", env=("JUDGE_MODEL",)
    )
    embedding_model: str | None = option(
        None,
        "The model that embeds knowledge: a name, local, or local:NAME_OR_FOLDER. "
        "[default: the store's; local for a new one]",
    )
    base_url: str | None = option(
        None,
        "An OpenAI-compatible endpoint. [default: OpenAI's, if there is a key]",
        env=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        main=True,
        resumable=True,
    )
    api_key: str | None = option(
        None, "Its key.", env=("OPENAI_API_KEY",), secret=True, flag=False, resumable=True
    )
    worker_base_url: str | None = _url("worker")
    architect_base_url: str | None = _url("architect")
    judge_base_url: str | None = _url("judge")
    embedding_base_url: str | None = _url("embedding")
    worker_api_key: str | None = _key("worker")
    architect_api_key: str | None = _key("architect")
    judge_api_key: str | None = _key("judge")
    embedding_api_key: str | None = _key("embedding")
    worker_api_mode: Literal["auto", "chat", "responses"] = _api_mode("worker")
    architect_api_mode: Literal["auto", "chat", "responses"] = _api_mode("architect")
    judge_api_mode: Literal["auto", "chat", "responses"] = _api_mode("judge")
    worker_max_tokens: int = _max_tokens("worker", 4096)
    architect_max_tokens: int = _max_tokens("architect", 16384)
    judge_max_tokens: int = _max_tokens("judge", 8192)
    worker_reasoning_effort: str | None = _effort("worker")
    architect_reasoning_effort: str | None = _effort("architect")
    judge_reasoning_effort: str | None = _effort("judge")
    worker_extra_body: str | None = _extra_body("worker")
    architect_extra_body: str | None = _extra_body("architect")
    judge_extra_body: str | None = _extra_body("judge")
    concurrency: int = option(16, "Model requests in flight at once.", minimum=1, resumable=True)
    request_timeout: float = option(
        600.0, "Seconds for one request, to the reply's last byte.", minimum=0.01, resumable=True
    )
    outage_timeout: float = option(
        900.0, "Seconds to wait out an outage before stopping.", minimum=0, resumable=True
    )
    price: tuple[str, ...] = option(
        (), "MODEL=INPUT/OUTPUT, in dollars for a million tokens.", resumable=True
    )

    @property
    def architect_models(self) -> tuple[str, ...]:
        """The first is the role's own. Empty where no model is named at all."""
        default = OFFLINE if is_local(self.worker_model) else self.worker_model
        if self.architect_model == EXTERNAL:
            return (OFFLINE,)  # there is no model to call
        names = (self.architect_model or default or "").split(",")
        return tuple(name.strip() for name in names if name.strip())

    def model(self, role: str) -> str | None:
        """The role's own model, with the defaults applied."""
        if role == "architect":
            return next(iter(self.architect_models), None)
        if role == "embedding":
            return self.embedding_model
        return (self.judge_model if role == "judge" else None) or self.worker_model

    def max_tokens(self, role: str) -> int:
        cap: int = 0 if role == "embedding" else getattr(self, f"{role}_max_tokens")
        return cap

    def extra_fields(self, role: str) -> dict[str, Any]:
        """What the user adds to each of the role's requests, as Chat Completions spells it."""
        effort = getattr(self, f"{role}_reasoning_effort", None)
        extra: dict[str, Any] = json.loads(getattr(self, f"{role}_extra_body", None) or "{}")
        return {"reasoning_effort": effort, **extra} if effort else extra
