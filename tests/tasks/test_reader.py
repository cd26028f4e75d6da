import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks.formats import read_records
from evolver.tasks.reader import read_tasks, tasks_from_records
from evolver.tasks.record import MAX_RECORD_CHARS
from evolver.tasks.registry import register_benchmark


def read(name, text, *field, encoding="utf-8", **settings):
    Path(name).write_bytes(text.encode(encoding))
    return read_tasks(TaskSettings(tasks=name, field=field, **settings))


def one(record, *field):
    [task] = read("t.jsonl", json.dumps(record), *field).tasks
    return task


def pairs(file):
    return [(task.query, *task.answers) for task in file.tasks]


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


A, B = '{"question": "Où, là?", "answer": "ici"}', '{"question": "7/2?", "answer": 3.5}'
SAVED = [
    ("t.jsonl", f"{A}\r\n\r\n{B}\r\n", "JSONL"),
    ("t.jsonl", f"{A},\n\ufeff{B}", "JSONL"),
    ("t.jsonl", f"[{A},\n{B}]", "JSON"),
    ("t.json", f"{A}\n{B}", "JSONL"),
    ("t.json", f'{{"by": [{{"name": "x"}}], "rows": [\n{A},\n{B}]}}', "JSON"),
    ("t.json", f"```json\n[{A}, {B}]\n```\n", "JSON"),
    ("t.txt", f"{{\n{A[1:]}\n{{\n{B[1:]}", "JSON"),
    ("t.csv", 'question,answer\n"Où, là?",ici\n7/2?,3.5', "CSV"),
    (
        "t.csv",
        '[Draft] quiz\nQuestion\n\n,QUESTION, Answer ,\n,"Où, là?",ici,\n,,,\n,7/2?,3.5',
        "CSV",
    ),
    ("t.csv", "sep=;\nPrompt;Ideal\nOù, là?;ici\nPrompt;Ideal\n7/2?;3,5", "CSV with semicolons"),
    ("t.csv", "input\ttarget\r\nOù, là?\tici\r\n7/2?\t3.5\r\n", "TSV"),
]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le"])
@pytest.mark.parametrize(("name", "text", "kind"), SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, text, kind, encoding):
    file = read(name, text, encoding=encoding)
    assert pairs(file) == [("Où, là?", "ici"), ("7/2?", "3.5")]
    assert file.format == kind


def test_tsv_may_hold_bare_quotes():
    file = read("t.tsv", 'question\tanswer\n"Emma" is by?\tAusten')
    assert pairs(file) == [('"Emma" is by?', "Austen")]


def test_thousands_stay_thousands_between_semicolons():
    assert pairs(read("t.csv", "question;answer\nHow many?;1,250")) == [("How many?", "1,250")]


def test_the_native_record():
    parts = [{"type": "text", "text": "Rule\u2028one"}, "Rule two"]
    record = {
        "messages": chat(
            ("system", "Be brief"), ("user", parts), ("assistant", "OK"), ("user", "Why?")
        ),
        "rubrics": ["Is brief", {"rubric_criteria": "Cites a rule"}],
        "metadata": {"task_id": "t1", "context_id": "c", "context_category": "Law", "sub": "Tax"},
    }
    [task] = read("t.jsonl", json.dumps(record, ensure_ascii=False)).tasks
    assert task.query == "Why?"
    assert (
        task.context == "[system]\nBe brief\n\n[user]\nRule\u2028one\nRule two\n\n[assistant]\nOK"
    )
    assert task.rubrics == ("Is brief", "Cites a rule")
    assert (task.task_id, task.group, task.category) == ("t1", "c", "Law")
    assert task.metadata["sub"] == "Tax"


def test_a_long_last_message_is_both_context_and_query():
    document = "First, who won? " + "filler " * 9000 + "Last, who lost?"
    task = one({"messages": chat(("system", "Read"), ("user", document))})
    assert document in task.context
    assert task.query.startswith("First, who won?") and task.query.endswith("Last, who lost?")
    assert len(task.query) < 4000


def test_without_a_user_the_last_message_is_the_query():
    task = one({"input": chat(("system", "1 -> 2"), ("system", "2 ->")), "ideal": 0})
    assert (task.context, task.query, task.answers) == ("[system]\n1 -> 2", "2 ->", ("0",))


