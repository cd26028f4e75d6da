"""Find the notes that share most words with the search terms."""

import re
from pathlib import Path

NOTES = (Path(__file__).parent / "docs/huts.txt").read_text().splitlines()
TOP = 1


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def retrieve(terms: str) -> list[str]:
    return sorted(NOTES, key=lambda note: -len(words(note) & words(terms)))[:TOP]
