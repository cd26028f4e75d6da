# EVOLVE-BLOCK-START
import math  # noqa: F401  (for the terms that evolution adds)


def formula(x, y):
    """The third column of the data from the first two, up to an offset and a slope."""
    return 1.0 * x + 1.0 * y


# EVOLVE-BLOCK-END
