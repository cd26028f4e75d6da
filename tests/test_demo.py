import json
from collections import Counter

from evolver.tasks import demo


def test_tasks_follow_the_seed(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        demo.write_tasks(tmp_path / name, seed)
    first, again, other = ((tmp_path / name).read_bytes() for name in "abc")
    assert first == again != other


def test_every_answer_is_one_among_several_in_its_own_context(tmp_path):
    demo.write_tasks(tmp_path / "tasks.jsonl")
    records = [json.loads(line) for line in (tmp_path / "tasks.jsonl").read_text().splitlines()]
    kinds = Counter(record["metadata"]["context_category"] for record in records)
    assert len(kinds) == 4 and len(set(kinds.values())) == 1
    assert len({record["messages"][0]["content"] for record in records}) == len(records)
    for record in records:
        context, question = (message["content"] for message in record["messages"])
        assert record["answer"] in context and record["answer"] not in question.split()
    assert max(Counter(record["answer"] for record in records).values()) < len(records) / 10
