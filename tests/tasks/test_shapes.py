import gzip
import re
from dataclasses import asdict
from pathlib import Path

import pytest

from archive.journal import Journal
from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks.reader import read_tasks, tasks_from_records
from evolver.tasks.sources import read_splits
from tests.tasks import shapes

OPTION = re.compile(r"^\(([A-Z])\) (.*)$", re.MULTILINE)
CASES = {
    f"{kind}: {name}": case for kind, cases in shapes.KINDS.items() for name, case in cases.items()
}


def read(case, packed=False):
    path = Path(case.name + ".gz" * packed)
    path.write_bytes(gzip.compress(case.text.encode()) if packed else case.text.encode())
    return read_tasks(TaskSettings(tasks=str(path), field=case.fields))


def check(case, tasks):
    task = tasks[0]
    options = dict(OPTION.findall(task.query))
    visible = f"{task.context}\n{task.query}"
    answers = task.answers
    if options:  # as letters where the case lists the options, and else as their texts
        [gold] = answers
        letters = re.findall(r"\w+", gold.upper())
        answers = tuple(letter if case.options else options[letter] for letter in letters)
    assert case.answers in (None, answers)
    assert case.options in (None, tuple(options.values()))
    assert all(options.values())
    assert [text for text in case.shown if text not in visible] == []
    assert [text for text in case.hidden if text in visible + str(task.messages)] == []
    assert case.task_id in (None, task.task_id)
    assert case.count in (None, len(tasks))


@pytest.mark.parametrize("name", CASES)
def test_a_file_is_read_as_it_is_meant(name):
    tasks = read(CASES[name]).tasks
    check(CASES[name], tasks)
    assert [t.digest for t in read(CASES[name], packed=True).tasks] == [t.digest for t in tasks]


FILES = Path(__file__).parent / "files"
PLANETS = ("Mars", "Jupiter", "Venus", "Mercury")
PENGUIN = "No. Its wings are short flippers made for swimming, and its bones are heavy."
REPORTED = {
    "option_columns.csv": {"options": PLANETS, "answers": ("B",), "count": 3},
    "blank_choice.jsonl": {"answers": ("dog",)},
    "numbered_labels.jsonl": {"fields": ("answer=answerKey",), "answers": ("dog",)},
    "letter_is_an_option.jsonl": {"answers": ("K",)},
    "several_options.jsonl": {"answers": ("three", "five")},
    "instruction_and_input.json": {"shown": ("Sort these", "9, 2, 5"), "answers": ("2, 5, 9",)},
    "last_turn_is_the_answer.jsonl": {"hidden": ("Lima",), "answers": ("Lima",)},
    "verdict_with_reason.jsonl": {"answers": (PENGUIN,)},
    "own_splits.csv": {"shown": ("Win a free cruise now",), "answers": ("spam",)},
    "object_answer.jsonl": {"answers": ('{"payer": "Ann", "payee": "Bob", "total": 3}',)},
}


@pytest.mark.parametrize("name", sorted(path.name for path in FILES.iterdir()))
def test_a_file_that_once_went_wrong(name):
    case = shapes.Case(name, (FILES / name).read_text(encoding="utf-8"), **REPORTED[name])
    check(case, read(case).tasks)


def test_naming_the_instruction_does_not_drop_its_input():
    record = {"instruction": "Sort.", "input": "2, 1", "output": "1, 2"}
    for field, query in ((), "Sort.\n\n2, 1"), (("context=",), "Sort."):
        assert tasks_from_records([record], ("query=instruction", *field)).tasks[0].query == query


def test_a_whole_prompt_beside_its_parts_is_not_shown():
    record = {"instruction": "Sort.", "input": "2, 1", "output": "1, 2"}
    [task] = tasks_from_records([record | {"text": "### Sort.\n2, 1\n### 1, 2"}]).tasks
    assert "1, 2" not in task.context + task.query


def test_several_options_are_all_needed_unless_the_user_says_otherwise():
    record = {"question": "Odd?", "options": ["one", "two", "three"], "answer": ["C", "A"]}
    file = tasks_from_records([record])
    assert file.tasks[0].answers == ("(A), (C)",)
    assert "--field any_of=answer" in file.warnings[0]
    assert tasks_from_records([record], ("any_of=answer",)).tasks[0].answers == ("(A)", "(C)")


