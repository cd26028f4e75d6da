"""What the run has tried, as sections of a prompt."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from archive.events import Proposal
from evolver.architect import wording
from evolver.architect.dossier import REACH, Dossier, outcome
from evolver.architect.reply import diff_lines, one_line
from evolver.text.sections import Quote, Section
from evolver.text.strings import truncate

_LATEST, _PROMOTIONS = 40, 20  # attempts that get a line: the latest, and promotions before them
_WITH_LINES = 8  # the latest of those also show lines that they changed
_LINES, _WIDTH = 4, 100  # so many, of so many characters
_OTHERS, _CONSIDERED = 2, 12  # other approaches shown, of so many best-scoring candidates
_DIFFERENT = 0.1  # of the parent's lines, changed


def attempts(dossier: Dossier) -> list[Section]:
    view = dossier.view
    made = [proposal for proposal in view.proposals[-REACH:] if proposal.parents]
    if not made:
        return []
    earlier, latest = made[:-_LATEST], made[-_LATEST:]
    # Of those out of reach, only the champion's own line is still of use.
    older = max(0, len(view.proposals) - REACH)
    line = map(view.candidates.get, reversed(view.line(view.champion)[:_PROMOTIONS]))
    known = [*(p for p in line if p and p.parents and p.number < older), *earlier]
    promoted = [proposal for proposal in known if outcome(proposal) == "champion"][-_PROMOTIONS:]
    listed = [*promoted, *latest]
    detailed = {proposal.number for proposal in latest[-_WITH_LINES:]}
    text = "\n".join(entry(dossier, p, lines=p.number in detailed) for p in listed)
    unlisted = Counter(map(outcome, earlier)) - Counter(
        outcome(p) for p in promoted if p.number >= older
    )
    rest = ", ".join(f"{times} {fate}" for fate, times in unlisted.most_common())
    since = f", from #{older} on" if older > 1 else ""
    note = f"Earlier ones that are not listed{since}: {rest}." if rest else ""
    return [Section("What has been tried", note, [Quote("Oldest first", text, weight=24)])]


def entry(dossier: Dossier, made: Proposal, *, lines: bool = False, brief: bool = False) -> str:
    """One proposal: its intent, the size of its change, and what came of it.

    A `brief` one reads no source and no trial.
    """
    head, changed = f"#{made.number}", []
    if made.parents:
        head += f" from {' and '.join(map(dossier.name, made.parents))}"
    if made.parents and made.sha and made.fate == "accepted" and not brief:
        changed = list(_changed(dossier.source(made.parents[0]), dossier.source(made.sha)))
        added = sum(line[0] == "+" for line in changed)
        head += f" (+{added} -{len(changed) - added} lines)"
    told = [f"{head}: {one_line(made.intent) or 'no intent given'}"]
    if lines and outcome(made) != "champion":  # a champion's lines are in the parent
        changed.sort(key=lambda line: line[0] != "+")
        told += (truncate(f"{d[0]} {one_line(d[1:])}", _WIDTH) for d in changed[:_LINES])
    return "\n    ".join([*told, f"=> {wording.fate(dossier, made, causes=not brief)}"])


def other_approaches(dossier: Dossier, sha: str) -> list[Section]:
    """The best-scoring candidates that are off the parent's line and not much like it."""
    view, line, parent = dossier.view, set(dossier.view.line(sha)), dossier.source(sha)
    tasks = dossier.marks(sha).keys()
    latest = (made.sha for made in view.proposals[-REACH:] if made.fate == "accepted")
    means = {
        other: mean
        for other in (*filter(None, latest), *view.survivors)
        if other not in line and other not in view.banned and not view.candidates[other].flags
        if tasks <= dossier.marks(other).keys()
        if (mean := dossier.result(other, tasks).mean) is not None
    }
    sections: list[Section] = []
    shown = [parent]
    for other in sorted(means, key=lambda other: -means[other])[:_CONSIDERED]:
        source = dossier.source(other)
        least = _DIFFERENT * parent.count("\n")
        if len(sections) < _OTHERS and all(len(_changed(old, source)) > least for old in shown):
            shown.append(source)
            diff = "\n".join(diff_lines(parent, source, 1))
            quote = Quote("Its diff from the parent", diff, weight=8)
            if len(source) < len(diff):
                quote = Quote("Its source", source, weight=8)
            title = f"Another approach, {dossier.name(other)}"
            how = f"Beside the parent: {wording.versus(dossier, other, sha)}."
            if dossier.remeasured(other) is not None:
                how = f"Its race: {wording.fate(dossier, view.candidates[other])}."
            sections.append(Section(title, how, [quote], optional=True))
    return sections


@lru_cache(maxsize=256)
def _changed(parent: str, child: str) -> tuple[str, ...]:
    return tuple(d for d in diff_lines(parent, child, 0) if d[0] in "+-" and d[1:].strip())
