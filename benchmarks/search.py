"""How good a protocol 3,000,000 tokens buy, and whether the reported figures are true."""

from __future__ import annotations

import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks import in_process
from benchmarks.simulation import Simulation, mean_of, parser, report

BUDGET = 3_000_000


class Row(NamedTuple):
    true: float
    reported: float
    improved: bool
    used: float


def one_run(shared: Path, flags: dict[str, Any], flat: bool, world: int) -> Row:
    simulation = Simulation(shared)
    ending = in_process.evolve(simulation, world, {"budget_tokens": BUDGET, **flags}, flat=flat)
    holdout = ending.finished.holdout
    assert holdout, ending.finished.no_verdict
    true = simulation.truth(ending.best, world, flat)
    improved = holdout.verdict == "improved"
    return Row(true, holdout.best_accuracy, improved, ending.tokens / BUDGET)


def hill_climb(worlds: Any, number: int) -> float:
    """Keep a child if it beats the best so far on 50 fixed tasks. It pays for the same test."""
    world, cases = worlds.World(number), random.Random(number).sample(range(700), 50)
    trial, proposal = (sum(worlds.TOKENS[role]) for role in ("worker", "architect"))
    best = worlds.SEED_RECIPE
    scores = {best: sum(world.is_right(best, case) for case in cases)}
    spent = (len(cases) + 2 * 150) * trial
    while spent + proposal + len(cases) * trial <= BUDGET:
        reply = world.architect_reply(f"recipe-{best}", 0.7, salt=str(spent))
        child = worlds.RECIPE.search(reply)[1]
        spent += proposal
        if "return True" in reply and child not in scores:
            scores[child] = sum(world.is_right(child, case) for case in cases)
            spent += len(cases) * trial
            best = max(best, child, key=scores.__getitem__)
    return float(world.true_accuracy(best))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--first", type=int, default=0, help="tune on worlds from 1000 up")
    arguments.add_argument("--worlds", type=int, default=40)
    arguments.add_argument("--flat-worlds", type=int, default=200)
    arguments.add_argument("--jobs", type=int, default=2)
    arguments.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE")
    options = arguments.parse_args()
    run = partial(one_run, options.shared, dict(pair.split("=", 1) for pair in options.set))
    numbers = range(options.first, options.first + options.worlds)
    with ProcessPoolExecutor(options.jobs) as pool:
        if rows := list(pool.map(partial(run, False), numbers)):
            worlds = Simulation(options.shared).module("sim_world")
            true = [row.true for row in rows]
            climbed = [hill_climb(worlds, number) for number in numbers]
            lead = [ours - theirs for ours, theirs in zip(true, climbed, strict=True)]
            excess = [row.reported - row.true for row in rows]
            report("True accuracy", mean_of(true), "≥ 0.48", fmean(true) >= 0.48)
            print(f"The hill climber's: {mean_of(climbed)}")
            report("Lead over the hill climber", mean_of(lead), "≥ 0.03", fmean(lead) >= 0.03)
            report(
                "Reported minus true", mean_of(excess), "within 0.02", abs(fmean(excess)) <= 0.02
            )
            used = [row.used for row in rows]
            print(f"Budget used: {min(used):.1%} to {max(used):.1%}")
        flats = range(options.first, options.first + options.flat_worlds)
        if rows := list(pool.map(partial(run, True), flats)):
            false = sum(row.improved for row in rows)
            figure = f"{false} of {len(rows)}"
            report("`improved` in flat worlds", figure, "≤ 5%", false <= 0.05 * len(rows))


if __name__ == "__main__":
    main()
