import pytest

from evolver.architect.reply import read_reply
from loaders.programs.contract import ProgramContract
from loaders.programs.folder import Folder
from loaders.programs.regions import split
from tests.support.programs import program

SEED = program()
TWO = (
    "// EVOLVE-BLOCK-START\nint a = 1;\n// EVOLVE-BLOCK-END\nint fixed = 2;\n"
    "/* EVOLVE-BLOCK-START */\nint b = 3;\n/* EVOLVE-BLOCK-END */"
)


def contract(seed=SEED, suffix=".py", **more):
    return ProgramContract(seed=seed, suffix=suffix, folder=Folder("", {}), **more)


def edited(search, replace, seed=SEED):
    reply = f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE"
    return read_reply(reply, seed)


@pytest.mark.parametrize(
    "child",
    [
        SEED.replace("LIMIT = 10", "LIMIT = 11"),
        SEED.replace("FROZEN = 1\n", ""),
        SEED + "EXTRA = 2\n",
        SEED.replace("    # EVOLVE-BLOCK-END\n", ""),
        SEED.replace("    # EVOLVE-BLOCK-START\n", ""),
        SEED.replace("BLOCK-END", "BLOCK-END here"),
        "def value():\n    return 1\n",
        program("pass\n    # EVOLVE-BLOCK-END\n    # EVOLVE-BLOCK-START\n    return 1"),
        edited("    # EVOLVE-BLOCK-END", "    # EVOLVE-BLOCK-END\n    return 1").sources[0],
    ],
)
def test_a_change_outside_the_blocks_is_rejected(child):
    checked = contract().validate(child)
    assert (checked.source, checked.rejection.stage) == (child, "contract")


def test_an_insertion_before_the_end_marker_is_inside():
    [child] = edited("    # EVOLVE-BLOCK-END", "    pass\n    # EVOLVE-BLOCK-END").sources
    checked = contract().validate(child)
    assert not checked.rejection
    assert split(checked.source).frozen == split(SEED).frozen


def test_the_rejection_names_the_line_to_put_back():
    rejection = contract().validate(SEED.replace("FROZEN = 1", "FROZEN = 2")).rejection
    assert rejection.line == 10
    assert "FROZEN = 1" in rejection.message


def test_blanks_in_frozen_text_are_restored_byte_for_byte():
    seed = SEED.replace("10\n", "10  \n").replace("\n", "\r\n")
    child = program("return 7").replace("\n\n\n", "\n").rstrip()
    checked = contract(seed).validate(child)
    assert split(checked.source).frozen == split(seed).frozen
    assert "return 7" in checked.source


def test_a_string_cannot_swallow_frozen_code():
    block = "# EVOLVE-BLOCK-START\n{}\n# EVOLVE-BLOCK-END\n"
    shape = block + "checked = True\n" + block
    rejection = contract(shape.format("", "")).validate(shape.format('"""', '"""')).rejection
    assert "swallows" in rejection.message


@pytest.mark.parametrize("sign", ["#", "//", "--", ";;", "%", "!", "<!--", "(*", "'", "REM"])
def test_markers_in_any_comment_syntax(sign):
    source = f"a\n{sign} EVOLVE-BLOCK-START\nb\n  {sign} EVOLVE-BLOCK-END\nc"
    assert split(source).blocks == ("b\n",)


def test_a_mention_is_no_marker_so_the_whole_file_evolves():
    seed = '"""Edit from EVOLVE-BLOCK-START\nto `EVOLVE-BLOCK-END`."""\nx = 1\n'
    assert not contract(seed).validate("y = 2\n").rejection


def test_several_blocks_in_another_language():
    c = contract(TWO, ".c")
    assert not c.validate(TWO.replace("1", "5").replace("3", "6")).rejection
    assert c.validate(TWO.replace("2", "5")).rejection.line == 4
    assert c.fingerprint(TWO.replace("int a = 1;", "\n  int a=1;  // one")) == c.fingerprint(TWO)
    assert c.fingerprint(TWO.replace("1", "5")) != c.fingerprint(TWO)


def test_a_search_that_matches_nothing_or_twice_gives_no_child():
    for search, why in (("int c = 1;", "matches nothing"), ("int", "more than once")):
        reading = edited(search, "long", TWO)
        assert not reading.sources
        assert why in reading.fault.message


def test_a_replacement_at_another_indentation_is_moved_once():
    child = edited("return -5", "while LIMIT:\n    return 3").sources[0]
    assert child == program("while LIMIT:\n        return 3")
    assert not contract().validate(child).rejection


@pytest.mark.parametrize(
    ("block", "stage"),
    [("return (", "syntax"), ("return missing", "lint"), ("import os", "security")],
)
def test_python_passes_the_chain(block, stage):
    rejection = contract().validate(program(block)).rejection
    assert rejection.stage == stage


def test_a_child_may_do_what_its_seed_does_or_the_user_allows():
    seed = "import os\n\nif __name__ == '__main__':\n    open(os.devnull)\n" + SEED
    assert not contract(seed).validate(seed.replace("-5", "os.getpid()")).rejection
    assert contract(seed).validate(seed.replace("-5", "eval('1')")).rejection.stage == "security"
    assert not contract(imports=("zlib",)).validate(program("import numpy, zlib")).rejection
