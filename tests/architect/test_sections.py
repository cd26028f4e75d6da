from hypothesis import given
from hypothesis import strategies as st

from evolver.text.sections import Quote, Section, fit, least_size

texts = st.builds(str.__mul__, st.text("a b.`\n字", max_size=6), st.integers(0, 400))
quotes = st.builds(Quote, st.just("Label"), texts, st.sampled_from(["", "a"]), st.integers(1, 4))
sections = st.builds(Section, st.just("Title"), st.just("Ours."), st.lists(quotes, max_size=3))


@given(st.lists(sections, max_size=3), st.integers(0, 3000))
def test_sections_fit_any_limit_that_their_own_words_do(parts, spare):
    limit = least_size(parts) + spare
    text = fit(parts, limit)
    assert len(text) <= limit
    assert text.count("Ours.") == len(parts)


def test_a_cut_keeps_the_passage_that_matters():
    filler = [f"The clerk filed paper {number} in the office." for number in range(2000)]
    context = "\n".join([*filler[:700], "The vault code is quartz.", *filler[700:]])
    text = fit([Section("Case", quotes=[Quote("Context", context, "the vault code?")])], 400)
    assert "paper 699 in the office.\nThe vault code is quartz.\n" in text


def test_a_long_sentence_that_matters_is_not_cut_in_two():
    sentence = f"The poet, {'who wrote 4.5 books a year, ' * 12}was Fontane. "
    quote = Quote("", f"{'It rained. ' * 18}{sentence}{'It snowed. ' * 99}", "Which poet?")
    assert sentence.strip() in quote.cut(quote.least)
    assert quote.cut(100).startswith("The poet") and len(quote.cut(100)) <= 100


def test_optional_sections_go_before_quotes_become_useless():
    cases = [Section(f"Case {n}", "", [Quote("Text", "x" * 5000)], optional=True) for n in range(9)]
    text = fit(cases, 1000)
    assert "Case 2" in text
    assert "Case 3" not in text
