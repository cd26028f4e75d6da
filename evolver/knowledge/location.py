"""From FILE_OR_URL to an open store."""

from __future__ import annotations

import re
from importlib.util import find_spec
from os.path import expanduser
from pathlib import Path

from evolver.errors import BadInput, MissingExtra
from evolver.knowledge.sqlite import SqliteStore
from evolver.knowledge.store import Store
from evolver.settings.knowledge import KnowledgeSettings

BASE = "knowledge/folder"  # the decision that holds the folder in which a run began
# With a second @ or a space, a part of the password could pass for the host, and be shown.
_POSTGRES = re.compile(r"postgres(ql)?://([^\s@/?]*@)?[^\s@]*")


def check_location(settings: KnowledgeSettings) -> str:
    """Touches nothing. No message repeats the value, which may hold a password."""
    location = settings.knowledge
    if not location:
        raise BadInput("no knowledge store is named: give --knowledge FILE_OR_URL")
    if not (settings.organisation and settings.organisation.isprintable()):
        raise BadInput(f"{settings.organisation!r} is not an organisation's name")
    if re.search(r":/+.*@|:[^/\\]*@|://|password\s*=", location) and not _POSTGRES.fullmatch(
        location
    ):
        raise BadInput(
            "a knowledge store is a file, or a URL like postgresql://user:password@host/database "
            "with any @, /, ? or space in the password percent-encoded"
        )
    return location


def open_store(settings: KnowledgeSettings, *, create: bool = True, base: Path = Path()) -> Store:
    """A relative file is found from `base`."""
    location = check_location(settings)
    if not _POSTGRES.fullmatch(location):
        return SqliteStore(base / expanduser(location), settings.organisation, create=create)
    if not find_spec("psycopg"):
        raise MissingExtra("A knowledge store in PostgreSQL", "team")
    from evolver.knowledge.postgres import PostgresStore

    return PostgresStore(location, settings.organisation, create=create)
