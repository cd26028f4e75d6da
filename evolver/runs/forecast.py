"""What a run's limits will buy, before anything is spent."""

from __future__ import annotations

from dataclasses import replace
from statistics import fmean

from archive.events import Leg
from archive.journal import Journal
from archive.usage import Usage, total
from evolver.components.racing.course import common_size
from evolver.engine.components import Components
from evolver.engine.final_trials import sample
from evolver.engine.plan import CHALLENGERS, Allowance, Plan
from evolver.engine.progress import Forecast
from evolver.errors import BadInput
from evolver.models.gateway import Gateway
from evolver.models.prices import Prices
from evolver.models.request import Role
from evolver.models.routes import address
from evolver.problems import load_problem
from evolver.runs.assembly import assemble
from evolver.runs.record import confirm_free, limits_of
from evolver.settings.groups import Settings
from evolver.settings.run import TASKS_PER_EVAL, run_folder
from evolver.tasks.task import Task
from evolver.trials.holdout import describe_power
from evolver.trials.problem import Problem, trial_roles
from protocols.base import Seed

_BYTES_PER_TOKEN = 3.5
_FEW_PROPOSALS = 8
_RACED_SHARE = 0.6
_BRIEF_FAILURES = 28
_DELIBERATE_CALLS = 4


def forecast_run(settings: Settings) -> Forecast:
    """Checks every input as a real run would, and sends nothing."""
    problem = load_problem(settings)
    confirm_free(run_folder(settings.run.run_dir), problem.contract.suffix)
    components = assemble(settings, problem)
    found = forecast(settings, problem, components)
    # A real run says this with its first bill, unless the host reports the cost.
    doubts = _price_doubts(settings, (*trial_roles(problem), *components.roles))
    return replace(found, warning=". ".join(filter(None, (found.warning, *doubts))))


def _price_doubts(settings: Settings, roles: tuple[Role, ...]) -> list[str]:
    models, prices = settings.models, Prices(settings.models.price)
    found = (prices.doubt(models.model(role) or "", address(models, role)) for role in roles)
    return [doubt.rstrip(".") for doubt in dict.fromkeys(found) if doubt]


def headrooms(problem: Problem, components: Components, gateway: Gateway) -> tuple[Usage, ...]:
    """What the ledger needs free for a trial's largest call, a proposal's, and its prompt alone."""

    def most(roles: tuple[Role, ...], prompt_bytes: int, reply: int | None = None) -> Usage:
        needs = (gateway.headroom(role, prompt_bytes, reply) for role in roles)
        return max(needs, key=lambda need: (need.tokens, need.usd), default=Usage())

    task = max(map(_task_bytes, problem.splits.all))
    roles, prompt = components.roles, _prompt_bytes(problem, task)
    return most(trial_roles(problem), task + 1000), most(roles, prompt), most(roles, prompt, 1)


def plan_for(
    leg: Leg,
    settings: Settings,
    problem: Problem,
    trial: Usage,
    architect: Usage,
    prompt: Usage | None = None,
) -> Plan:
    return Plan(
        leg=leg,
        splits=problem.splits,
        population_size=settings.search.population_size,
        trial_headroom=trial,
        architect_headroom=architect,
        architect_prompt=prompt,
    )


def forecast(settings: Settings, problem: Problem, components: Components) -> Forecast:
    """Raises `BadInput` where a model, an endpoint or a needed price is missing."""
    with Journal.in_memory() as journal:
        gateway = Gateway(settings.models, journal.calls, budget=settings.budget, notify=print)
        roles = (*trial_roles(problem), *components.roles)
        gateway.require_endpoints(roles)
        gateway.require_prices(roles)
        plan = plan_for(
            limits_of(settings), settings, problem, *headrooms(problem, components, gateway)
        )
    train = problem.splits.train
    some = train[:: max(1, len(train) // 200)]
    task = fmean(map(_task_bytes, some))
    rubrics = fmean(_bytes("".join(task.rubrics)) for task in some)
    sizes: dict[Role, tuple[float, float]] = {  # the bytes of a prompt and of its reply
        "worker": (task + 200, 500),
        "judge": (rubrics + 2000, rubrics + 500),
        "architect": (_prompt_bytes(problem, task), _bytes(problem.seed) + 1000),
    }
    prices = Prices(settings.models.price)

    def call(role: Role) -> Usage:
        prompt, reply = (round(size / _BYTES_PER_TOKEN) for size in sizes[role])
        model, url = settings.models.model(role) or "", address(settings.models, role)
        return Usage(1, prompt, reply, prices.usd(model, prompt, reply, url=url))

    trial = total(map(call, trial_roles(problem)))
    calls = _DELIBERATE_CALLS if settings.exploration.deliberate else 1
    writing = total(map(call, components.roles)).times(calls)
    size, share = TASKS_PER_EVAL, 1.0
    if components.names["evaluator"] == "racing":  # which drops many children early
        size, share = common_size(Allowance(share=plan.share, writing=writing), trial), _RACED_SHARE
    per_child = min(len(train), settings.search.tasks_per_eval or size)
    proposal = writing.plus(trial.times(per_child * share))
    validation, test = plan.fit_final(trial)
    final = trial.times((1 + CHALLENGERS) * validation + 2 * test)
    fixed = final.plus(trial.times(per_child))
    count, warning = plan.proposals, ""
    if each := plan.share(proposal):
        room = 1 - plan.share(total((fixed, plan.architect_headroom, plan.trial_headroom)))
        affordable = max(0, int(room / each))
        if affordable < min(_FEW_PROPOSALS, _FEW_PROPOSALS if count is None else count):
            warning = f"the budget buys about {affordable} proposals once the test is held back"
        count = affordable if count is None else min(count, affordable)
    if count is None and settings.budget.budget_seconds is None:
        raise BadInput(
            "this run costs nothing, so its budget would never end it: give --generations"
        )
    return Forecast(
        trial=trial,
        proposal=proposal,
        final=final,
        proposals=count,
        total=None if count is None else fixed.plus(proposal.times(count)),
        warning=". Also, ".join(filter(None, (problem.warning, warning))),
        power=_power(problem, test),
    )


def _power(problem: Problem, tasks: int) -> str:
    if not tasks:
        return ""
    test, among = sample(problem.splits.test, tasks), problem.splits.all
    groups = ([task.group for task in some] for some in (test, among))
    metric = problem.metric.name if problem.metric else ""
    return describe_power(*groups, bounded=problem.bounded, metric=metric)


def _prompt_bytes(problem: Problem, task_bytes: float) -> int:
    """Of the architect's prompt: the rules, the parent, and some failures."""
    brief = min(_BRIEF_FAILURES, len(problem.splits.train) // 3)
    failures = 2 * min(task_bytes + 700, 4000) + brief * min(task_bytes + 150, 450)
    return round(_bytes(problem.contract.brief()) + _bytes(problem.seed) + failures + 2000)


def _task_bytes(task: Task) -> int:
    return _bytes(task.context[: Seed.context_char_limit] + task.query[: Seed.query_char_limit])


def _bytes(text: str) -> int:
    return len(text.encode("utf-8", "replace"))
