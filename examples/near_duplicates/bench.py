"""Prints the seconds that it takes to find the copies planted among 30 texts."""

import random
import time

from neardup import near_duplicates

rng = random.Random()  # fresh texts each time, so that no answer can be remembered
vocabulary = [f"word{number}" for number in range(500)]
texts = [" ".join(rng.choices(vocabulary, k=80)) + "." for _ in range(30)]
places = rng.sample(range(30), 10)
planted = sorted(tuple(sorted(pair)) for pair in zip(places[:5], places[5:], strict=True))
for original, copy in planted:
    texts[copy] = f"Again: {texts[original].upper()}"

began = time.perf_counter()
found = near_duplicates(texts)
seconds = time.perf_counter() - began
assert found == planted, f"found {found}, and not {planted}"
print(seconds)
