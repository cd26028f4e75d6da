"""The first step of grading: find where a reply gives its final answer.

This knows nothing of the kind of answer. Replies can be megabytes long, so every pattern that
sees a whole one runs in linear time.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evolver.grading.json_replies import json_values
from evolver.grading.text import after_hashes, braced, gold, words
from evolver.tasks.chat import text_of
from evolver.tasks.task import Task

_THOUGHT = r"(?:think|thinking|thought|reasoning|scratchpad|analysis|reflection)"
_THOUGHT_TAG = re.compile(
    rf"[<\[◁](?P<closes>/)?(?:seed:)?{_THOUGHT}[>\]▷]|<\|(?:begin|(?P<ends>end))_of_thought\|>"
    r"|(?P<final><\|channel\|>final<\|message\|>)",
    re.IGNORECASE,
)
_ADVERBS = r"(?: (?:therefore|thus|then|clearly|definitely|actually|indeed|simply|most likely))?"
_MARKER = re.compile(
    r"(?P<box>\\(?:boxed|fbox) ?\{(?! ?\}))|<(?P<tag>(?:final_)?answer)>"
    r"|\banswer[*_]{0,2}(?: ?[:：=]| [-–—] )"
    r"|^[#*_ ]{0,8}(?:final |correct )?answer[*_ ]{0,4}$"
    r"|(?P<field>^[#*_ ]{0,8}(?:final )?"
    r"(?:label|class|category|classification|prediction|verdict)[*_]{0,2}:)"
    r"|(?:答案|答え|正解|解答|回答|정답|答)[*】」 ]{0,3}[:：]|【(?:答案|答え|正解)】"
    r"|(?P<prose>(?<!this )(?<!that )"
    r"\b(?:answers?(?: to (?:the|this|your) (?:question|problem))?"
    r"|(?:correct|right|best|final) (?:option|choice)s?)"
    rf"[*_]{{0,2}} (?:is|are|(?:would|should|must) be)\b{_ADVERBS}:?"
    r"|(?:答案|正确选项)(?:应该|应|就)?[是为為选][:：]?|(?:故|所以|因此|应该?)，?选(?:择|项)?[:：]?"
    r"|(?:答え|正解|解答|回答)は、?|정답은"
    # A change of mind in the last words.
    r"|\b(?:actually|wait|on reflection|correction|sorry)[,:]? (?:(?:no|actually),? )?"
    r"(?:it is|it's|it should be|i mean|make that|(?<=no, ))(?=[^\n.]{1,30}(?:\.\d+)?\W{0,5}\Z))",
    re.IGNORECASE | re.MULTILINE,
)
# What stands before "answer" where a reply talks about one, and does not give one.
_ABOUT = re.compile(
    r"(?:\b(?:wrong|incorrect|tempting|other|each|your)"
    r"|(?:^|[-.!\n])[#*_ ]*+(?:to |let's |let me )?(?:check|verif|why)\w*+(?: \w++){1,4}) \Z",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r" (?:correct|right|helpful|clear|consistent|reasonable|verified|confirmed|based on)\b"
)
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()]|\\q?quad|\\text|[{}]|\w ?=|and|or|[或和、，])*+")
_WORKING = re.compile(
    r"(?:let'?s|let us|let me|first(?=,)|step 1|to (?:find|solve|answer))\b", re.I
)
_ANSWER_KEYS = (
    *("finalanswer", "answer", "answers", "correctanswer", "最终答案", "答案", "答え", "回答"),
    *("label", "choice", "option", "prediction", "verdict", "result", "output", "response"),
)
_QUOTABLE_WORDS = 3  # a shorter text turns up in a reply without being a quotation
_MOST_MARKERS = 8  # of the last ones


@dataclass(frozen=True)
class Passage:
    text: str
    marked: bool  # the answer stands at its start; else it is prose that leads up to the answer


@dataclass(frozen=True)
class Answer:
    whole: str  # the reply without its reasoning and its quotations of the prompt
    passages: tuple[Passage, ...] = ()  # the first that states an answer at all counts

    @property
    def final(self) -> str:
        return self.passages[0].text if self.passages else ""


def find_answer(reply: str, task: Task) -> Answer:
    golds = [gold(answer) for answer in task.answers]
    texts = (task.context, task.query, *map(text_of, task.messages))
    prompts = sorted({text.strip() for text in texts} - {""}, key=lambda text: (-len(text), text))
    if reply.strip() in prompts and reply.strip() not in golds:
        return Answer("")
    quotable = [
        prompt
        for prompt in prompts
        if len(prompt) <= 2 * len(reply)
        and len(words(prompt[:200])) >= _QUOTABLE_WORDS
        and not any(prompt in answer for answer in golds)
    ]
    own = without_reasoning(reply)
    for prompt in quotable:
        own = own.replace(prompt, "\n\0\n")
    own = own.replace("\r\n", "\n")
    whole = own.replace("\0", "").strip()
    answer = Answer(whole, tuple(_passages(whole, own.rpartition("\0")[2].strip())))
    squeezed = _squeeze(answer.final)
    if answer.final not in golds and any(_squeeze(prompt) in squeezed for prompt in quotable):
        return Answer("")  # an echo with its spacing or its case changed
    return answer


def without_reasoning(reply: str) -> str:
    """A thought that is never opened runs from the start, and one never closed to the end."""
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(reply):
        if tag["closes"] or tag["ends"] or tag["final"]:
            kept, position, thinking = kept if thinking else [], tag.end(), False
        elif not thinking and (tag[0][0] != "[" or "THINK" in tag[0].upper()):  # not [Analysis]
            kept.append(reply[position : tag.start()])
            thinking = True
    return "\n".join(kept if thinking else [*kept, reply[position:]])


def _passages(whole: str, unquoted: str) -> Iterator[Passage]:
    """The last marker first. One in running prose, or a `Category:`, may be beside the point."""
    markers = [m for m in _MARKER.finditer(whole) if not _is_talk(m)][-_MOST_MARKERS:]
    last = markers[-1].start() if markers else -1
    hashes = after_hashes(whole)
    if hashes.strip() and last < len(whole) - len(hashes):
        yield Passage(hashes.strip(), marked=True)
        return
    for value, place in reversed(list(json_values(whole))):
        if last < place.stop and (stated := _stated_in(value, alone=len(whole) < place.stop + 5)):
            inner = next(_passages(stated, stated)) if _MARKER.search(stated) else None
            yield inner or Passage(stated, marked=True)
            return
    for index, marker in reversed(list(enumerate(markers))):
        rest = _signed(whole[marker.end() :])
        if marker["box"]:
            yield Passage(_signed(_boxes(whole, markers[: index + 1])), marked=True)
            return
        if marker["prose"] and index and _REMARK.match(rest):
            continue
        rest = re.split(r"(?i)</(?:final_)?answer>", rest, maxsplit=1)[0].lstrip("*_: \r\n").strip()
        if not _WORKING.match(rest):
            yield Passage(rest, marked=True)
        if not marker["prose"] and not marker["field"]:
            yield Passage(rest, marked=False)
            return
    yield Passage(unquoted, marked=False)


def _is_talk(marker: re.Match[str]) -> bool:
    """As in "Wrong answer: 12" and "Checking the answer: 10 + 2 = 12"."""
    start = marker.start()
    about = _ABOUT.search(marker.string, max(0, start - 60), start)
    return about is not None and marker[0].lower().startswith("answer")


def _signed(text: str) -> str:
    """A dash on the marker's own line is a minus, where on a new line it is a bullet."""
    return re.sub(r"\A *[-−] (?=\d)", " -", text)


