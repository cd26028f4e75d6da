import json
from pathlib import Path

import pytest

from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks.sources import read_splits, task_files


def write(name, numbers, fields=lambda n: {}):
    records = ({"question": f"q{n}", "answer": n} | fields(n) for n in numbers)
    Path(name).write_text("\n".join(map(json.dumps, records)))
    return name


def read(tasks, **settings):
    splits = read_splits(TaskSettings(tasks=tasks, **settings))
    sides = (splits.train, splits.validation, splits.test)
    return [[int(task.query[1:]) for task in side] for side in sides], splits.warnings


def marked(*words):
    return write("t.jsonl", range(60), lambda n: {"split": words[n * len(words) // 60]})


def test_files_are_the_splits():
    files = {"validation": write("v.jsonl", [50]), "test": write("s.jsonl", [60, 61])}
    assert read(write("t.jsonl", range(50)), **files) == ([[*range(50)], [50], [60, 61]], ())
    named = task_files(TaskSettings(tasks="t.jsonl", **files))
    assert [path.name for path in named] == ["t.jsonl", "v.jsonl", "s.jsonl"]


def test_a_split_that_the_user_left_out_comes_from_train():
    tasks, own = write("t.jsonl", range(50)), write("own.jsonl", range(50, 75))
    for settings, sizes in (
        ({"validation": own}, [30, 25, 20]),
        ({"test": own}, [50, 0, 25]),
        ({"test": own, "validation_share": 0.2}, [40, 10, 25]),
    ):
        sides, _ = read(tasks, **settings)
        assert list(map(len, sides)) == sizes and [*range(50, 75)] in sides


def test_a_file_and_a_share_for_one_split_are_refused():
    with pytest.raises(BadInput, match="--test or --test-share"):
        TaskSettings(test="s.jsonl", test_share=0.2)


def test_the_reported_file_keeps_its_splits():
    splits = read_splits(TaskSettings(tasks=str(Path(__file__).parent / "files/own_splits.csv")))
    assert [len(splits.train), len(splits.validation)] == [2, 1]
    assert [task.query for task in splits.test] == ["See you on Friday"]


def test_only_the_test_rows_need_a_mark():
    assert read(marked("", "test")) == ([[*range(30)], [], [*range(30, 60)]], ())


def test_without_train_rows_the_validation_rows_serve():
    sides, [warning] = read(marked("dev", "test"))
    assert sides == [[*range(30)], [], [*range(30, 60)]] and "serve as train" in warning


def test_a_column_with_one_value_splits_nothing():
    sides, [warning] = read(marked("test"))
    assert list(map(len, sides)) == [36, 0, 24] and "every task in test" in warning


def test_a_share_sets_the_column_aside_and_says_so():
    sides, [warning] = read(marked("train", "test"), validation_share=0.2)
    assert list(map(len, sides)) == [39, 12, 9] and "--field split=split" in warning
    sides, warnings = read("t.jsonl", validation_share=0.2, field=("split=split",))
    assert (list(map(len, sides)), warnings) == ([24, 6, 30], ())


def test_a_misspelt_split_is_refused_unless_the_column_is_left_out():
    with pytest.raises(BadInput, match="line 41: split is 'tset'"):
        read(marked("train", "test", "tset"))
    assert list(map(len, read("t.jsonl", field=("split=",))[0])) == [36, 0, 24]


def test_a_test_task_that_stands_in_train_draws_a_warning():
    _, [warning] = read(write("t.jsonl", range(9)), test=write("s.jsonl", range(7, 12)))
    assert warning.startswith("2 of 5 test tasks also stand in train, such as 'q7'")


def test_so_does_a_document_on_both_sides():
    def story(n):
        return {"context": f"Story {n // 2}"}

    _, [warning] = read(write("t.jsonl", range(9), story), test=write("s.jsonl", [9, 10], story))
    assert warning.startswith("1 of 2 test tasks share their context or group with train")


def test_a_small_file_counts_its_choices_as_the_large_one_does():
    def options(_):
        return {"choices": ["x", "y", "z"]}

    tasks, test = write("t.jsonl", [1, 3], options), write("s.jsonl", [2], options)
    assert read_splits(TaskSettings(tasks=tasks, test=test)).test[0].answers == ("(B)",)
