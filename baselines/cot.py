"""Chain of thought: the model reasons first, and only its final answer is kept."""

import re
from typing import Any

from protocols import BaseProtocol

INSTRUCTION = (
    "Think step by step. Where the context and your own knowledge differ, follow the context. "
    'Then write "Final answer:" and the complete answer, with nothing after it.'
)
FINAL_ANSWER = re.compile(r"\**final answer\**\s*[:：](?:\*\*(?=\s))?", re.IGNORECASE)


class ChainOfThoughtProtocol(BaseProtocol):
    def perception(self, context: str) -> dict[str, Any]:
        return {"context": self._prepare_prompt_text(context, self.context_char_limit)}

    def cognition(self, query: str, perceived_info: dict[str, Any]) -> str:
        feedback = perceived_info.get("retry_feedback", "")
        parts = [perceived_info["context"], query, INSTRUCTION, feedback]
        prompt = "\n\n".join(part for part in parts if part)
        reply = self._call_llm([{"role": "user", "content": prompt}], temperature=0.0)
        return FINAL_ANSWER.split(reply)[-1].strip()

    def verification(self, answer: str, context: str) -> bool:
        return bool(answer.strip())
