"""Online bin packing: each item goes into a bin before the next one is known."""

import numpy as np


# EVOLVE-BLOCK-START
def priority(item: float, bins: np.ndarray) -> np.ndarray:
    """A score for each bin that can take the item; the highest gets it. This is best fit.

    `bins` holds their free space, oldest first. The last one is always empty.
    """
    gap = bins - item
    return -gap


# EVOLVE-BLOCK-END

_free = {}  # by stream: the free space of its open bins, and of one empty bin


def place(stream: int, item: int, capacity: int) -> int:
    """The number of the bin for this item. The number after the last opens a new bin."""
    free = _free.get(stream)
    if free is None:
        free = _free[stream] = np.array([float(capacity)])
    fitting = (free >= item).nonzero()[0]
    chosen = int(fitting[priority(float(item), free[fitting]).argmax()])
    if chosen == len(free) - 1:
        free = _free[stream] = np.append(free, float(capacity))
    free[chosen] -= item
    return chosen
