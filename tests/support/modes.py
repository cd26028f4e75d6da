"""Run a CaS or TDG seed confined, against a model that gives its replies in turn."""

import re

from loaders.contract import Job, TaskLimits
from loaders.modes import contract_for
from tests.support import ROOT

CONTEXT = "Ada moved to Oslo. Then Ada moved to Lima."
QUERY = "Where is Ada?"


async def play(sandbox, source, *replies, **limits):
    """The outcome and the prompts. Every reply must be asked for; an exception is raised."""
    prompts = []

    async def ask(messages, temperature=0.0):
        prompts.append("\n".join(message["content"] for message in messages))
        reply = replies[len(prompts) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply

    contract = contract_for(source, TaskLimits(**limits))
    outcome = await contract.run(Job(source=source, context=CONTEXT, query=QUERY), ask, sandbox)
    assert len(prompts) == len(replies), outcome
    return outcome, prompts


def steps(outcome):
    return {step.title: step.text for step in outcome.steps}


def manual_example(heading):
    manual = (ROOT / "docs/seeds.md").read_text(encoding="utf-8")
    source = re.search(rf"## {heading}.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    assert contract_for(source, TaskLimits()).validate(source).rejection is None
    return source
