import tomllib
from pathlib import Path

import pytest

from evolver.cli.examples import examples
from evolver.errors import BadInput
from tests.support import ROOT


def test_it_writes_what_is_missing_and_keeps_the_rest(capsys):
    examples(Path("new"))
    for name in ("examples/rag/docs/huts.txt", "skills/evolver/SKILL.md"):
        assert Path("new", name).read_bytes() == (ROOT / name).read_bytes()
    mine, lost = Path("new/examples/rag/app.py"), Path("new/examples/places.csv")
    mine.write_text("mine")
    lost.unlink()
    examples(Path("new"))
    assert mine.read_text() == "mine" and lost.exists()
    assert capsys.readouterr().out.splitlines()[2:] == [
        "Wrote new/examples/, and kept the files that were there.",
        "new/skills/ is there already.",
    ]


def test_a_file_in_the_way_is_named():
    Path("examples").touch()
    with pytest.raises(BadInput, match="cannot write examples"):
        examples(Path())


def test_a_wheel_carries_every_folder_that_it_writes():
    examples(Path("new"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    carried = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert carried == {path.name: f"evolver/{path.name}" for path in Path("new").iterdir()}
