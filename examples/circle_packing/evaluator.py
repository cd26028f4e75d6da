"""Checks a packing in rational arithmetic, with no tolerance, and adds up the radii itself."""

from fractions import Fraction
from itertools import combinations

COUNT = 26


def score(program):
    circles = [[Fraction(float(number)) for number in circle] for circle in program.pack()]
    if len(circles) != COUNT:
        raise ValueError(f"there are {len(circles)} circles, not {COUNT}")
    for i, (x, y, r) in enumerate(circles):
        if not 0 < r <= min(x, y, 1 - x, 1 - y):
            raise ValueError(f"circle {i} has no area, or leaves the square")
    for (i, (x, y, r)), (j, (u, v, s)) in combinations(enumerate(circles), 2):
        if (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2:
            raise ValueError(f"circles {i} and {j} overlap")
    radii = sorted(float(r) for _, _, r in circles)
    return {
        "score": float(sum(r for _, _, r in circles)),
        "feedback": f"The radii run from {radii[0]:.4f} to {radii[-1]:.4f}.",
        "answer": [[float(number) for number in circle] for circle in circles],
    }
