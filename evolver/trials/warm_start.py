"""The answer that a candidate starts from. It is fixed before the candidate first meets a task.

So a trial is still named by its candidate and its task, and a repeat or a replay starts alike.
"""

from __future__ import annotations

from archive.journal import Journal


def fix(journal: Journal, sha: str, task: str, answer: str = "") -> str:
    """What was fixed earlier, else `answer`."""
    name = journal.decide(_name(sha, task), lambda: answer and journal.database.put_text(answer))
    return name and journal.database.text(name)


def given(journal: Journal, sha: str, task: str) -> str:
    """Without writing."""
    return fix(journal, sha, task) if journal.decision(_name(sha, task)) else ""


def _name(sha: str, task: str) -> str:
    return f"warm start/{sha}/{task}"
