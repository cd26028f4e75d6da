"""The one record type, and the entries of the skill pipeline's log."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from archive.hashing import digest
from evolver.models.vectors import Embedding

Kind = Literal["idea", "skill", "case"]
Status = Literal["pending_review", "approved", "auto_approved", "rejected"]
USABLE: tuple[Status, ...] = ("approved", "auto_approved")

KEY_CHARS = 2000  # within the input of every embedding model, or cut by it


@dataclass(frozen=True, kw_only=True)
class Record:
    id: str  # from the content, so that adding it again changes nothing
    kind: Kind
    name: str
    description: str
    problem: str = ""  # what it helps with
    data: dict[str, Any] = field(default_factory=dict)  # the rest, which depends on the kind
    provenance: dict[str, str] = field(default_factory=dict)
    status: Status = "pending_review"
    embedding: Embedding | None = None  # without one, no search finds it

    @property
    def key_text(self) -> str:
        """What is embedded, for an idea or a skill. A case is found by its problem alone."""
        parts = (self.name, self.problem, self.description)
        return "\n".join(filter(None, parts))[:KEY_CHARS]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def shown(self) -> dict[str, Any]:
        """With the name of the embedding's model in place of the vector."""
        return self.to_json() | {"embedding": self.embedding and self.embedding.model}


read_record = TypeAdapter(Record).validate_python


def record_id(kind: Kind, *content: object) -> str:
    return digest(kind, *content)[:12]


class Hit(NamedTuple):
    record: Record
    similarity: float  # a cosine


class LogEntry(NamedTuple):
    job: str
    stage: str
    outcome: str
    detail: str
    at: float  # seconds since the epoch