@pytest.mark.parametrize("gold", ["1.0", "Ｂ", "１", "ZU\u0308RICH", "Option B", "B. Zürich"])
def test_an_option_is_found_however_it_was_typed(gold):
    file = tasks_from_records([{"question": "Q", "choices": ["Bern", "Zürich"], "answer": gold}])
    assert (file.tasks[0].answers, file.warnings) == (("(B)",), ())


def test_an_answer_that_is_no_option_draws_a_warning():
    file = tasks_from_records([{"question": "Q", "choices": ["Bern", "Genf"], "answer": "Basel"}])
    assert file.warnings == ("in 1 of the tasks, the answer is none of the choices",)


def test_true_picks_the_option_yes():
    [task] = tasks_from_records([{"question": "Q", "choices": ["No", "Yes"], "answer": True}]).tasks
    assert task.answers == ("(B)",)


def test_a_table_that_the_user_names_is_shown_with_its_structure():
    record = shapes.ONE | {"title": "Rivers", "table": [["Nile", 6650]]}
    [task] = tasks_from_records([record], ("context=title,table",)).tasks
    assert task.context == 'Rivers\n[["Nile", 6650]]'


def test_a_users_grader_still_finds_a_field_that_serves_as_the_answer():
    [task] = tasks_from_records([{"question": "Spam?", "label": "yes"}]).tasks
    assert (task.answers, task.metadata) == (("yes",), {"label": "yes"})


def test_what_explains_a_task_draws_no_warning():
    extra = {"explanation": "It flows north through all of Egypt.", "uuid": "f" * 32, "level": 2}
    assert tasks_from_records([shapes.ONE | extra]).warnings == ()


def test_a_field_may_list_several():
    record = {"title": "Hi", "body": "Why?", "x": "p", "y": "q", "a, b": "q"}
    [task] = tasks_from_records([record], ("query=title,body", "choices=x,y", "answer=a, b")).tasks
    assert (task.query, task.answers) == ("Hi\nWhy?\nOptions:\n(A) p\n(B) q", ("(B)",))


def test_images_stay_whole_through_the_archive_and_tell_tasks_apart():
    def content(n):
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{n}"}}
        return [{"type": "text", "text": "What is it?"}, image]

    file = tasks_from_records({"messages": shapes.chat(("user", content(n)))} for n in range(3))
    task = file.tasks[0]
    assert (task.messages[0]["content"], task.query) == (content(0), "What is it?\n[image_url]")
    assert {task.group for task in file.tasks} == {""}
    assert "3 of the tasks hold images" in file.warnings[0]
    with Journal.in_memory() as journal:
        journal.tasks.add(task.digest, "train", asdict(task))
        assert journal.tasks.get(task.digest)["messages"] == list(task.messages)


@pytest.mark.parametrize("name", shapes.REFUSED)
def test_what_is_unclear_is_refused_with_its_cause(name):
    case, cause = shapes.REFUSED[name]
    with pytest.raises(BadInput, match=rf"^{case.name}.*{cause}"):
        read(case)


@pytest.mark.parametrize("row", shapes.SPLIT_COLUMNS)
def test_a_split_column_is_obeyed(row):
    column, *words = row
    rows = [f"Text {n},{n % 2},{words[n % 3]}" for n in range(30)]
    Path("t.csv").write_text("\n".join([f"text,label,{column}", *rows]))
    splits = read_splits(TaskSettings(tasks="t.csv"))
    for start, side in enumerate((splits.train, splits.validation, splits.test)):
        assert [task.query for task in side] == [f"Text {n}" for n in range(start, 30, 3)]
    assert splits.warnings == ()


@pytest.mark.parametrize("name", shapes.NOT_DROPPED)
@pytest.mark.parametrize("beside", [{}, {"context": "Egypt."}])
def test_no_part_of_a_task_is_dropped_without_a_word(name, beside):
    value = shapes.NOT_DROPPED[name]
    file = tasks_from_records([shapes.ONE | beside | {name: value}])
    assert str(value) in file.tasks[0].context or repr(name) in " ".join(file.warnings)
