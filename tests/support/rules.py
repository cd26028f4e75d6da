"""Whole searches with exact results: a candidate is a list of rules, each of which mends a topic.

`mend 3` passes topic 3, `harm 3` fails it whatever else is said, `learn 17` passes task 17 alone,
`join 3` passes topic 3 only if it is said twice, and any other line does nothing.
"""

import asyncio
from dataclasses import dataclass

from archive.journal import Journal
from evolver.engine.search import Search
from evolver.grading.grade import Grade
from evolver.runs.assembly import assemble
from evolver.runs.forecast import headrooms, plan_for
from evolver.runs.record import limits_of
from evolver.runs.services import open_services
from evolver.settings.merge import resolve
from evolver.tasks.task import Splits, Task
from evolver.trials.problem import Problem
from loaders.contract import Checked, Outcome, Rejection
from tests.support.endpoint import completion

TOPICS = 10
SEED = ("mend 0", "mend 1")


def text(rules):
    return "".join(f"{line}\n" for line in ("begin", *rules, "end"))


def rules_of(source):
    return source.partition("begin\n")[2].partition("end\n")[0].splitlines()


@dataclass
class Rules:
    """Contract and grader."""

    asks: bool = False  # each trial calls the worker, who bills by the length of the rules
    worth: tuple = (0.0, 1.0)  # of a wrong answer, and of a right one
    name = identity = "rules"
    suffix = ".txt"
    roles = ()

    def brief(self):
        return "List rules."

    def validate(self, source):
        if "use" in rules_of(source) and "define" not in rules_of(source):
            return Checked(source, Rejection("lint", None, "undefined"))
        return Checked(source)

    def fingerprint(self, source):
        return source

    async def run(self, job, ask, sandbox):
        rules, number = rules_of(job.source), int(job.context)
        topic = number % TOPICS
        if self.asks:
            await ask([{"role": "user", "content": f"{job.source} {number}"}])
        mended = {f"mend {topic}", f"learn {number}"} & {*rules} or rules.count(f"join {topic}") > 1
        harmed = {f"harm {topic}", f"forget {number}"} & {*rules}
        bonus = sum(float(rule.split()[1]) for rule in rules if rule.startswith("add "))
        return Outcome(
            status="answered", answer=str(self.worth[bool(mended and not harmed)] + bonus)
        )

    def assess(self, outcome, score):
        return {"fitness": score}

    async def grade(self, task, outcome, meter):
        return Grade(float(outcome.answer))


@dataclass
class Searched:
    view: object
    reason: str
    rules: dict  # by SHA
    prompts: list

    @property
    def champion(self):
        return self.rules[self.view.champion]

    def standing(self, number):
        return self.view.proposals[number].standing


def adding(*children):
    """An architect who appends each of these lists of rules in turn to the parent's."""
    script = iter(children)
    return lambda parent, prompt: [*parent, *next(script)]


def train_tasks(count):
    return tuple(
        Task(task_id=str(n), query=f"On topic{n % TOPICS}, case{n}x?", context=str(n))
        for n in range(count)
    )


def search(endpoint, architect, proposals, *, tasks=100, seed=SEED, kind=None, **flags):
    """`architect` gets the parent's rules and the prompt, and gives the child's."""
    prompts, kind = [], kind or Rules()

    def respond(call):
        if call.model == "worker":
            return completion("OK", prompt_tokens=len(call.text), completion_tokens=1)
        prompts.append(prompt := call.messages[-1]["content"])
        reply = f"INTENT: try\n```text\n{text(architect(rules_of(prompt), prompt))}```"
        return completion(reply, prompt_tokens=300, completion_tokens=100)

    models = {"architect_model": "architect", "worker_model": "worker"}
    given = {"base_url": endpoint(respond).url, "generations": proposals, "population_size": 1}
    settings = resolve(models | given | flags)
    problem = Problem(
        seed=text(seed),
        contract=kind,
        grader=kind,
        splits=Splits(train_tasks(tasks)),
        roles=("worker",) * kind.asks,
        bounded=kind.worth[1] <= 1,
    )

    async def run(journal):
        async with open_services(settings, problem, journal) as services:
            components = assemble(settings, problem)
            needs = headrooms(problem, components, services.gateway)
            plan = plan_for(limits_of(settings), settings, problem, *needs)
            loop = await Search.open(services, components, plan)
            reason = await loop.run()
            rules = {sha: rules_of(services.trials.source(sha)) for sha in loop.view.candidates}
            return Searched(loop.view, reason, rules, prompts)

    with Journal.in_memory() as journal:
        return asyncio.run(run(journal))
