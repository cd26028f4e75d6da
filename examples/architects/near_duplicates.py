"""A stand-in for the architect of `examples/near_duplicates`: it makes one prepared edit.

Given as `--architect-command`, it runs in a copy of the parent. What it leaves there is the child.
"""

from pathlib import Path

EDITS = {
    "    return [\n": "    sets = [set(shingles(text)) for text in texts]\n    return [\n",
    "similarity(texts[i], texts[j])": "len(sets[i] & sets[j]) / (len(sets[i] | sets[j]) or 1)",
}

pairs = Path("neardup/pairs.py")
source = pairs.read_text()
if all(old in source for old in EDITS):
    for old, new in EDITS.items():
        source = source.replace(old, new)
    pairs.write_text(source)
print("INTENT: build each text's shingles once")
