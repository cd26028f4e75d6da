import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.text.merge import merge, merge_additions


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nc\nd\n", "A\nb\nc\nd\n"),
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("a\nb\nc\n", "b\nc\n", "a\nb\nC\n", "b\nC\n"),
        ("a\nb\nc\n", "a\nx\nb\nc\n", "a\nx\nb\nC\n", "a\nx\nb\nC\n"),
        ("a = 1\n", "a = 2\n", "a = 1\nb = 3\n", "a = 2\nb = 3\n"),
        ("f(1, 2)\n", "f(10, 2)\n", "f(1, 20)\n", "f(10, 20)\n"),
        ("w = [0, 0, 0, 0]", "w = [1, 0, 0, 0]", "w = [0, 0, 2, 0]", "w = [1, 0, 2, 0]"),
        ('"Be brief now"', '"Be very brief now"', '"Be brief today"', '"Be very brief today"'),
        ('k = "id-00000000"', 'k = "id-07000000"', 'k = "id-00300000"', None),
        ("n = 100\n", "n = 200\n", "n = 105\n", None),
        ("n = 0.25\n", "n = 1.25\n", "n = 0.75\n", None),
        ("n = 1000000000\n", "n = 2000000000\n", "n = 1000000005\n", None),
        ('"in 100 words"', '"in 200 words"', '"in 105 words"', None),
        ('"be positive"', '"be negative"', '"be positron"', None),
        ("a < b", "a <= b", "a > b", None),
        ("a\nb = 1\nc\n", "a\nc\n", "a\nb = 2\nc\n", None),
        ("a\nb\n", "a\nx\nb\n", "a\ny\nb\n", None),
    ],
)
def test_merge(base, ours, theirs, merged):
    assert merge(base, ours, theirs) == merge(base, theirs, ours) == merged


def test_lines_added_at_one_place_can_both_be_kept():
    assert merge_additions("a\nb\n", "a\nx\nb\n", "a\ny\nb\n") == "a\ny\nx\nb\n"
    assert merge_additions("n = 1\n", "n = 2\n", "n = 3\n") is None


texts = st.text('ab1 "\n\r', max_size=20)


@given(texts, texts, texts)
def test_the_laws_of_merging(base, ours, theirs):
    assert merge(base, ours, base) == merge(base, base, ours) == merge(base, ours, ours) == ours
    assert merge(base, ours, theirs) == merge(base, theirs, ours)
