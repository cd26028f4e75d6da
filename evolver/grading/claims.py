"""Which of the values that a passage mentions it gives as its answer.

Each kind of answer says how its values are written. What makes a mention a negation, a hedge or
a step of the working is the same for all kinds, and is decided here, blind to the gold answer.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from evolver.grading.final_answer import Answer, Passage
from evolver.grading.text import plain

T = TypeVar("T")

_READ_CHARS = 4000  # of a passage, at the end where its answer stands
_TRIM = r"""[ *_`$"'“”「」()\[\]{}]"""
_NOUN = r"(?:(?:the |an? )?(?:options?|choices?|answers?|letters?|选项) ?)?"
OR = (
    r"(?:\b(?:or|maybe|perhaps|possibly|alternatively|(?:could|might|may) (?:also )?be)\b"
    r"|或者?是?|还是|也可能是|または|もしくは|あるいは|か(?!ら))"
)
_HEDGE = re.compile(
    rf"(?:[^.!?。\n]{{0,20}}?|{_TRIM}*+[.?。]?\s*+){OR}"
    rf"(?:{OR}|\b(?:it|is|also|even|else)\b|[,:]|{_TRIM})*+{_NOUN}{_TRIM}*+|{_TRIM}*+/{_TRIM}*+",
    re.IGNORECASE,
)
_LIST = re.compile(
    rf"(?:{_TRIM}|[,;&+、和与及と-]|\b(?:and|to|also|as well as)\b)*+{_NOUN}{_TRIM}*+",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"(?:\b(?:not|never|neither|nor|cannot|than|instead of|unlike|except|rules? out|ruling out"
    r"|eliminat(?:e|ing)|exclud(?:e|ing))|n't"
    r"|(?:wrong|incorrect) answers?:?"
    r"|anything but|doubt(?: that)?|<(?= )|(?<=\w)<|(?<=\b[a-z] )>|[≤±]"
    r"|\\pm|不是|不选|并非|而非|排除|≠|(?<= )!=|\\neq?)"
    r"(?: (?:be|is|it's|it|think|believe|the|answer|choose|pick|select|equals?|to|possibly))*"
    rf"{_TRIM}*+{_NOUN}{_TRIM}*+$",
    re.IGNORECASE,
)
_DISMISSAL = re.compile(
    rf"{_TRIM}*+ ?(?:(?:is|are|was|would be)(?: also| clearly)? (?:wrong|incorrect|ruled out)\b"
    r"|(?:is|are|can)(?:n?'t| ?not) (?:be )?(?:the )?(?:correct|right|answer|it)\b"
    r"|(?:is|are) not\W*$|是?错误?|不对|不正确|(?:では|じゃ)(?:ない|ありません|なく)"
    r"|(?:[a-z]++)?\? no(?:[,.!]|$))",  # as in "10 apples? No, 12"
    re.IGNORECASE,
)
_ENDORSEMENT = re.compile(
    rf"{_TRIM}*+ ?(?:(?:is|are) (?:the )?(?:correct|right|best|answer)\b|是?正确|が正(?:解|しい))",
    re.IGNORECASE,
)
_CONCLUDES = re.compile(
    r"\b(?:so|thus|therefore|hence|choose|pick|select|go with|leaves|must be)\b"
    r"|所以|因此|したがって|よって",
    re.IGNORECASE,
)
_CORRECTS = re.compile(r"\b(?:actually|wait|on reflection|correction|on second thought)", re.I)
_REASON = re.compile(r"\b(?:because|since|after|given that|whereas|while)\b|因为|\( ?[a-z]{2}")
_ASIDE = re.compile(
    r"(?:^|(?<=\. ))[#*_( ]*+(?:(?:double[- ])?check|verif|to (?:check|verify)|note\b|confidence"
    r"|let me know|i hope|hope th|sources?:|验算|検算)",
    re.IGNORECASE | re.MULTILINE,
)
_UNDECIDED = r"(?:maybe|un(?:known|certain|clear|sure|determined)|not sure)\b"
_GIVES_UP = re.compile(
    rf"{_UNDECIDED}|none\b|neither\b|(?:i |it )?(?:do not|don't|cannot|can't)"
    r"|not enough|insufficient|\(?(?-i:[A-Z])\)?\.?(?:\n|$)",  # a letter that is no option
    re.IGNORECASE,
)
_OPENS_UNDECIDED = re.compile(rf"(?i)\W*+{_UNDECIDED}{_TRIM}*+[.\n]")
SENTENCE_END = re.compile(r"[.!?][*_\"')]*+(?=\s)|[。\n]")
_OPENING = re.compile(rf"(?:{_TRIM}|[\s#>:-])*+{_NOUN}{_TRIM}*+", re.IGNORECASE)
_PAUSE = re.compile(rf"{_TRIM}*+[.!,。\n]")
_CLOSING = re.compile(rf"{_TRIM}*+(?:[.!。]{_TRIM}*+)?(?:\n|$)")


class Mention(NamedTuple, Generic[T]):
    value: T
    start: int
    end: int
    weak: bool = False  # it gives way to any other in its sentence


@dataclass(frozen=True)
class Claim(Generic[T]):
    """Values that are given together, as in `B`, `B and D` or `8 or 6`."""

    values: tuple[T, ...]
    start: int
    end: int
    hedged: bool = False
    weak: bool = False


def claimed(
    answer: Answer, mentions: Callable[[str], Iterable[Mention[T]]], *, options: bool
) -> Claim[T] | None:
    """With `options`, prose weighs values against each other; without, it works towards one."""
    for passage in answer.passages:
        text = _readable(passage)
        found = _joined(text, mentions(text))
        claims = [claim for claim in found if not _is_denied(text, claim)]
        if not passage.marked:
            return _concluded(text, claims, options=options)
        if found and _sentence(text, found[0]).start <= _opening(text):
            first = [c for c in claims if _sentence(text, c).start <= _opening(text)]
            if not first:  # a denial, which a later sentence may put right
                return _concluded(text, claims, options=options)
            if _opens(text, first[0]):
                return first[0]
            return _in_sentence(text, first, options=options, prefer=0)
        if _GIVES_UP.match(text):
            break
    return None


def _readable(passage: Passage) -> str:
    text = passage.text
    if passage.marked or len(text) <= _READ_CHARS:
        return plain(text[:_READ_CHARS])
    # Whole words only, since the tail of a number is another number.
    return plain(text[:200].rpartition("\n")[0] + "\n" + text[-_READ_CHARS:].partition(" ")[2])


def _joined(text: str, mentions: Iterable[Mention[T]]) -> list[Claim[T]]:
    claims: list[Claim[T]] = []
    for value, start, end, weak in mentions:
        claim = Claim((value,), start, end, weak=weak)
        if claims:
            last = claims[-1]
            gap = text[last.end : start]
            hedged = len(gap) < 60 and bool(_HEDGE.fullmatch(gap))
            if hedged or _continues_list(text, last, claim):
                values = (*last.values, value)
                claims[-1] = Claim(
                    values, last.start, end, hedged or last.hedged, last.weak and weak
                )
                continue
        claims.append(claim)
    return claims


def _continues_list(text: str, last: Claim[T], claim: Claim[T]) -> bool:
    gap = text[last.end : claim.start]
    if not _LIST.fullmatch(gap):  # one under the other, or `B. C.`
        alone = _opens(text, last) and _CLOSING.match(text, claim.end)
        return bool(alone) and not re.search(r"[\w=]|\n\s*\n", gap)
    if "(" in gap and claim.weak and not last.weak:  # as in "42 (48 - 6)"
        return False
    # In "B, A is a trap" the comma starts a clause.
    goes_on = re.compile(rf"{_TRIM}*+(?!(?:and|or|are)\b)[a-z]{{2}}").match(text, claim.end)
    return not goes_on or "and" in gap or len(last.values) > 1


def _is_denied(text: str, claim: Claim[T]) -> bool:
    before = text[max(0, claim.start - 50) : claim.start]
    return bool(_NEGATION.search(before) or _DISMISSAL.match(text, claim.end))


def _concluded(text: str, claims: Sequence[Claim[T]], *, options: bool) -> Claim[T] | None:
    """The answer of prose with no marker."""
    if not claims or (_OPENS_UNDECIDED.match(text) and not _CONCLUDES.search(text)):
        return None
    aside = _ASIDE.search(text, claims[0].end)
    if aside and not any(cue.search(text, aside.start()) for cue in (_CORRECTS, _CONCLUDES)):
        claims = [claim for claim in claims if claim.start < aside.start()]
    endorsed = [claim for claim in claims if _ENDORSEMENT.match(text, claim.end)]
    if options and endorsed and not _CORRECTS.search(text, endorsed[-1].end):
        return _together(endorsed)
    last = claims[-1]
    ends_so = options and _CONCLUDES.search(text, max(0, last.start - 12), last.start)
    if _is_headline(text, claims) and not _CORRECTS.search(text) and not ends_so:
        return claims[0]
    if not options:
        start = _sentence(text, last).start
        return _in_sentence(text, [c for c in claims if c.start >= start], options=False)
    places = list(dict.fromkeys((s.start, s.stop) for s in (_sentence(text, c) for c in claims)))
    cued = [p for p in places if _CONCLUDES.search(text, *p) or _CORRECTS.search(text, *p)]
    if not cued and len(bold := [claim for claim in claims if _is_bold(text, claim)]) == 1:
        return bold[0]
    start, stop = (cued or places)[-1]
    within = [claim for claim in claims if start <= claim.start < stop]
    if not cued and _opens(text, within[0]) and not _CLOSING.match(text, within[0].end):
        return _together(claims) if len(places) > 1 else within[0]  # one of a survey of them
    return _in_sentence(text, within, options=True)


def _is_headline(text: str, claims: Sequence[Claim[T]]) -> bool:
    """Whether the reply gives its answer first, and then explains. An item of a list does not."""
    first = claims[0]
    if first.start > _opening(text) or not _PAUSE.match(text, first.end):
        return False
    line_starts = (text.rfind("\n", 0, claim.start) + 1 for claim in claims[1:])
    return not any(
        start and _OPENING.fullmatch(text, start, claim.start) and text[claim.end :][:1] in ".):\n"
        for start, claim in zip(line_starts, claims[1:], strict=True)
    )


def _in_sentence(
    text: str, claims: Sequence[Claim[T]], *, options: bool, prefer: int = -1
) -> Claim[T]:
    """What is in bold, else what is said before the reason for it, and then a sum's result."""
    claims = [c for c in claims if _is_bold(text, c)] or claims
    claims = [c for c in claims if not _REASON.search(text, claims[0].end, c.start + 2)]
    if not options:
        claims = [c for c in claims if not _is_bracketed(text, c)] or claims
        results = [c for c in claims if text[: c.start].rstrip(" $*").endswith("=")]
        return results[-1] if results else ([c for c in claims if not c.weak] or claims)[prefer]
    claims = [c for c in claims if not c.weak] or claims
    turned = [c for c in claims if re.compile(r"\b(?:but|so)\b").search(text, claims[0].end, c.end)]
    named = [c for c in claims[1:] if text[: c.start].rstrip(" (*").endswith(" is")]
    return _together(turned or (named if len(claims[0].values) > 1 else ()) or claims)


def _is_bracketed(text: str, claim: Claim[T]) -> bool:
    return text.rfind("(", 0, claim.start) > text.rfind(")", 0, claim.start)


def _is_bold(text: str, claim: Claim[T]) -> bool:
    return text.count("**", 0, claim.start) % 2 == 1


def _together(claims: Sequence[Claim[T]]) -> Claim[T]:
    values = tuple(value for claim in claims for value in claim.values)
    return Claim(values, claims[0].start, claims[-1].end, any(claim.hedged for claim in claims))


def _sentence(text: str, claim: Claim[T]) -> slice:
    starts = [
        end.end() for end in SENTENCE_END.finditer(text, max(0, claim.start - 500), claim.start)
    ]
    stop = SENTENCE_END.search(text, claim.end)
    return slice(starts[-1] if starts else 0, stop.end() if stop else len(text))


def _opening(text: str) -> int:
    """Where the first word stands."""
    return match.end() if (match := _OPENING.match(text)) else 0


def _opens(text: str, claim: Claim[T]) -> bool:
    return bool(_OPENING.fullmatch(text, _sentence(text, claim).start, claim.start))
