"""Deals out items one at a time, and keeps its own account of the bins.

An instance is several independent streams that advance together. One round trip then places an
item of each, and the program still never sees an item before it has placed the one ahead of it.
"""

import math
import random

CAPACITY = 100
STREAMS = 4
ITEMS = 1000
SALT = "c41e07b9d2a6"  # the architect sees an instance's seed, and must not foresee its items


def instances():
    return {f"weibull-{seed}": {"seed": seed} for seed in range(80)}


def score(program, instance):
    rng = random.Random(f"{SALT}/{instance['seed']}")
    streams = [[size(rng) for _ in range(ITEMS)] for _ in range(STREAMS)]
    return pack(program, streams, CAPACITY)


def size(rng):
    return min(CAPACITY, max(1, round(rng.weibullvariate(45, 3))))


def pack(program, streams, capacity):
    """The score is minus the percentage of bins used beyond the lower bound."""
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
    used = sum(map(len, loads))
    bound = sum(math.ceil(sum(items) / capacity) for items in streams)
    gaps = sorted(capacity - load for bins in loads for load in bins)
    deciles = [gaps[len(gaps) * tenth // 10] for tenth in range(1, 10)]
    return {
        "score": 100 * (1 - used / bound),
        "bins": used / len(streams),
        "feedback": f"Deciles of the space left in the bins, out of {capacity}: {deciles}",
    }
