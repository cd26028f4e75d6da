"""A tool runs outside the sandbox, so it may use any library, file or service."""

import re


def search(text: str, question: str, count: int = 2) -> list[str]:
    """The sentences of `text` that share most words with `question`. Of equals, the later."""
    sentences = re.split(r"(?<=[.!?])\s+", text.strip())
    wanted = set(re.findall(r"\w{3,}", question.lower()))

    def shared(place: int) -> tuple[int, int]:
        return len(wanted & set(re.findall(r"\w{3,}", sentences[place].lower()))), place

    best = sorted(range(len(sentences)), key=shared)[-count:]
    return [sentences[place] for place in sorted(best)]
