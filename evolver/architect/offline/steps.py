"""The methods that operators copy into a candidate. The engine reads them, and never runs them.

Each takes its constants as arguments, so that they stand at the call, where they can be tuned.
"""

import math
import re
from collections import Counter

from protocols import BaseProtocol


class Steps(BaseProtocol):
    def _sentences(self, text: str) -> list[str]:
        """Every line, or every sentence of a line that has several."""
        pieces = re.split(r"\n|(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])", text)
        return [piece.strip() for piece in pieces if piece.strip()]

    def _words(self, text: str) -> set[str]:
        """Stems of the words that carry meaning; in Chinese and Japanese, characters."""
        filler = r"an?|the|is|are|was|be|do|does|did|of|in|on|to|for|from|wh(at|ich|ere|o|en)|s"
        words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.lower())
        return {word.removesuffix("s") for word in words if not re.fullmatch(filler, word)}

    def _overlaps(self, lines: list[str], wanted: set[str]) -> list[float]:
        """How much of `wanted` each line holds. Rare words count for more."""
        shared = [self._words(line) & wanted for line in lines]
        spread = Counter(word for words in shared for word in words)
        rarity = {word: math.log(1 + len(lines) / count) for word, count in spread.items()}
        return [math.fsum(rarity[word] for word in words) for words in shared]

    def _keep_relevant(self, lines: list[str], query: str, keep: int, later: bool) -> list[str]:
        """The lines that best match the query. Of equals, the `later` ones or the earlier."""
        scores = self._overlaps(lines, self._words(query))
        ranked = sorted(range(len(lines)), key=lambda i: (-scores[i], -i if later else i))
        return [lines[i] for i in sorted(ranked[: max(keep, 1)])]

    def _follow_links(
        self, lines: list[str], text: str, query: str, hops: int, on_topic: bool
    ) -> list[str]:
        """Each hop brings back the line of `text` that the kept lines point to most clearly.

        With `on_topic`, it must also speak of some part of the query that they leave out.
        """
        everything, asked = self._sentences(text), self._words(query)
        for _ in range(hops):
            known = self._words(" ".join(lines))
            links = self._overlaps(everything, known - asked)
            found = [
                (links[i], i)
                for i, line in enumerate(everything)
                if links[i] and line not in lines
                if not on_topic or self._words(line) & (asked - known)
            ]
            if found:
                lines = [*lines, everything[max(found)[1]]]
        return lines

    def _drop_unrelated(self, lines: list[str], query: str, share: float) -> list[str]:
        """The lines that match the query at least `share` as well as the best one does."""
        scores = self._overlaps(lines, self._words(query))
        floor = min(share, 1) * max(scores, default=0)
        return [line for i, line in enumerate(lines) if scores[i] >= floor]

    def _sort_by_relevance(self, lines: list[str], query: str, best_first: bool) -> list[str]:
        scores = self._overlaps(lines, self._words(query))
        order = sorted(range(len(lines)), key=lambda i: scores[i], reverse=best_first)
        return [lines[i] for i in order]

    def _keep_ends(self, lines: list[str], first: int, last: int) -> list[str]:
        return [line for i, line in enumerate(lines) if i < first or i >= len(lines) - last]

    def _latest_first(self, lines: list[str]) -> list[str]:
        return lines[::-1]

    def _drop_repeats(self, lines: list[str]) -> list[str]:
        """Of equal lines, the last one stays."""
        return list(dict.fromkeys(lines[::-1]))[::-1]

    def _vote(self, messages: list[dict[str, str]], temperature: float, samples: int) -> str:
        """The commonest of several replies. The first is not sampled, and wins a tie."""
        replies = [self._call_llm(messages, temperature=0.0)]
        replies += [self._call_llm(messages, temperature=temperature) for _ in range(samples - 1)]
        votes = Counter(reply.strip().lower() for reply in replies)
        return max(replies, key=lambda reply: votes[reply.strip().lower()])

    def _first_sentence(self, answer: str) -> str:
        return next(iter(self._sentences(answer)), answer)

    def _last_sentence(self, answer: str) -> str:
        return next(reversed(self._sentences(answer)), answer)

    def _last_words(self, answer: str, count: int) -> str:
        return " ".join(answer.rstrip(". \n").split()[-max(count, 1) :])

    def _without_lead_in(self, answer: str) -> str:
        """Without an opening such as "The answer is" or "in the"."""
        lead_in = r"(?is)^(.*\banswer(\s+is:?|:)\s+)?((in|at|on|to|by|from|the|an?)\s+)*"
        return re.sub(lead_in, "", answer.strip()).rstrip(".") or answer

    def _without_echo(self, answer: str, query: str) -> str:
        """Without the words that only repeat the query."""
        asked = self._words(query)
        return " ".join(word for word in answer.split() if self._words(word) - asked) or answer
