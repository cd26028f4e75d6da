"""One call: the context, then the question."""

from typing import Any

from protocols import BaseProtocol


class NaiveProtocol(BaseProtocol):
    def perception(self, context: str) -> dict[str, Any]:
        return {"context": self._prepare_prompt_text(context, self.context_char_limit)}

    def cognition(self, query: str, perceived_info: dict[str, Any]) -> str:
        context = perceived_info["context"]
        prompt = f"{context}\n\n{query}"
        return self._call_llm([{"role": "user", "content": prompt.strip()}], temperature=0.0)

    def verification(self, answer: str, context: str) -> bool:
        return bool(answer.strip())
