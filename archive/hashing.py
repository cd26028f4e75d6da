"""Names for content."""

import hashlib
import json

SHOWN_DIGITS = 12


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def digest(*parts: object) -> str:
    """A 96-bit key for JSON data."""
    return sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")))[:24]


def short(sha: str) -> str:
    return sha[:SHOWN_DIGITS]
