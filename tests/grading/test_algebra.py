from evolver.grading import algebra
from evolver.grading.matching import MATCHERS


def test_an_endless_formula_is_wrong_and_the_next_is_still_compared(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(algebra, "CPU_SECONDS", 0.3)
        assert not algebra.are_equal("7", "9^{9^{9^{9}}}")
    assert algebra.are_equal("a+b+c", "c+b+a")


def test_grades_are_not_shared_between_installs_with_and_without_it(monkeypatch):
    with_it = MATCHERS["math"].identity
    monkeypatch.setattr(algebra, "version", lambda: None)
    assert MATCHERS["math"].identity != with_it
