"""The options of a multiple-choice task, and those that a reply picks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial
from string import ascii_uppercase

from evolver.grading.claims import Claim, Mention, claimed
from evolver.grading.final_answer import Answer, Passage
from evolver.grading.text import gold, plain
from evolver.tasks.task import Task

_LABEL = re.compile(r"(?<!\S)[(（]?([A-Z])(?:[)）．、]|[.:](?=\s))")
_SMALL_LABEL = re.compile(r"(?<!\S)\(([a-z])\)|^([a-z])[.)] ", re.MULTILINE)
_LETTERS = re.compile(
    r"(?<![A-Za-z\d'\\°])(?:"
    r"(?P<capitals>[A-Z]{1,8})(?![A-Za-z\d'^]|-[a-z]|\.[A-Za-z]\.)"
    r"|(?<![\w.])(?P<small>[a-z])(?=[*_`$\"'}]*+(?:[)\],:/]|\.(?![a-z])|$| (?:or|and)\b)))",
    re.MULTILINE,
)
# "A" and "I" are words too, unless what follows could not follow the word.
_AS_A_WORD = re.compile(
    r"A (?!(?:is|and|or|because|since|as|was|would|seems|looks|fits|has|but|given|with)\b)[a-z]"
    r"|I (?!(?:is|and|or|because|since)\b)[a-z]"
)
_BEFORE_ITS_TEXT = re.compile(r"[)\].:、*_$ -]*+[(\"]?")
_ONLY_LETTERS = re.compile(r"(?:[\W_]|and\b|\b[A-Za-z]\b|\b[A-Z]+\b)++")


def options(task: Task) -> dict[str, str]:
    """The last run of options A, B, ... in the query, else in the context."""
    for text in (task.query, task.context):
        capitalised = _SMALL_LABEL.sub(lambda m: f"({(m[1] or m[2]).upper()}) ", text)
        if found := _last_run(text) or _last_run(capitalised):
            return found
    return {}


def _last_run(text: str) -> dict[str, str]:
    """Options on lines of their own may hold what looks like a label, as `3 A.` does."""
    everywhere = list(_LABEL.finditer(text))
    opening = [m for m in everywhere if not m.start() or text[m.start() - 1] == "\n"]
    runs: list[list[re.Match[str]]] = []
    for labels in (everywhere, opening):
        run: list[re.Match[str]] = []
        best = run
        for label in labels:
            if label[1] == "A":
                run = []
            if ascii_uppercase.index(label[1]) == len(run):
                run.append(label)
                best = run if len(run) > 1 else best
        runs.append(best)
    run = runs[1] if len(runs[1]) >= len(runs[0]) else runs[0]
    ends = [*(label.start() for label in run[1:]), len(text)]
    return {
        label[1]: text[label.end() : end].strip().partition("\n")[0]
        for label, end in zip(run, ends, strict=False)
    }


def right_sets(task: Task) -> list[frozenset[str]]:
    """For each gold answer that names options, the letters that a reply must give."""
    offered = options(task)
    golds = (Answer(text, (Passage(text, marked=True),)) for text in map(gold, task.answers))
    return [frozenset(claim.values) for one in golds if (claim := _picked(one, offered))]


def is_choice(task: Task, answer: str) -> bool:
    """Whether a gold answer is letters of the task's options, or the whole text of one."""
    offered, text = options(task), plain(answer)
    if not offered or not (mentions := list(_mentions(text, offered))):
        return False
    whole = len(mentions) == 1 and not re.search(r"\w", text[: mentions[0].start])
    whole = whole and not re.search(r"\w", text[mentions[0].end :])
    return whole or bool(_ONLY_LETTERS.fullmatch(text[:200]))


def score(answer: Answer, task: Task) -> bool:
    claim = _picked(answer, options(task))
    if claim is None or (claim.hedged and len(set(claim.values)) > 1):
        return False
    return frozenset(claim.values) in right_sets(task)


def _picked(answer: Answer, offered: Mapping[str, str]) -> Claim[str] | None:
    return claimed(answer, partial(_mentions, offered=offered), options=True)


def _mentions(text: str, offered: Mapping[str, str]) -> Iterator[Mention[str]]:
    """A letter, an option's text, or both as one. A letter within an option's text is none."""
    found = list(_texts(text, offered))
    for match in _LETTERS.finditer(text):
        letters, (start, end) = match[0].upper(), match.span()
        if not set(letters) <= set(offered or ascii_uppercase) or _AS_A_WORD.match(text, start):
            continue
        if len(letters) > 1:  # BD, but not DNA or a shouted BAD
            if list(letters) == sorted(set(letters)):
                found += [Mention(x, start + n, start + n + 1) for n, x in enumerate(letters)]
            continue
        gap = _BEFORE_ITS_TEXT.match(text, end)
        own = (m.end for m in found if m.value == letters and gap and end < m.start <= gap.end())
        found.append(Mention(letters, start, max(own, default=end)))
    position = 0
    for mention in sorted(found, key=lambda m: (m.start, -m.end, m.weak)):
        if mention.start >= position:
            position = mention.end
            yield mention


def _texts(text: str, offered: Mapping[str, str]) -> Iterator[Mention[str]]:
    for letter, option in offered.items():
        bare = re.sub(r"(?i)^(?:an?|the) (?=\w\w)", "", plain(option).strip("$ ").rstrip(".。"))
        if not bare or bare[:1].lower() not in text.lower():
            continue
        spelt = " ?".join(map(re.escape, bare.split()))
        flags = re.IGNORECASE if len(bare) > 1 else re.NOFLAG
        pattern = rf"(?<![A-Za-z\d^/{{-])(?<!\d[.,]){spelt}(?![A-Za-z\d^/\\]|[.,]\d)"
        if bare[-1].isdigit():  # not as a term of a sum
            pattern = rf"(?<![+*×] )(?<![+*×]){pattern}(?! ?[+*×=]| - \d)"
        for match in re.finditer(pattern, text, flags):
            yield Mention(letter, *match.span(), weak=True)