def test_a_context_and_a_question_beside_messages_are_kept():
    task = one({"messages": chat(("user", "Hi")), "context": "Facts", "question": "Who?"})
    assert (task.context, task.query) == ("[system]\nFacts\n\n[user]\nHi", "Who?")


def test_squad_nesting_keeps_each_question_with_its_paragraph_and_line():
    qas = [
        {
            "id": "a",
            "question": "Who?",
            "answers": [{"text": "Ann"}, {"text": "Ann"}, {"text": "A."}],
        },
        {"id": "b", "question": "Why?", "answers": [], "is_impossible": True},
    ]
    text = json.dumps({"data": [{"paragraphs": [{"qas": qas, "context": "Ann ran."}]}]}, indent=1)
    file = read("t.json", text)
    assert pairs(file) == [("Who?", "Ann", "A."), ("Why?", "unanswerable")]
    assert {task.context for task in file.tasks} == {"Ann ran."}
    lines = text.split("\n")
    assert [lines[r.line].strip() for r in read_records("t.json")] == ['"id": "a",', '"id": "b",']


@pytest.mark.parametrize(
    ("value", "answers"),
    [
        (42.0, ("42",)),
        (False, ("false",)),
        ([1, " x "], ("1", "x")),
        ({"text": ["a"], "answer_start": [3]}, ("a",)),
        ([{"text": "a", "confidence": "high"}], ("a",)),
        ({"value": "a", "aliases": ["b", "a"]}, ("a", "b")),
        ("['a', 'b']", ("a", "b")),
        ("half \ud83d", ("half \ufffd",)),
        (float("nan"), ()),
    ],
)
def test_shapes_of_answers(value, answers):
    assert one({"question": "Q", "answers": value}).answers == answers


@pytest.mark.parametrize("answer", [1, "1", "blue"])
def test_choices_become_lettered_options(answer):
    task = one({"question": "Sky?", "choices": ["red", "blue"], "answer": answer})
    assert (task.query, task.answers) == ("Sky?\nOptions:\n(A) red\n(B) blue", ("(B)",))


def test_named_fields_find_the_header_and_are_reported():
    text = "Survey, 2024\nFrage,Best Answer,Level\nWer?,Ich,3"
    file = read("t.csv", text, "query=frage", "answer=best_answer", encoding="utf-8-sig")
    assert pairs(file) == [("Wer?", "Ich")]
    assert file.fields == {"query": "Frage", "answer": "Best Answer"}
    assert file.encoding == "utf-8 with BOM"
    assert file.tasks[0].metadata == {"Level": "3"}


