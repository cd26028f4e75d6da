"""The three-way merge by trees."""

import pytest

from evolver.text.merge import merge
from evolver.text.tree_merge import merge_trees

BASE = '''\
"""A seed."""
from math import floor

LIMIT = 1


class Seed:
    def look(self, text):
        text = text.strip()
        return text

    def think(self, text):
        return text[0:1]
'''


def edited(*changes):
    source = BASE
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    return source


def before(anchor, text):
    return anchor, text + anchor


def method(name, *lines):
    body = "".join(f"        {line}\n" for line in lines)
    return before("\n    def think", f"\n    def {name}(self, text):\n{body}")


def step(name):
    return before("        return text\n", f"        text = text.{name}()\n")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (method("one", "return 1"), method("two", "return 2")),
        (step("lower"), step("title")),
        (before("\nLIMIT", "import json\n"), before("\nLIMIT", "import re\n")),
        (("floor", "floor, ceil"), ("\n\nLIMIT", ", sqrt\n\nLIMIT")),
    ],
    ids=["methods", "steps", "imports", "imported names"],
)
def test_additions_at_one_place_are_both_kept_where_a_text_merge_gives_up(ours, theirs):
    assert merge(BASE, edited(ours), edited(theirs)) is None
    assert merge_trees(BASE, edited(ours), edited(theirs)) == edited(ours, theirs)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (("[0:", "[5:"), (":1]", ":9]")),
        (("LIMIT = 1", "LIMIT = 2  # more"), ("        text = text.strip()\n", "")),
        (("look(self, text)", "look(self, text, wide=False)"), step("title")),
        (("text[0:1]", '"""a\n  b"""'), before("    def look", "    # Why.\n")),
    ],
    ids=["one line", "a removal", "a signature", "a long string and a comment"],
)
def test_separate_changes_are_joined_whichever_side_made_them(ours, theirs):
    assert merge_trees(BASE, edited(ours), edited(theirs)) == edited(ours, theirs)
    assert merge_trees(BASE, edited(theirs), edited(ours)) == edited(ours, theirs)


def test_a_method_that_both_added_gets_the_steps_of_both():
    one, other = "text = text.lower()", "text = text.title()"
    sides = (edited(method("focus", line, "return text")) for line in (one, other))
    assert merge_trees(BASE, *sides) == edited(method("focus", one, other, "return text"))


def test_two_wordings_of_a_docstring_are_no_conflict():
    ours, theirs = edited(("A seed", "Ours")), edited(("A seed", "Theirs"), step("title"))
    assert merge_trees(BASE, ours, theirs) == edited(("A seed", "Ours"), step("title"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (("LIMIT = 1", "LIMIT = 2"), ("LIMIT = 1", "LIMIT = 3")),
        (("LIMIT = 1", "LIMIT = 2"), ("LIMIT = 1\n", "")),
        (("strip", "lstrip"), ("strip", "rstrip")),
        (method("one", "return 1"), method("one", "return 2")),
        (step("lower"), ("class Seed:", "class Seed")),
    ],
    ids=["a value", "changed and removed", "one step", "one new name", "no Python"],
)
def test_a_real_conflict_gives_no_child(ours, theirs):
    assert merge_trees(BASE, edited(ours), edited(theirs)) is None
