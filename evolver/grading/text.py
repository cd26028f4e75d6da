"""Putting texts into a form that can be compared.

Replies can be megabytes long, so every pattern here runs in linear time.
"""

from __future__ import annotations

import re
import unicodedata

CJK = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"

_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0eff"  # vowel signs, which \w leaves out
_WORD = re.compile(
    rf"(?:(?<!\w)-)?\d+(?:\.\d+)?|[{CJK}]|(?:[^\W\d_{CJK}]|[{_MARKS}])++|[+<>=^≤≥≠]|(?<=\w)#"
    r"|(?<=[a-z])-(?![\w-]|\s++\w)"  # the minus of O- and B-, but no hyphen
)
# As in 1,000; don't; U.S; J. K.; 09:05
_SILENT = re.compile(
    r"(?<=\d),(?=\d{3}(?!\d))|(?<=[a-z])['.](?=[a-z])|(?<=\b[a-z])\. (?=[a-z]\.)"
    r"|\b0(?=\d:\d\d)"
)
_ARTICLES = {"a", "an", "the"}
_BRACE = re.compile(r"[{}]")
_FONT = re.compile(
    r"\\(?:text(?:bf|it|rm|normal|tt)?|math(?:rm|bf|it)|mbox|boldsymbol) ?\{([^{}]*+)\}"
)
_LAYOUT = re.compile(r"(?<!\\)\\[()\[\]!]|\\(?:left|right|displaystyle)(?![a-zA-Z])")
_GAP = re.compile(r"(?<!\\)\\[,;: ]|\\q?quad\b|~(?<=\S~)|[^\S\n]")
_RAISED = re.compile(r"[⁻⁰¹²³⁴-⁹]++")
_VULGAR = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_SIGNS = str.maketrans("−–‐‑⁄’", "----/'")


def gold(answer: str) -> str:
    """A gold answer without its worked solution: what follows `####`, or stands in `\\boxed{}`."""
    _, boxed, rest = answer.rpartition("\\boxed{")
    return (after_hashes(answer) or (braced(rest) if boxed else "")).strip() or answer


def after_hashes(text: str) -> str:
    """Only on the last line, because higher up `####` starts a Markdown heading."""
    _, hashes, rest = text.rstrip().rpartition("\n")[2].rpartition("####")
    return rest if hashes else ""


def braced(text: str) -> str:
    """All before the brace that closes one opened just before `text`."""
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    return text


def plain(text: str) -> str:
    """Without what only shapes its look: full-width forms, LaTeX's fonts and spacing."""
    text = _RAISED.sub(r"^{\g<0>}", _VULGAR.sub(" ", text))  # or 2¾ and 2³ would lose their sense
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    for _ in range(2):  # as in \textbf{\text{B}}
        text = _FONT.sub(r"\1", text)
    text = _GAP.sub(" ", _LAYOUT.sub("", text))
    return re.sub(r"\\([%$&_#])", r"\1", re.sub(" {2,}", " ", text)).replace("{,}", ",").strip()


def words(text: str) -> list[str]:
    """Without case, punctuation and articles. Each Chinese or Japanese character is a word."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_SIGNS)
    found = _WORD.findall(_SILENT.sub("", text))
    # The A of "vitamin A" and of "A B C" is no article.
    kept = [
        word
        for word, following in zip(found, [*found[1:], ""], strict=False)
        if word not in _ARTICLES or len(following) < (2 if word == "a" else 1)
    ]
    return kept or list("".join(text.split()))
