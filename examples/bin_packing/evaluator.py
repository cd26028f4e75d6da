"""Deals out items one at a time, and keeps its own account of the bins.

An instance is several independent streams that advance together. One round trip then places an
item of each, and the program still never sees an item before it has placed the one ahead of it.

Round trips are the cost, so the streams are short, and are scored as the start of long ones.
"""

import random

CAPACITY = 100
STREAMS = 8
ITEMS = 250
STILL_FILLING = 12  # bins of a stream. Were their space waste, keeping bins open would never pay
SALT = "c41e07b9d2a6"  # the architect sees an instance's seed, and must not foresee its items


def instances():
    return {f"weibull-{seed}": {"seed": seed} for seed in range(80)}


def score(program, instance):
    """Minus the wasted space, in percent of the items' size. The emptiest bins are let off."""
    rng = random.Random(f"{SALT}/{instance['seed']}")
    streams = [[size(rng) for _ in range(ITEMS)] for _ in range(STREAMS)]
    loads = pack(program, streams, CAPACITY)
    gaps = sorted(CAPACITY - load for bins in loads for load in sorted(bins)[STILL_FILLING:])
    deciles = [gaps[len(gaps) * tenth // 10] for tenth in range(1, 10)]
    return {
        "score": -100 * sum(gaps) / sum(map(sum, streams)),
        "bins": sum(map(len, loads)) / STREAMS,
        "feedback": f"Deciles of the space left in the bins, out of {CAPACITY}: {deciles}",
    }


def size(rng):
    return min(CAPACITY, max(1, round(rng.weibullvariate(45, 3))))


def pack(program, streams, capacity):
    """For each stream, what each of its bins holds in the end."""
    loads = [[] for _ in streams]
    for items in zip(*streams, strict=True):
        choices = program.place.map(range(len(streams)), items, capacity=capacity)
        for bins, item, chosen in zip(loads, items, choices, strict=True):
            if type(chosen) is not int or not 0 <= chosen <= len(bins):
                raise ValueError(f"there is no bin {chosen!r:.40}")
            if chosen == len(bins):
                bins.append(0)
            bins[chosen] += item
            if bins[chosen] > capacity:
                raise ValueError(f"an item of {item} overfills bin {chosen}")
    return loads
