import random

from neardup import near_duplicates, shingles, similarity


def test_shingles_are_distinct_and_in_order():
    assert shingles("a b c a b c") == [("a", "b", "c"), ("b", "c", "a"), ("c", "a", "b")]
    assert shingles("a b", size=1) == [("a",), ("b",)]
    assert shingles("too short") == []


def test_case_and_punctuation_do_not_count():
    assert shingles("Über, the_2nd!") == [("über", "the", "2nd")]


def test_similarity_is_the_share_in_common():
    assert similarity("a b c d", "b c d e") == 1 / 3
    assert similarity("", "") == 0


def test_pairs_agree_with_similarity():
    rng = random.Random(0)
    texts = [" ".join(rng.choices("abc", k=rng.randrange(12))) for _ in range(20)]
    pairs = [(i, j) for i in range(20) for j in range(i + 1, 20)]
    for threshold in (0, 0.2, 0.5, 1):
        expected = [(i, j) for i, j in pairs if similarity(texts[i], texts[j]) >= threshold]
        assert near_duplicates(texts, threshold) == expected
