"""A LangChain agent that does arithmetic with a tool."""

import json
import os
import sys

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

SYSTEM = "You help with arithmetic."


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two whole numbers."""
    return a * b


model = ChatOpenAI(model=os.environ.get("WORKER_MODEL", "gpt-4o-mini"), temperature=0)
agent = create_agent(model, [multiply], system_prompt=SYSTEM)


def answer(task: dict) -> str:
    return agent.invoke({"messages": task["messages"]})["messages"][-1].text


if __name__ == "__main__":
    if "--lines" in sys.argv:
        for line in sys.stdin:
            print(json.dumps({"answer": answer(json.loads(line))}))
    else:
        print(answer(json.load(sys.stdin)))
