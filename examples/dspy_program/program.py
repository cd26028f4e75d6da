"""A DSPy program that does arithmetic by a chain of thought."""

import json
import os
import sys

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"  # or DSPy tries to download a price list

import dspy


class Solve(dspy.Signature):
    """You help with arithmetic."""

    question: str = dspy.InputField()
    answer: str = dspy.OutputField()


lm = dspy.LM(
    f"openai/{os.environ.get('WORKER_MODEL', 'gpt-4o-mini')}",
    temperature=0,
    cache=False,
)
dspy.configure(lm=lm)
solve = dspy.ChainOfThought(Solve)

if __name__ == "__main__":
    if "--lines" in sys.argv:
        for line in sys.stdin:
            print(json.dumps({"answer": solve(question=json.loads(line)["query"]).answer}))
    else:
        print(solve(question=json.load(sys.stdin)["query"]).answer)
