"""Whole searches that cost little: a candidate is a list of the tasks that it solves."""

import asyncio
import re
from dataclasses import dataclass

from archive.journal import Journal
from evolver.components.islands.island import read_islands
from evolver.engine.final import FinalEvaluation
from evolver.engine.search import Search
from evolver.grading.grade import Grade
from evolver.runs.assembly import assemble
from evolver.runs.forecast import headrooms, plan_for
from evolver.runs.record import limits_of
from evolver.runs.services import open_services
from evolver.settings.merge import resolve
from evolver.tasks.task import Splits, Task
from evolver.trials.problem import Problem
from loaders.contract import Checked, Outcome

TASKS = "abcdefgh"


def solver(tasks, mark=""):
    return "".join(f"{task} = True\n" for task in tasks) + f"MARK = {str(mark)!r}\n"


def solved(source):
    return "".join(sorted(re.findall(r"^(\w) = True$", source, re.MULTILINE)))


def child(tasks, mark=""):
    return f"INTENT: solve {tasks or 'nothing'}\n```python\n{solver(tasks, mark)}```"


class Listed:
    """Contract and grader."""

    name = identity = "listed"
    suffix = ".py"
    roles = ()

    def brief(self):
        return "List the tasks."

    def validate(self, source):
        return Checked(source)

    def fingerprint(self, source):
        return source

    async def run(self, job, ask, sandbox):
        return Outcome(status="answered", answer=solved(job.source))

    def assess(self, outcome, score):
        return {"fitness": score}

    async def grade(self, task, outcome, meter):
        return Grade(float(task.query in outcome.answer), f"{task.query} was wanted")


@dataclass
class Searched:
    view: object
    finished: object
    solves: dict  # by SHA
    spent: object

    @property
    def traces(self):
        return read_islands(self.view.notes)

    def parents(self, number):
        return [self.solves[sha] for sha in self.view.proposals[number].parents]


def search(url, proposals, **flags):
    """Run twice on one journal. The second pass has no model, and must give the same events."""
    given = {
        "architect_model": "architect",
        "base_url": url,
        "price": ("architect=1/1",),
        "generations": proposals,
        "population_size": 1,
        "lookahead": 1,
        "repairs": 0,
        "merge_share": 0,
        **flags,
    }
    settings = resolve({name: value for name, value in given.items() if value is not None})
    train, validation = (
        tuple(Task(task_id=split + name, query=name, context=split) for name in TASKS)
        for split in ("train", "validation")
    )
    problem = Problem(
        seed=solver(""),
        contract=Listed(),
        grader=Listed(),
        splits=Splits(train, validation),
        roles=(),
        description=settings.run.description,
    )

    async def one_pass(journal, replay):
        async with open_services(settings, problem, journal, replay=replay) as services:
            components, clock = assemble(settings, problem), services.clock
            needs = headrooms(problem, components, services.gateway)
            plan = plan_for(limits_of(settings), settings, problem, *needs)
            loop = await Search.open(services, components, plan)
            reason = await loop.run()
            finished = await FinalEvaluation(
                services, plan, clock, loop.view, lambda phase: None
            ).run(reason)
            solves = {sha: solved(services.trials.source(sha)) for sha in loop.view.candidates}
            return Searched(loop.view, finished, solves, services.gateway.ledger.spent)

    with Journal.in_memory() as journal:
        first, again = (asyncio.run(one_pass(journal, replay)) for replay in (False, True))
    assert again == first
    return first


def scripted(*children):
    """An architect for one proposal at a time. After the script, each child is useless."""
    written = []

    def respond(call):
        tasks = children[len(written)] if len(written) < len(children) else ""
        written.append(tasks)
        return tasks if "```" in tasks else child(tasks, "" if tasks else len(written))

    return respond
