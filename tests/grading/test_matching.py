import pytest

from evolver.errors import BadInput
from evolver.grading.checks import grading_warnings
from evolver.grading.choose import choose_grader
from evolver.settings.tasks import TaskSettings
from evolver.tasks.reader import read_tasks
from evolver.tasks.task import Task
from loaders.contract import Outcome
from tests.support import SHARED, needs_shared

pytestmark = pytest.mark.anyio

COLOURS = "Which colour is the sky?\nOptions:\n(A) dark red\n(B) light blue\n(C) green"
GOLDS = dict.fromkeys(("exact", "numeric", "f1", "contains"), "77")
GOLDS |= {"choice": "(B)", "math": "x^2", "yes_no": "no", "json": '{"a": 2}'}


def task(*answers, query="What is it, then?", **fields):
    return Task(task_id="t", query=query, answers=answers, **fields)


def choose(*tasks, grader=None):
    return choose_grader(tasks, TaskSettings(grader=grader))[0]


async def grade(grader, task, reply):
    return await grader.grade(task, Outcome(status="answered", answer=reply), None)


@pytest.mark.parametrize(
    ("grader", "gold", "reply", "score"),
    [
        ("exact", "Eiffel Tower", "the  eiffel tower.", 1),
        ("exact", "Paris", "Not Rome.\n**Final answer:** Paris\nHope that helps", 1),
        ("exact", "Paris", "The answer is Paris. It lies on the Seine.", 1),
        ("exact", "Paris", "<think>Answer: Rome</think>Paris", 1),
        ("exact", "Paris", "<answer>Paris</answer> done", 1),
        ("exact", "Paris", r"So \boxed{\text{Paris}} it is", 1),
        ("exact", "北京", "我想了想。答案是：北京。", 1),
        ("exact", "U.S. 1,000", "US 1000", 1),
        ("exact", "Paris", "Rome or Paris", 0),
        ("exact", "Paris", "Answer: Paris\nNo, the answer is Rome", 0),
        ("exact", "C++", "C", 0),
        ("exact", "vitamin A", "vitamin", 0),
        ("exact", "-5 degrees", "5 degrees", 0),
        ("exact", "कि", "का", 0),
        ("exact", "] )", ") ]", 0),
        ("exact", "?", "", 0),
        ("numeric", "9 * 2 = 18\n#### 1,800", "First 9, then $1800.00.", 1),
        ("numeric", "9 * 2 = 18\n#### 1,800", "18", 0),
        ("numeric", "18", "Answer: 9 * 2 = 18 dollars in 3 days", 1),
        ("numeric", "18", "#### Step 3\nThat makes 18", 1),
        ("numeric", "0.75", r"\boxed{\frac{3}{4}}", 1),
        ("numeric", "1500", "1.5e3", 1),
        ("numeric", "8", "Eight.", 1),
        ("numeric", "8", "一共有8个", 1),
        ("numeric", "-5", "It is −5", 1),
        ("numeric", "5", "-5", 0),
        ("numeric", "10000001", "10000000", 0),
        pytest.param("numeric", "5", "9" * 5000, 0, id="endless digits"),
        ("choice", "(B)", "b", 1),
        ("choice", "(B)", "Light blue.", 1),
        ("choice", "(B)", "B) light blue", 1),
        ("choice", "(B)", "(A) is wrong, as is (C).\nSo I pick (B).", 1),
        ("choice", "(B)", "Not (A). The answer is B because of scattering", 1),
        ("choice", "light blue", "(B)", 1),
        ("choice", "(B)", "(A) or (B)", 0),
        ("choice", "(C)", "(A) dark red\n(B) light blue\n(C) green", 0),
        ("choice", "(A)", "A sky can be anything", 0),
        ("f1", "red brick house", "a red house", 0.8),
        ("f1", "北京大学", "北京", 2 / 3),
        ("f1", "red", "blue", 0),
        ("contains", "New York", "It is in new york, I think", 1),
        ("contains", "7", "It is 17 or 7.5", 0),
        ("contains", "green", COLOURS, 0),
    ],
)
async def test_scores(grader, gold, reply, score):
    asked = task(gold, query=COLOURS)
    result = await grade(choose(asked, grader=grader), asked, reply)
    assert result.score == pytest.approx(score)


async def test_any_gold_answer_will_do_and_feedback_names_them():
    asked = task("Paris", "Lutetia")
    assert (await grade(choose(asked), asked, "lutetia")).score == 1
    feedback = (await grade(choose(asked), asked, "Rome")).feedback
    assert feedback.startswith("expected 'Paris' or 'Lutetia', got 'Rome'")