def test_a_named_field_may_be_nested_and_settles_an_ambiguity():
    record = {"instruction": "Sum", "input": "1 2", "gold": {"value": 3}}
    task = one(record, "context=input", "answer=gold.value")
    assert (task.query, task.context, task.answers) == ("Sum", "1 2", ("3",))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.jsonl", f'{A}\n\n{{"question": \n{B}', "t.jsonl, line 3, column 13: not valid JSON"),
        ("t.jsonl", f"{A}\n[1]", "line 2: a task must be an object"),
        ("t.jsonl", f'{A}\n{{"question": "Q"}}', "line 2: no answer"),
        ("t.jsonl", f'{A}\n{{"question": " ", "answer": 1}}', "line 2: the question is empty"),
        ("t.jsonl", '{"question": "Q", "prompt": "P"}', "both 'question' and 'prompt'"),
        ("t.jsonl", '{"question": "Q", "answer": 1, "answer": 2}', "'answer' appears twice"),
        ("t.jsonl", '{"question": "Q", "rubrics": {"a": 1}}', "a rubric must be text"),
        ("t.jsonl", '{"question": "Q", "choices": ["a", "b"], "answer": 2}', "not one of 2"),
        ("t.jsonl", '{"messages": [{"role": "user"}]}', "message 1 needs a role and a content"),
        ("t.jsonl", json.dumps({"messages": chat(("user", [{"type": "image"}]))}), "not text"),
        ("t.jsonl", "\n", "holds no tasks"),
        ("t.json", f'[\n{A},\n{{"text": 1}}]', r"line 3: no question among the fields \['text'\]"),
        ("t.json", f'{{"train": [{A}], "test": [{B}]}}', "several lists"),
        ("t.csv", "question,answer\nOne, two?,3", "line 2: 3 cells under a header of 2"),
        ("t.csv", 'question,answer\n"a\nb",1\n"c,2\nd,3', "line 4: a quoted cell is not closed"),
        ("t.csv", "question,answer,answer\nQ,1,2", "line 1: two columns are named 'answer'"),
        ("t.csv", "Frage,Antwort\nWer?,Ich", "line 2: no question .* --field query=NAME"),
        ("t.csv", "question,answer\n", "holds no tasks"),
    ],
)
def test_a_fault_gets_file_line_and_cause(name, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(name, text)


@pytest.mark.parametrize(
    ("field", "cause"),
    [("answer=Antwrt", "did you mean 'Antwort'"), ("Antwort", "PART=NAME"), ("x=y", "PART=NAME")],
)
def test_a_wrong_field_setting(field, cause):
    with pytest.raises(BadInput, match=cause):
        read("t.csv", "question,Antwort\nWer?,Ich", field)


@pytest.mark.parametrize("depth", [70, 100_000])
def test_the_limit_on_nesting(depth):
    with pytest.raises(BadInput, match="line 2: nested more than 64"):
        read("t.jsonl", f'{A}\n{{"question": "Q", "x": {"[" * depth}{"]" * depth}}}')


@pytest.mark.parametrize(("name", "head"), [("t.jsonl", A), ("t.csv", "question,answer")])
def test_the_limit_on_size(name, head):
    with pytest.raises(BadInput, match="line 2: a record may have at most"):
        read(name, f"{head}\n{'x' * (MAX_RECORD_CHARS + 1)}")


def test_a_users_grader_needs_no_answers():
    assert len(read("t.jsonl", f'{A}\n{{"question": "Q"}}', grader="g.py:f").tasks) == 2


def test_a_registered_benchmark():
    register_benchmark("doubles", lambda: ({"q": f"{n}*2", "answer": 2 * n} for n in range(2)))
    file = read_tasks(TaskSettings(tasks="doubles", field=("query=q",)))
    assert pairs(file) == [("0*2", "0"), ("1*2", "2")]


def test_a_record_in_memory_is_named_by_its_number():
    with pytest.raises(BadInput, match="record 2: a record must be a dict"):
        tasks_from_records([{"question": "Q"}, "Q"])


def test_tasks_that_share_an_id_differ_by_content():
    tasks = tasks_from_records(
        [{"id": 0, "question": q, "answer": a} for q, a in ["ax", "bx", "ay", "ax"]]
    ).tasks
    assert len({task.digest for task in tasks}) == 3


texts = st.text("a1 ,;|\t\n\"'\\{}[]`é汉😀\x0c\x85\u2028", min_size=1)
texts = texts.map(
    lambda text: f"Which of these signs {text} did the writer of the letter leave out"
)


@given(
    st.lists(st.tuples(texts, texts), min_size=1, max_size=4),
    st.sampled_from(["jsonl", "json", ",", ";", "\t"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_is_written_is_read_back(rows, form, encoding):
    records = [{"question": question, "answer": answer} for question, answer in rows]
    out = io.StringIO()
    if form == "jsonl":
        out.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    elif form == "json":
        json.dump({"tasks": records}, out, ensure_ascii=False, indent=2)
    else:
        csv.writer(out, delimiter=form).writerows([("question", "answer"), *rows])
    assert pairs(read("tasks", out.getvalue(), encoding=encoding)) == rows


keys = st.sampled_from(
    [
        *("question", "input", "messages", "role", "content", "answers", "text", "choices"),
        *("rubrics", "metadata", "context_id", "data", "paragraphs", "qas"),
    ]
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1 [", max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)
scraps = st.lists(keys | st.sampled_from([*'{}[]":,;\t\n \\1é', "```"])).map("".join)


@given(values.map(json.dumps) | scraps, st.sampled_from(["t.json", "t.jsonl", "t.csv"]))
def test_any_file_gives_tasks_or_one_line_that_names_it(text, name):
    try:
        tasks = read(name, text).tasks
    except BadInput as error:
        assert str(error).startswith(name) and "\n" not in str(error)
    else:
        assert all(task.query.strip() for task in tasks)


@given(st.dictionaries(keys, values, max_size=3))
def test_any_other_fields_give_a_task_or_a_cause(fields):
    try:
        assert one({"question": "Q"} | fields).digest
    except BadInput as error:
        assert str(error).startswith("t.jsonl")
