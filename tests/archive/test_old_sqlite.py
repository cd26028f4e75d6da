import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
NEWER = re.compile(r"\b(RETURNING|DROP COLUMN|MATERIALIZED|(RIGHT|FULL) JOIN)\b|\) STRICT|->>")


def test_no_statement_needs_more_than_the_sqlite_of_debian_11():
    """That is 3.34."""
    files = [*ROOT.glob("archive/**/*.py"), *ROOT.glob("evolver/**/*.py")]
    texts = {file: text for file in files if NEWER.search(text := file.read_text())}
    found = [
        f"{file.relative_to(ROOT)}:{node.lineno}"
        for file, text in texts.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and NEWER.search(str(node.value))
    ]
    assert files and not found
