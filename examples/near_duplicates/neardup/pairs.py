"""Compare texts by the runs of words that they share."""

from neardup.shingles import shingles


def similarity(one, other):
    """The share of their shingles that both have. It is 0 where neither has any."""
    ours, theirs = shingles(one), shingles(other)
    shared = [run for run in ours if run in theirs]
    total = len(ours) + len(theirs) - len(shared)
    return len(shared) / total if total else 0.0


def near_duplicates(texts, threshold=0.5):
    """In order, the pairs of indices i < j whose similarity reaches `threshold`."""
    return [
        (i, j)
        for i in range(len(texts))
        for j in range(i + 1, len(texts))
        if similarity(texts[i], texts[j]) >= threshold
    ]
