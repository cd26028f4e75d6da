"""A stand-in for the architect of `examples/rag`: it makes one prepared edit.

Given as `--architect-command`, it runs in a copy of the parent. What it leaves there is the child.
"""

from pathlib import Path

app = Path("app.py")
app.write_text(app.read_text().replace("retrieve(terms)", 'retrieve(f"{question} {terms}")'))
print("INTENT: search with the question too")