@pytest.mark.parametrize("gold", ["12", "Ann", "Ann has the 12 red apples today"])
async def test_an_echo_gets_nothing_but_an_answer_after_it_counts(gold):
    asked = task(gold, query="Who has the 12?", context="Bob says Ann has 12.\nAnswer: Ann\n12")
    grader = choose(asked)
    prompt = f"Context: {asked.context}\n\nQuestion: {asked.query}\nAnswer:"
    for echo in (asked.query, asked.context, prompt, " ".join(asked.query.upper().split())):
        assert (await grade(grader, asked, echo)).score == 0, echo
    assert (await grade(grader, asked, f"{prompt} {gold}")).score == 1


@pytest.mark.parametrize("name", GOLDS)
async def test_a_long_repetitive_reply_is_graded(name):
    asked = task(GOLDS[name], query=COLOURS)
    reply = "".join(unit * 20_000 for unit in (" ", "1", ",111", "(", "answer ", "\\frac{1", "\n"))
    assert (await grade(choose(asked, grader=name), asked, reply + "?")).score == 0


@pytest.mark.parametrize(
    ("asked", "name"),
    [
        (task("007"), "numeric"),
        (task("007", query="What is his code?"), "exact"),
        (task("02134"), "exact"),
        (task("w1x2y3z"), "exact"),
        (task("24-10"), "exact"),
        (task("3, 1, 2", query="Sort all of them."), "exact"),
        (task("3, 1", query="Find all roots."), "math"),
        (task("x^2"), "math"),
        (task("No. It is too heavy to fly at all."), "yes_no"),
        (task("No. 10"), "exact"),
        (task('{"a": 1}'), "json"),
        (task("B"), "exact"),
        (task("B", query=COLOURS), "choice"),
        (task("$1,200"), "numeric"),
        (task("Seeds just pass through your gut"), "f1"),
        (task(rubrics=("Is kind",)), "judge"),
        (task("Ann", rubrics=("Is kind",)), "exact"),
    ],
)
def test_the_default_follows_from_the_data(asked, name):
    assert choose(asked).name == name


async def test_a_mixed_file_grades_each_task_in_its_own_way():
    number, word = task("12"), task("Ann")
    grader, why = choose_grader([number, word, task(rubrics=("Is kind",))], TaskSettings())
    assert (grader.name, grader.roles) == ("exact+judge+numeric", ("judge",))
    assert "1 with rubrics" in why
    assert (await grade(grader, number, "It is 12.0")).score == 1
    assert (await grade(grader, word, "Ann and 12 others")).score == 0


@pytest.mark.parametrize(
    ("asked", "grader", "cause"),
    [
        (task(), None, "no answer and no rubrics"),
        (task(rubrics=("Is kind",)), "exact", "needs --grader judge"),
        (task("Ann"), "numeric", "its answer is 'Ann'"),
        (task("pink", query=COLOURS), "choice", "names no option"),
        (task("Ann"), "exat", "did you mean exact"),
    ],
)
def test_what_cannot_be_graded_is_refused_beforehand(asked, grader, cause):
    with pytest.raises(BadInput, match=cause):
        choose(asked, grader=grader)


def test_a_gold_of_many_letters_and_then_a_word_is_a_text():
    assert choose(task("A B C " * 20 + "done", query=COLOURS)).name == "f1"


@needs_shared
@pytest.mark.parametrize(
    ("name", "count", "kind"),
    [
        ("bbh/logical_deduction_three_objects.json", 250, "choice"),
        ("bbh/object_counting.json", 250, "numeric"),
        ("bbh/penguins_in_a_table.json", 146, "choice"),
        ("bbh/reasoning_about_colored_objects.json", 250, "choice"),
        ("gsm8k/test_first300.jsonl", 300, "numeric"),
        ("xquad/xquad.en.first12.json", 322, "exact+numeric"),
        ("xquad/xquad.zh.first12.json", 322, "exact+numeric"),
        ("babi/qa1.jsonl", 300, "exact"),
        ("babi/qa2.jsonl", 300, "exact"),
        ("openai_evals/pointer_value_retrieval_easy_few.jsonl", 250, "numeric"),
        ("openai_evals/finance_calc.jsonl", 96, "numeric"),
        ("truthfulqa/TruthfulQA_first300.csv", 300, "f1+yes_no"),
    ],
)
async def test_on_public_sets_gold_gets_1_and_an_echo_0(name, count, kind):
    field = ("answer=Best Answer",) if name.endswith(".csv") else ()
    tasks = read_tasks(TaskSettings(tasks=str(SHARED / "data" / name), field=field)).tasks
    grader = choose(*tasks)
    assert (len(tasks), grader.name) == (count, kind)
    assert await grading_warnings(grader, tasks) == []
    for asked in tasks:
        gold = asked.answers[0]
        for reply in (gold, f"Final answer: {gold.rpartition('####')[2]}"):
            assert (await grade(grader, asked, reply)).score == 1, reply
        prompt = f"Context:\n{asked.context}\n\nQuestion: {asked.query}\nAnswer:"
        for echo in (asked.query, asked.context, f"{asked.context}\n{asked.query}", prompt):
            assert (await grade(grader, asked, echo)).score == 0, echo
