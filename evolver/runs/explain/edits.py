"""Take the change from seed to champion apart, into edits that can each be reverted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import combinations, groupby

from archive.blame import blame
from archive.history import History
from evolver.text.forms import form_of
from evolver.text.merge import LINE
from loaders.contract import Contract

_MEMBER = re.compile(r"^[ \t]+(?:def (\w+)|(?:self\.)?(\w+) *(?::[^=\n]+)?=(?!=))", re.MULTILINE)
_USED_MEMBER = re.compile(r"\bself\.(\w+)")


@dataclass(frozen=True)
class Change:
    authors: tuple[str, ...]  # the ancestors that made it, where that is known
    without: str  # the champion, with this edit reverted
    whole: bool = False  # it is all that its one author changed


class Edits:
    """An ancestor's edit stays whole where it can be reverted. The rest are hunks of the diff."""

    def __init__(self, history: History, contract: Contract) -> None:
        self._history = history
        self._contract = contract
        self._merge = form_of(contract.suffix).merge
        self.seed, self.champion = map(history.source, (history.started.seed, history.best))
        self.valid = cache(self._valid)
        self._both = cache(partial(self._merge, self.champion))
        whole = list(self._of_ancestors())
        rest = self.revert(whole)
        hunks = [h for h in self._hunks() if self._merge(self.champion, rest, h.without) != rest]
        found = self._joined([*hunks, *whole] if rest != self.seed else whole)
        self.all = sorted(found, key=self._age)

    def revert(self, edits: Iterable[Change]) -> str:
        """The champion without these. Where two overlap, the one that undoes more prevails."""
        source = self.champion
        for edit in sorted(edits, key=lambda edit: edit.whole):
            merged = self._merge(self.champion, source, edit.without)
            source = source if merged is None else merged
        return source

    def overlap(self, one: Change, other: Change) -> bool:
        """Their worths do not add up, since they revert some of the same text."""
        return self._both(one.without, other.without) in (None, one.without, other.without)

    def clash(self, edits: Iterable[Change]) -> bool:
        """Two of them conflict, and neither prevails, so that `revert` would leave one in."""
        pairs = ((a, b) for a, b in combinations(edits, 2) if a.whole == b.whole)
        return any(self._both(a.without, b.without) is None for a, b in pairs)

    def _valid(self, source: str) -> str | None:
        """As the chain leaves it. None if it is rejected, or uses a member that it has lost."""
        if (_members(self.champion) - _members(source)) & set(_USED_MEMBER.findall(source)):
            return None
        checked = self._contract.validate(source)
        return None if checked.rejection else checked.source

    def _of_ancestors(self) -> Iterator[Change]:
        """Along first parents, so what a merge brought in is that merge's edit."""
        history, seen = self._history, {self.champion}
        child = history.candidates[history.best]
        while child.parents:
            parent = history.candidates[child.parents[0]]
            before, after = history.source(parent.sha), history.source(child.sha)
            restores_seed = self._merge(before, after, self.seed) == self.seed
            without = None if restores_seed else self._merge(after, self.champion, before)
            if without is not None and without not in seen and self.valid(without) is not None:
                seen.add(without)
                yield Change((child.sha,), without, whole=True)
            child = parent

    def _hunks(self) -> Iterator[Change]:
        """Neighbouring lines by different authors are different hunks."""
        old, new = LINE.findall(self.seed), LINE.findall(self.champion)
        authors, seed = blame(self._history, self._history.best), self._history.started.seed
        for tag, start, end, at, to in SequenceMatcher(None, old, new, False).get_opcodes():
            if tag == "delete":
                yield Change((), "".join([*new[:at], *old[start:end], *new[to:]]))
            elif tag != "equal":
                runs = [(by, list(run)) for by, run in groupby(range(at, to), authors.__getitem__)]
                lost = old[start:end]
                # Where lines do not pair off, the old ones go with the run most like them.
                heir = max((run for _, run in runs), key=lambda run: _alike(lost, new, run))
                for author, run in runs:
                    first, last = run[0], run[-1] + 1
                    was = lost if run is heir else []
                    if len(lost) == to - at:
                        was = lost[first - at : last - at]
                    without = "".join([*new[:first], *was, *new[last:]])
                    yield Change(() if author == seed else (author,), without)

    def _joined(self, edits: Sequence[Change]) -> list[Change]:
        """An edit that others need, such as an import, is reverted along with them.

        With one user the two are one edit. Several users are also measured one by one.
        """
        alone = {edit for edit in edits if self.valid(edit.without) is not None}
        groups = [{edit} for edit in edits if edit in alone]
        for needed in (edit for edit in edits if edit not in alone):
            group = set(edits)
            for other in edits:
                fewer = [edit for edit in edits if edit in group and edit != other]
                if other != needed and self.valid(self.revert(fewer)) is not None:
                    group = set(fewer)
            users = group & alone
            same = [g for g in groups if g & alone == users and g & group]
            groups = [*(g for g in groups if g not in same), group.union(*same)]
        return [self._as_one([edit for edit in edits if edit in group]) for group in groups]

    def _as_one(self, group: Sequence[Change]) -> Change:
        authors = dict.fromkeys(author for edit in group for author in edit.authors)
        return group[0] if len(group) == 1 else Change(tuple(authors), self.revert(group))

    def _age(self, edit: Change) -> list[int]:
        return sorted(self._history.candidates[sha].proposal.number for sha in edit.authors)


def _members(source: str) -> set[str]:
    """The linter does not see that `self.helper` is undefined."""
    return {method or field for method, field in _MEMBER.findall(source)}


def _alike(lost: Sequence[str], lines: Sequence[str], run: Sequence[int]) -> float:
    return SequenceMatcher(None, "".join(lost), "".join(lines[at] for at in run)).quick_ratio()
