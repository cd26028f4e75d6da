"""Majority vote (self-consistency): several chains of thought, and their commonest final answer."""

import re
from collections import Counter
from typing import Any

from protocols import BaseProtocol

SAMPLES = 5
TEMPERATURE = 0.7
INSTRUCTION = (
    "Think step by step. Where the context and your own knowledge differ, follow the context. "
    'Then write "Final answer:" and the complete answer, with nothing after it.'
)
FINAL_ANSWER = re.compile(r"\**final answer\**\s*[:：](?:\*\*(?=\s))?", re.IGNORECASE)


def ballot(answer: str) -> str:
    """The same for answers that differ only in how they are written."""
    text = " ".join(re.sub(r"[*`$\"]|(?<=\d),(?=\d{3}\b)", "", answer).casefold().split())
    option = re.match(r"\(([a-z])\)(?!.*\([a-z]\))|([a-z])\)(?!.* [a-z]\))", text)
    return option[1] or option[2] if option else text.rstrip(".。!")


class VoteProtocol(BaseProtocol):
    def perception(self, context: str) -> dict[str, Any]:
        return {"context": self._prepare_prompt_text(context, self.context_char_limit)}

    def cognition(self, query: str, perceived_info: dict[str, Any]) -> str:
        feedback = perceived_info.get("retry_feedback", "")
        parts = [perceived_info["context"], query, INSTRUCTION, feedback]
        messages = [{"role": "user", "content": "\n\n".join(part for part in parts if part)}]
        answers = []
        votes: Counter[str] = Counter()
        for _ in range(SAMPLES):
            reply = self._call_llm(messages, temperature=TEMPERATURE)
            if answer := FINAL_ANSWER.split(reply)[-1].strip():
                answers.append(answer)
                votes[ballot(answer)] += 1
                if 2 * votes[ballot(answer)] > SAMPLES:  # the rest could not overturn it
                    break
        return max(answers, key=lambda answer: votes[ballot(answer)], default="")

    def verification(self, answer: str, context: str) -> bool:
        return bool(answer.strip())