def _boxes(text: str, markers: list[re.Match[str]]) -> str:
    """What the last box holds. Boxes that stand side by side are one answer, or a hedge."""
    *earlier, last = markers
    held = braced(text[last.end() :]).strip()
    if earlier and earlier[-1]["box"]:
        before = braced(text[earlier[-1].end() :])
        gap = text[earlier[-1].end() + len(before) + 1 : last.start()]
        if before.strip() != held and _BETWEEN_BOXES.fullmatch(gap):
            return _boxes(text, earlier) + (" or " if "or" in gap or "或" in gap else ", ") + held
    return re.sub(r"\A(\d+)!\Z", r"{\1}!", held)  # a factorial, where in prose it is an exclamation


def _stated_in(value: Any, *, alone: bool) -> str:
    """The answer in a JSON object: under a usual key, or the only thing in it."""
    if not isinstance(value, dict):
        return ""
    named = {re.sub(r"[\s_-]", "", str(key)).lower(): item for key, item in value.items()}
    keys = [key for key in _ANSWER_KEYS if key in named] or (list(named) if alone else [])
    if not keys or (keys[0] not in _ANSWER_KEYS and len(keys) > 1):
        return ""
    item = named[keys[0]]
    if isinstance(item, dict):
        return _stated_in(item, alone=True) or json.dumps(item, ensure_ascii=False)
    return ", ".join(map(str, item)) if isinstance(item, list) else str(item)


def _squeeze(text: str) -> str:
    return "".join(text.split()).casefold()
