import re

import pytest

import evolver
from evolver.errors import BadInput
from evolver.grading.metrics import SetMetric, set_score
from evolver.runs.record import saved_inputs
from evolver.tasks.task import Splits, Task
from tests.support import world

pytestmark = pytest.mark.anyio


def splits(*labels, query="Which?"):
    return Splits(tuple(Task(task_id="t", query=query, answers=(label,)) for label in labels))


@pytest.mark.parametrize(
    ("given", "macro_f1", "balanced"),
    [
        ("aaaaaaaaab", 1, 1),
        ("aaaaaaaaaa", 9 / 19, 1 / 2),
        ("aaaaaabbbb", (12 / 15 + 2 / 5) / 2, (6 / 9 + 1) / 2),
        ("aaaaaa???b", (12 / 15 + 1) / 2, (6 / 9 + 1) / 2),
    ],
)
def test_scores(given, macro_f1, balanced):
    assert set_score("macro_f1", "aaaaaaaaab", given) == pytest.approx(macro_f1)
    assert set_score("balanced_accuracy", "aaaaaaaaab", given) == pytest.approx(balanced)


@pytest.mark.parametrize(
    ("labels", "reply", "predicted"),
    [
        (("ok", "Spam"), "Label: spam.", "spam"),
        (("ok", "Spam"), "spam or ham", ""),
        (("yes", "no", "maybe"), "No, never.", "no"),
        (("yes", "no", "maybe"), "Maybe", "maybe"),
        (("0", "1", "2"), "Answer: 2", "2"),
        (("(A)", "(B)"), "It is the dog.", "(b)"),
    ],
)
async def test_the_label_of_a_wrong_reply_is_read(labels, reply, predicted):
    some = splits(*labels, query="Which?\n(A) cat\n(B) dog")
    assert await SetMetric("macro_f1", some).predicted(reply, some.train[0], 0.0) == predicted


def test_answers_that_are_no_labels_are_refused():
    with pytest.raises(BadInput, match="30 tasks have 30 different answers"):
        SetMetric("macro_f1", splits(*map(str, range(30))))


def is_spam(number):
    return number % 10 == 0


def respond(child):
    """The seed finds all spam, with false alarms on 4 in 10. 1111 says `ok`; 2222 is right."""

    def reply(call):
        if call.model == "architect":
            return f"```python\n{world.source(child)}```"
        if not (dial := world.DIAL.search(call.text)):
            return "OK"
        number = int(re.search(r"Mail (\d+)", call.text)[1])
        alarms = {"0000": number % 10 <= 4, "1111": False, "2222": is_spam(number)}
        return "spam" if alarms[dial[1]] else "ok"

    return reply


@pytest.mark.parametrize(
    ("metric", "evaluator", "child", "wins"),
    [
        ("accuracy", "sample", "1111", True),
        ("macro_f1", "sample", "1111", False),
        ("balanced_accuracy", None, "1111", False),
        ("macro_f1", None, "2222", True),
    ],
)
def test_naming_the_commonest_label_wins_by_accuracy_alone(
    endpoint, metric, evaluator, child, wins
):
    records = [{"question": f"Mail {n}", "answer": ("ok", "spam")[is_spam(n)]} for n in range(60)]
    given = world.flags(endpoint(respond(child)).url, generations=1, population_size=1)
    given |= {"tasks": records, "validation_share": None, "tasks_per_eval": 36}
    result = evolver.evolve(**given, metric=metric, evaluator=evaluator)
    history = world.history()
    first, last = history.proposals
    assert (last.champion == last.sha) == wins
    if metric != "accuracy":
        trials = history.journal.trials.of(first.sha)
        train = {task.digest for task in saved_inputs(history.journal).splits.train}
        pairs = {(trial.label, trial.predicted) for trial in trials}
        assert pairs == {("ok", "ok"), ("ok", "spam"), ("spam", "spam")}
        (seed,) = first.standings
        said = [trial for trial in trials if trial.task in train]
        assert seed.measured == pytest.approx(
            set_score(metric, *zip(*((t.label, t.predicted) for t in said), strict=True))
        )
        assert result.holdout.metric == metric
        assert (result.holdout.best_accuracy == 1) == wins
