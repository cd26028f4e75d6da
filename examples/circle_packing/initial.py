"""Pack 26 circles into the unit square, so that the sum of their radii is as large as possible."""

# EVOLVE-BLOCK-START
import math

ROWS = [
    [(0.17, 0.17), (0.33, 0.17), (0.5, 0.17), (0.67, 0.17), (0.83, 0.17)],
    [(0.17, 0.33), (0.33, 0.33), (0.5, 0.33), (0.67, 0.33), (0.83, 0.33)],
    [(0.14, 0.5), (0.29, 0.5), (0.43, 0.5), (0.57, 0.5), (0.71, 0.5), (0.86, 0.5)],
    [(0.17, 0.67), (0.33, 0.67), (0.5, 0.67), (0.67, 0.67), (0.83, 0.67)],
    [(0.17, 0.83), (0.33, 0.83), (0.5, 0.83), (0.67, 0.83), (0.83, 0.83)],
]
CENTRES = [centre for row in ROWS for centre in row]


def pack():
    """A list of (x, y, radius). Each circle in turn takes a share of the room left around it."""
    radii = [0.0] * len(CENTRES)
    for share in (0.3, 0.5, 0.7, 1):
        for i, (x, y) in enumerate(CENTRES):
            others = (math.dist((x, y), c) - radii[j] for j, c in enumerate(CENTRES) if j != i)
            radii[i] += share * (min(x, y, 1 - x, 1 - y, *others) - radii[i])
    # The check is exact, so leave room for rounding.
    return [(x, y, r - 1e-12) for (x, y), r in zip(CENTRES, radii, strict=True)]


# EVOLVE-BLOCK-END
