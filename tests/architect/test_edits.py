import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.architect.edits import EditError, Replacement, apply_edits

SOURCE = """\
class A:
    def f(self):
        if self.ready:
            return 10
        return None

    def g(self):
        return None
"""


def edit(search, replace):
    return Replacement(tuple(search.split("\n")), tuple(replace.split("\n")) if replace else ())


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("            return 11", "matches nothing.*'return 11', but 'return 10'"),
        ("class A:\n    def g(self):", "not together"),
        ("        return None", r"matches 2 times \(lines 5, 8\)"),
        ("return None", "matches 2 times"),
        ("(self)", "more than once"),
        ("return 1", "part of a word"),
        ("  ", "is empty"),
    ],
)
def test_a_search_without_one_place_is_an_error(search, message):
    with pytest.raises(EditError, match=f"edit 2 .*{message}"):
        apply_edits(SOURCE, [edit("def f(self):", "def e(self):"), edit(search, "pass")])


def test_edits_apply_in_order_and_may_be_part_of_a_line():
    edits = [edit("self.ready", "self.set"), edit("self.set", "self.go")]
    assert apply_edits(SOURCE, edits) == SOURCE.replace("ready", "go")


def test_an_empty_replacement_deletes_the_lines():
    assert apply_edits("a\nb\nc\n", [edit("b", "")]) == "a\nc\n"


@given(search=st.integers(0, 12), replace=st.integers(0, 12))
def test_a_replacement_is_reindented_once(search, replace):
    def at(width, *lines):
        return tuple(" " * width + line for line in lines)

    moved = Replacement(
        at(search, "if self.ready:", "    return 10"), at(replace, "if self.go:", "    return 20")
    )
    expected = SOURCE.replace("ready", "go").replace("10", "20")
    assert apply_edits(SOURCE, [moved], align=True) == expected
    if replace in (search, 8):
        assert apply_edits(SOURCE, [moved]) == expected


def test_a_deliberate_dedent_stays():
    child = apply_edits("for x in y:\n    a()\n    b()\n", [edit("    b()", "b()")])
    assert child == "for x in y:\n    a()\nb()\n"


lines = st.text(st.characters(exclude_characters="\r\n"), max_size=12)


@given(st.lists(lines, min_size=1, max_size=8), st.lists(lines, max_size=4), st.data())
def test_an_edit_changes_its_own_lines_and_no_other_byte(texts, new, data):
    old = [f"<{number}>{text}" for number, text in enumerate(texts)]
    start = data.draw(st.integers(0, len(old) - 1))
    end = data.draw(st.integers(start + 1, len(old)))
    ending = data.draw(st.sampled_from(["\n", "\r\n"]))
    child = apply_edits(ending.join([*old, ""]), [Replacement(tuple(old[start:end]), tuple(new))])
    assert child == ending.join([*old[:start], *new, *old[end:], ""])
