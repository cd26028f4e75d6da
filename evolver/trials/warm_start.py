"""The answer that a trial starts from, which is one of the inputs that its key names.

A child starts from the answers of the champion that its proposal sees. Twins under way may see
different champions, so a start becomes the candidate's own only when that is committed.
"""

from __future__ import annotations

from archive.journal import Journal


def of_trial(journal: Journal, key: str) -> str:
    return _read(journal, key)


def of_candidate(journal: Journal, sha: str, task: str) -> str:
    """Empty on a task that it had not run when it was committed."""
    return _read(journal, f"{sha}/{task}")


def set_for_trial(journal: Journal, key: str, answer: str) -> None:
    _write(journal, key, answer)


def set_for_candidate(journal: Journal, sha: str, task: str, answer: str) -> None:
    _write(journal, f"{sha}/{task}", answer)


def _read(journal: Journal, name: str) -> str:
    stored = journal.decision(f"warm start/{name}")
    return journal.database.text(stored) if stored else ""


def _write(journal: Journal, name: str, answer: str) -> None:
    journal.set_decision(f"warm start/{name}", answer and journal.database.put_text(answer))
