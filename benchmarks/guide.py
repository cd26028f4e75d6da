"""What a few dollars buy with an architect that learns from the failures that it is shown."""

from __future__ import annotations

import argparse
import importlib.util
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks import in_process
from benchmarks.simulation import Simulation, mean_of, parser, report

BASELINES = ("plain", "gepa", "gepa-20", "prototype", "oracle")
YARDSTICK = "gepa-20"


class Row(NamedTuple):
    true: float
    reported: float
    improved: bool
    used: float  # of the budget
    proposals: int
    cut_off: int


def settings_of(regime: Any) -> dict[str, Any]:
    prices = (
        "sim-worker={}/{}".format(*regime.worker),
        "sim-architect={}/{}".format(*regime.architect),
    )
    return {"budget_usd": regime.usd, "price": prices}


def evolve(
    simulation: Simulation, name: str, world: int, flags: dict[str, Any], *, flat: bool = False
) -> in_process.Ending:
    worlds = simulation.module("guide_world")
    options = argparse.Namespace(world=world, flat=flat, noise_seed=0)
    endpoint, regime = simulation.module("guide_endpoint").Endpoint(options), worlds.REGIMES[name]
    records = map(endpoint.guide_world.task, range(regime.tasks))
    return in_process.run(endpoint, worlds.source([]), records, settings_of(regime) | flags)


def one_run(
    shared: Path, flags: dict[str, Any], name: str, flat: bool, run: tuple[int, int]
) -> Row:
    simulation, (world, seed) = Simulation(shared), run
    worlds = simulation.module("guide_world")
    ending = evolve(simulation, name, world, {"seed": seed, **flags}, flat=flat)
    holdout = ending.finished.holdout
    assert holdout, ending.finished.no_verdict
    return Row(
        true=worlds.World(world, flat).true_accuracy(worlds.guide_of(ending.best)),
        reported=holdout.best_accuracy,
        improved=holdout.verdict == "improved",
        used=ending.spent.usd / worlds.REGIMES[name].usd,
        proposals=len(ending.proposals) - 1,
        cut_off=ending.cut_off,
    )


def baseline(shared: Path, search: str, name: str, seeds: int, world: int) -> float:
    others = Simulation(shared).module("guide_baselines")
    return float(others.accuracy(search, others.REGIMES[name], world, seeds))


def describe(name: str, rows: list[Row], seeds: int) -> list[float]:
    """Returns each world's mean true accuracy."""
    by_world = [fmean(r.true for r in rows[at : at + seeds]) for at in range(0, len(rows), seeds)]
    used = [row.used for row in rows]
    print(
        f"Evolver, {name}: {mean_of(by_world)}; reported minus true "
        f"{fmean(row.reported - row.true for row in rows):+.3f}; "
        f"{sum(row.improved for row in rows)} of {len(rows)} improved; "
        f"{fmean(row.proposals for row in rows):.0f} proposals; "
        f"budget used {fmean(used):.0%} ({min(used):.0%} to {max(used):.0%}); "
        f"{sum(row.cut_off for row in rows)} replies cut off",
        flush=True,
    )
    return by_world


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--first", type=int, default=0, help="tune on worlds from 1000 up")
    arguments.add_argument("--worlds", type=int, default=20)
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--regimes", nargs="+", default=["small", "typical", "one-model"])
    arguments.add_argument("--baselines", nargs="*", default=BASELINES, choices=BASELINES)
    arguments.add_argument("--flat-worlds", type=int, default=0, help="of the first regime")
    arguments.add_argument("--jobs", type=int, default=2)
    arguments.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE")
    options = arguments.parse_args()
    run = partial(one_run, options.shared, dict(pair.split("=", 1) for pair in options.set))
    worlds = range(options.first, options.first + options.worlds)
    regimes = options.regimes if worlds else []
    searches = options.baselines if worlds else []
    if importlib.util.find_spec("gepa") is None and any("gepa" in name for name in searches):
        print("GEPA is left out: pip install gepa")
        searches = [name for name in searches if "gepa" not in name]

    with ProcessPoolExecutor(options.jobs) as pool:
        ours = {}
        for name in regimes:
            rows = pool.map(partial(run, name, False), product(worlds, range(options.seeds)))
            ours[name] = fmean(describe(name, list(rows), options.seeds))
        if ours:
            print(f"Evolver, mean: {fmean(ours.values()):.3f}", flush=True)
        for search in searches:
            found = partial(baseline, options.shared, search)
            theirs = {n: fmean(pool.map(partial(found, n, options.seeds), worlds)) for n in regimes}
            each = ", ".join(f"{name} {value:.3f}" for name, value in theirs.items())
            print(f"{search}: {each}, mean {fmean(theirs.values()):.3f}", flush=True)
            if search == YARDSTICK:
                leads = [ours[name] - theirs[name] for name in regimes]
                mean, least = fmean(leads), min(leads)
                report(f"Mean lead over {search}", f"{mean:+.3f}", "≥ 0.03", mean >= 0.03)
                report("Least lead in a regime", f"{least:+.3f}", "≥ -0.01", least >= -0.01)
        flats = product(range(options.first, options.first + options.flat_worlds), [0])
        if flat := list(pool.map(partial(run, options.regimes[0], True), flats)):
            false = sum(row.improved for row in flat)
            figure = f"{false} of {len(flat)}"
            report("`improved` in flat worlds", figure, "≤ 5%", false <= 0.05 * len(flat))


if __name__ == "__main__":
    main()
