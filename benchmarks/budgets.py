"""Whether random token budgets are kept, and used."""

from __future__ import annotations

import random

from benchmarks import in_process
from benchmarks.simulation import Simulation, parser, report


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=int, default=50)
    arguments.add_argument("--least", type=int, default=100_000)
    arguments.add_argument("--most", type=int, default=1_500_000)
    options = arguments.parse_args()
    simulation, used, verdicts = Simulation(options.shared), [], 0
    for seed in range(options.runs):
        budget = round(
            options.least * (options.most / options.least) ** random.Random(seed).random()
        )
        ending = in_process.evolve(simulation, seed, {"budget_tokens": budget, "seed": seed})
        used.append((ending.tokens / budget, budget))
        verdicts += ending.finished.holdout is not None
    (least, at), (most, _) = min(used), max(used)
    report("Most of a budget billed", f"{most:.1%}", "≤ 100%", most <= 1)
    report("Least of a budget billed", f"{least:.1%} of {at:,}", "≥ 80%", least >= 0.8)
    print(f"{verdicts} of {options.runs} runs ended with a verdict")


if __name__ == "__main__":
    main()
