import random
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.errors import BadInput
from evolver.text.forms import form_of
from loaders import bundle
from tests.support.folders import contents, write

FORM = form_of(bundle.SUFFIX)
FILES = {"src/a.py": "A = 1\nB = 2\n", "src/b.py": "C = 3\n", "Makefile": "all:\n\ttrue\n"}
SOURCE = bundle.pack(FILES)
PIECES = st.sampled_from(["==> a <==", "\\", "\n", "\r\n", "x", " ", "\u2028"])
TEXTS = st.lists(PIECES, max_size=8).map("".join)


@given(st.dictionaries(st.sampled_from(["a", "b c", "d/é.py"]), TEXTS, min_size=1))
def test_a_bundle_holds_any_texts_and_knows_their_lines(files):
    source = bundle.pack(files)
    assert bundle.unpack(source) == files
    assert source == bundle.pack(dict(reversed(files.items())))
    for place, line in zip(FORM.places(source), source.split("\n")[:-1], strict=True):
        if place:
            assert files[place[0]].split("\n")[place[1] - 1].lstrip("\\") == line.lstrip("\\")


@pytest.mark.parametrize(
    "path",
    ["../a", "a/../../b", "/etc/a", "a//b", "C:a", "..\\a", ".git/config", "~/a", "a\0", "a" * 300],
)
def test_no_path_leaves_the_folder(path):
    with pytest.raises(bundle.BundleError, match="not a plain path"):
        bundle.unpack(f"==> {path} <==\nx\n")


def test_changes_merge_file_by_file():
    def changed(**texts):
        return FORM.source(FILES | {f"src/{name}.py": text for name, text in texts.items()})

    ours, theirs = changed(a="A = 5\nB = 2\n", c="new\n"), changed(a="A = 1\nB = 7\n", d="too\n")
    assert FORM.merge(SOURCE, ours, theirs) == changed(a="A = 5\nB = 7\n", c="new\n", d="too\n")
    assert FORM.merge(ours, SOURCE, ours) == SOURCE
    assert FORM.merge(SOURCE, ours, changed(a="A = 6\nB = 2\n")) is None
    assert FORM.merge(SOURCE, ours, changed(c="other\n")) is None


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_applies_a_diff_also_below_the_top_of_a_repository():
    before = {"unended": "a\nb", "dos": "a\r\nb\r\n", "a b": "-- x\n", "é": "1\f2\n", "e": "x\n"}
    after = {
        "unended": "a\nc",
        "dos": "a\r\nc\r\n",
        "a b": "y",
        "é": "1\f3\n",
        "e": "",
        "n/w": "1\n",
    }
    subprocess.run(["git", "init", "-q"], check=True)
    diff = FORM.diff(FORM.source(before), FORM.source(after))
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=write("sub", before), check=True)
    assert contents("sub") == {path: text.encode() for path, text in after.items()}


def test_what_does_not_fit_is_named_and_what_an_error_names_is_shown():
    source = FORM.source({f"m{n}.py": f"N = {n}\n" * 20 for n in range(9)})
    shown = [FORM.show(source, 300, "m7.py, line 2", random.Random(seed)) for seed in range(30)]
    assert all("N = 7" in text and len(text) < 450 and "no room" in text for text in shown)
    assert all(f"N = {n}" in "".join(shown) for n in range(9))


@pytest.mark.parametrize(("suffix", "source"), [(".py", "x = 1\r\n"), (bundle.SUFFIX, SOURCE)])
def test_any_candidate_goes_to_files_and_comes_back(suffix, source):
    form, folder = form_of(suffix), Path("work")
    form.write(source, folder)
    write(folder, {"BRIEF.md": "no part", "a.o": b"\0", "__pycache__/a.pyc": "x"})
    assert form.read(folder, source, skip=["BRIEF.md"]) == source
    name = next(iter(form.files(source)))
    (folder / name).write_text("y\n")
    for place in (folder, folder / name):
        assert form.files(form.read(place, source, ["BRIEF.md"])) == form.files(source) | {
            name: "y\n"
        }
    (folder / name).write_bytes("é".encode("cp1252"))
    with pytest.raises(BadInput, match="UTF-8"):
        form.read(folder, source)
