"""ReAct: the model searches the context in a few steps of thought and action, then answers."""

import re
from typing import Any

from protocols import BaseProtocol

MAX_STEPS = 5
MAX_HITS = 4
PASSAGE_CHARS = 600
PREVIEW_CHARS = 2000
INSTRUCTION = """Answer the question from a context, of which you may see only a part.
In each turn write a short thought, then one of these:
Search[words] shows the passages that share most of these words.
Lookup[phrase] shows the next passage with this exact phrase, and its neighbours.
Final answer: the complete answer, with nothing after it."""
LAST_CALL = 'No steps are left. Write "Final answer:" and your best answer.'
ACTION = re.compile(r"\b(search|lookup)\[([^\]\n]*)\]", re.IGNORECASE)
FINAL_ANSWER = re.compile(r"\**final answer\**\s*[:：](?:\*\*(?=\s))?", re.IGNORECASE)


def words(text: str) -> set[str]:
    """Chinese has no spaces, so each of its characters counts as a word."""
    return set(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.lower()))


def search(passages: list[str], terms: str) -> list[str]:
    wanted = words(terms)
    overlap = [len(wanted & words(passage)) for passage in passages]
    best = sorted(range(len(passages)), key=lambda index: -overlap[index])[:MAX_HITS]
    return [passages[index] for index in sorted(best) if overlap[index]]


def lookup(passages: list[str], phrase: str, skip: int) -> list[str]:
    hits = [index for index, passage in enumerate(passages) if phrase in passage.lower()]
    return passages[max(hits[skip] - 1, 0) : hits[skip] + 2] if skip < len(hits) else []


class ReActProtocol(BaseProtocol):
    def perception(self, context: str) -> dict[str, Any]:
        sentences = re.split(r"\n|(?<=[.!?])\s|(?<=[。！？])", context)
        passages = [
            sentence[start : start + PASSAGE_CHARS]
            for sentence in map(str.strip, sentences)
            for start in range(0, len(sentence), PASSAGE_CHARS)
        ]
        return {"passages": passages, "preview": self._prepare_prompt_text(context, PREVIEW_CHARS)}

    def cognition(self, query: str, perceived_info: dict[str, Any]) -> str:
        passages = perceived_info["passages"]
        feedback = perceived_info.get("retry_feedback", "")
        task = f"Context:\n{perceived_info['preview']}\n\nQuestion: {query}\n\n{feedback}"
        messages = [
            {"role": "system", "content": INSTRUCTION},
            {"role": "user", "content": task.strip()},
        ]
        looked_up: list[str] = []
        for _ in range(MAX_STEPS):
            reply = self._call_llm(messages, temperature=0.0)
            action = ACTION.search(FINAL_ANSWER.split(reply)[0])
            if action is None:
                return FINAL_ANSWER.split(reply)[-1].strip()
            argument = action[2].strip(" \"'").lower()
            if action[1].lower() == "search":
                found = search(passages, argument)
            else:
                found = lookup(passages, argument, skip=looked_up.count(argument))
                looked_up.append(argument)
            observation = "\n".join(found) or "Nothing found."
            # What follows the action is dropped: models like to invent their own observations.
            messages.append({"role": "assistant", "content": reply[: action.end()]})
            messages.append({"role": "user", "content": f"Observation:\n{observation}"})
        messages[-1]["content"] += f"\n\n{LAST_CALL}"
        return FINAL_ANSWER.split(self._call_llm(messages, temperature=0.0))[-1].strip()

    def verification(self, answer: str, context: str) -> bool:
        return bool(answer.strip())
