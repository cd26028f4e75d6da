"""Which ancestor wrote each line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from archive.history import History


def lines_of(source: str) -> list[str]:
    """As an editor numbers them: unlike in `splitlines`, U+2028 and a form feed end no line."""
    return source.removesuffix("\n").split("\n") if source else []


def blame(history: History, sha: str) -> list[str]:
    """For each line of a candidate, the SHA of the one that wrote it.

    A line is followed back for as long as a parent has it. In a merge the first parent goes first.
    """
    authors = [sha] * len(lines_of(history.source(sha)))
    # By ancestor: where it has a line, and where the candidate has that line.
    traced = {sha: [(at, at) for at in range(len(authors))]}
    for candidate in reversed(history.ancestry(sha)):
        pending = traced.pop(candidate.sha, [])
        own = lines_of(history.source(candidate.sha)) if pending else []
        for parent in candidate.parents:
            if pending and parent in history.candidates:
                origins = dict(_shared(own, lines_of(history.source(parent))))
                inherited = [(origins[at], line) for at, line in pending if at in origins]
                traced.setdefault(parent, []).extend(inherited)
                pending = [(at, line) for at, line in pending if at not in origins]
        for _, line in pending:
            authors[line] = candidate.sha
    return authors


def _shared(child: Sequence[str], parent: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The places in child and parent of each line that was left alone."""
    for old, new, size in SequenceMatcher(None, parent, child, False).get_matching_blocks():
        yield from ((new + step, old + step) for step in range(size))
