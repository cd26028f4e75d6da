"""Finding the final answer in a reply, and putting it into a form that can be compared.

Replies can be megabytes long, so every pattern here runs in linear time.
"""

from __future__ import annotations

import asyncio
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from evolver.tasks.task import Task

T = TypeVar("T")

_LONG_REPLY = 20_000  # characters; reading a shorter one is quicker than a thread's round trip
_CJK = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0eff"  # vowel signs, which \w leaves out
_WORD = re.compile(
    rf"(?:(?<!\w)-)?\d+(?:\.\d+)?|[{_CJK}]|(?:[^\W\d_{_CJK}]|[{_MARKS}])++|[+<>=^≤≥≠]|(?<=\w)#"
)
_SILENT = re.compile(r"(?<=\d),(?=\d{3}(?!\d))|(?<=[a-z])['’.](?=[a-z])")  # 1,000; don't; U.S
_ARTICLES = {"a", "an", "the"}
_MARKER = re.compile(
    r"\banswer[*_]{0,2}(?: ?[:：]| is\b:?)|答案(?:[是为][:：]?|[:：])|<answer>|\\boxed\{",
    re.IGNORECASE,
)
_BRACE = re.compile(r"[{}]")
_QUOTABLE_WORDS = 3  # a shorter text turns up in a reply without being a quotation


@dataclass(frozen=True)
class Answer:
    """A reply without its reasoning and its quotations of the prompt."""

    whole: str
    final: str  # what follows the last marker, such as `Answer:`; else all after the last quotation
    marked: bool

    @property
    def line(self) -> str:
        """The one line that most likely holds the answer."""
        return self.final.partition("\n")[0] if self.marked else self.final.rpartition("\n")[2]


async def examined(examine: Callable[[str, Task], T], reply: str, task: Task) -> T:
    """`examine(reply, task)`, off the event loop if it would hold up other trials."""
    if len(reply) < _LONG_REPLY:
        return examine(reply, task)
    return await asyncio.to_thread(examine, reply, task)


def read_answer(reply: str, task: Task) -> Answer:
    golds = [gold(answer) for answer in task.answers]
    texts = (task.context, task.query, *(message["content"] for message in task.messages))
    prompts = sorted({text.strip() for text in texts} - {""}, key=lambda text: (-len(text), text))
    if reply.strip() in prompts and reply.strip() not in golds:
        return Answer("", "", marked=False)
    quotable = [
        prompt
        for prompt in prompts
        if len(prompt) <= 2 * len(reply)
        and len(words(prompt[:200])) >= _QUOTABLE_WORDS
        and not any(prompt in answer for answer in golds)
    ]
    own = reply.rpartition("</think>")[2]
    for prompt in quotable:
        own = own.replace(prompt, "\n\0\n")
    whole = own.replace("\0", "").strip()
    marked = _marked(whole)
    final = (own.rpartition("\0")[2] if marked is None else marked).strip()
    squeezed = _squeeze(final)
    if final not in golds and any(_squeeze(prompt) in squeezed for prompt in quotable):
        return Answer("", "", marked=False)  # an echo with its spacing or its case changed
    return Answer(whole, final, marked is not None)


def gold(answer: str) -> str:
    """A gold answer without its worked solution: what follows `####`, or stands in `\\boxed{}`."""
    _, boxed, rest = answer.rpartition("\\boxed{")
    return (_after_hashes(answer) or (_braced(rest) if boxed else "")).strip() or answer


def words(text: str) -> list[str]:
    """Without case, punctuation and articles. Each Chinese or Japanese character is a word."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    found = _WORD.findall(_SILENT.sub("", text))
    # The A of "vitamin A" and of "A B C" is no article.
    kept = [
        word
        for word, following in zip(found, [*found[1:], ""], strict=False)
        if word not in _ARTICLES or len(following) < (2 if word == "a" else 1)
    ]
    return kept or list("".join(text.split()))


def _marked(text: str) -> str | None:
    if hashes := _after_hashes(text):
        return hashes
    markers = list(_MARKER.finditer(text))
    if not markers:
        return None
    rest = text[markers[-1].end() :]
    if markers[-1][0].endswith("{"):
        return _braced(rest)
    return rest.partition("</answer>")[0].lstrip("*_ \n")


def _after_hashes(text: str) -> str:
    """Only on the last line, because higher up `####` starts a Markdown heading."""
    _, hashes, rest = text.rstrip().rpartition("\n")[2].rpartition("####")
    return rest if hashes and not _MARKER.search(rest) else ""


def _braced(text: str) -> str:
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return re.sub(r"\\(?:text|textbf|mathrm)\b", "", text[: brace.start()])
    return text


def _squeeze(text: str) -> str:
    return "".join(text.split()).casefold()
