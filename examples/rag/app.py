"""Answer questions about some invented mountain huts: search terms, retrieval, then an answer."""

import json
import os
import sys
from pathlib import Path

from openai import OpenAI
from retrieval import retrieve

PROMPTS = Path(__file__).parent / "prompts"
MODEL = os.environ.get("WORKER_MODEL", "gpt-4o-mini")

client = OpenAI()


def ask(system: str, question: str) -> str:
    reply = client.chat.completions.create(
        model=MODEL,
        messages=[{"role": "system", "content": system}, {"role": "user", "content": question}],
        temperature=0,
    )
    return reply.choices[0].message.content or ""


def answer(question: str) -> str:
    terms = ask((PROMPTS / "search.txt").read_text(), question)
    notes = "\n".join(retrieve(terms))
    return ask((PROMPTS / "answer.txt").read_text().format(notes=notes), question)


if __name__ == "__main__":
    if "--lines" in sys.argv:
        for line in sys.stdin:
            print(json.dumps({"answer": answer(json.loads(line)["query"])}))
    else:
        print(answer(json.load(sys.stdin)["query"]))
