"""Yes and no, in whichever words they are said."""

from __future__ import annotations

import re
from collections.abc import Iterator

from evolver.grading.claims import Mention, claimed
from evolver.grading.final_answer import Answer
from evolver.grading.text import CJK, gold, plain
from evolver.tasks.task import Task

_YES = r"yes|yeah|yep|true"
_NO = r"no|nope|false"
_VERDICT = re.compile(
    rf"(?P<flip>(?:\bnot|n't) (?=true|false))?(?<![a-z\d-])(?:(?P<yes>{_YES})|{_NO})(?![a-z\d]|-\w)"
    # These are verdicts only where they stand alone.
    rf"|(?<![\w{CJK}])(?<!\w )(?:(?P<also_yes>y|correct|是的?|对的?|正确|はい)"
    rf"|n|incorrect|不是的?|不对|错误?|否|いいえ)(?:です)?"
    rf"(?![\w{CJK}]| [\w=<>+]|[=/]\w)",
    re.IGNORECASE,
)
# The "no" of "no doubt" and the "true" of "true mammals" are no verdicts.
_DESCRIBES = re.compile(
    r" (?!(?:and|or|because|since|as|but|it|they|he|she|i|we|you|the|an?|there|this|that|is|if"
    r"|for|not|in|given|based|according|indeed)\b)[a-z]"
)
_GOLD = re.compile(
    r"\W*+(?:(?P<yes>yes|true|是的?|はい)|no|false|否|不是|いいえ)"
    r"(?:\W*+$|[.,!;:。](?!\s*+\d)| - )",
    re.IGNORECASE,
)


def as_verdict(answer: str) -> bool | None:
    """Of a gold answer that is yes or no, with or without a reason after it."""
    match = _GOLD.match(plain(answer[:200]))
    return bool(match["yes"]) if match else None


def score(answer: Answer, task: Task) -> bool:
    claim = claimed(answer, _mentions, options=True)
    golds = [{as_verdict(gold(text))} for text in task.answers]
    return claim is not None and set(claim.values) in golds


def _mentions(text: str) -> Iterator[Mention[bool]]:
    for match in _VERDICT.finditer(text):
        if match[0].lower() == "yes" or not _DESCRIBES.match(text, match.end()):
            value = bool(match["yes"] or match["also_yes"]) != bool(match["flip"])
            yield Mention(value, *match.span(), weak=match[0].lower() not in ("yes", "no"))
