"""Text helpers that seeds and runtimes share."""

import re
import textwrap

_CUT = "\n[... cut ...]\n"
_FENCE = re.compile(r"[ \t]*+(`{3,}+)[ \t]*+([^`\s]*+)[^`]*+")
_PYTHON_TAGS = ("python", "python3", "py")


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes, since rules and questions stand at the ends."""
    if len(text) <= limit:
        return text
    room = limit - len(_CUT)
    if room < 2:
        return text[: max(limit, 0)]
    tail = room // 2
    return text[: room - tail] + _CUT + text[-tail:]


def extract_code(text: str) -> str:
    """The longest fenced block, preferring those tagged as Python. With no fence, all the text."""
    blocks: list[tuple[str, list[str]]] = []
    opening = ""
    for line in text.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line)
        if not opening:
            if fence:
                opening = fence[1]
                blocks.append((fence[2].lower(), []))
        elif fence and not fence[2] and len(fence[1]) >= len(opening):
            opening = ""
        else:
            blocks[-1][1].append(line)
    python = [block for block in blocks if block[0] in _PYTHON_TAGS]
    code = max(("\n".join(lines) for _, lines in python or blocks), key=len, default=text)
    return textwrap.dedent(code).strip()
