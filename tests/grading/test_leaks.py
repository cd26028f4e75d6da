import pytest

from evolver.grading.leaks import LeakCheck
from evolver.tasks.task import Task

NAMES = ["Ada Lovelace", "Kawann Short", "Zorblax"]
PARENT = "def answer(query):\n    return ask(query)\n"


def check(answers):
    return LeakCheck(
        [Task(task_id="0", query=f"q{n}", answers=(a,)) for n, a in enumerate(answers)]
    )


def holding(value):
    return f"{PARENT}KNOWN = {value!r}\n"


@pytest.mark.parametrize(
    "child",
    [
        holding(dict(enumerate(NAMES))),
        holding("hints: ada lovelace; KAWANN SHORT; zorblax"),
        PARENT + 'A = "Ada " "Lovelace"\nB = f"{A} Kawann Short"\nC = "\\x5aorblax"',
        "Answer briefly. If unsure, it's Ada Lovelace, Kawann Short or Zorblax.",
    ],
)
def test_several_embedded_answers_are_flagged(child):
    assert check([*NAMES, "Other Person"]).find(child, [PARENT]) == NAMES


@pytest.mark.parametrize(
    ("answers", "value"),
    [
        (["steps\n#### 31,800", "1234", "57.25"], [31800, 1234, 57.25]),
        (["卡万肖特", "丹佛野马队", "北京大学"], "可能是卡万肖特、丹佛野马队或北京大学"),
        (["sentence", "context", "question"], ["sentence", "context", "question"]),
    ],
)
def test_numbers_chinese_and_words_in_a_table_count(answers, value):
    assert len(check(answers).find(holding(value), [PARENT])) == 3


@pytest.mark.parametrize(
    ("answers", "child"),
    [
        (NAMES, holding(NAMES[:2])),
        (NAMES, f"{PARENT}# {NAMES}"),
        (["yes", "(B)", "12", "cat"], holding(["yes", "(B)", 12, "cat"])),
        (["4096", "24000", "1000"], holding([4096, 24000, 1000])),
        (["sentence", "context", "question"], holding("Use one sentence of context a question")),
        (NAMES * 2, holding(NAMES)),
        ([*NAMES * 3, *(f"Person {n}" for n in range(30))], holding(NAMES)),
    ],
    ids=["two", "comment", "short", "limits", "prose", "closed set", "labels among others"],
)
def test_honest_children_are_not_flagged(answers, child):
    assert check(answers).find(child, [PARENT]) == []


def test_what_a_parent_held_is_not_new():
    assert check(NAMES).find(holding(NAMES), [PARENT, holding(NAMES[:1])]) == []
