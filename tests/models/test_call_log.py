import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive.calls import Call, CallLog
from archive.database import Database
from archive.errors import NotFound
from archive.usage import Usage
from evolver.models.faults import classify, read_fault
from evolver.models.outcomes import Answer, Trouble
from evolver.models.replies import read_chat, read_responses


def call(key, text, role="worker"):
    return Call(
        key=key,
        role=role,
        model="m",
        messages=[{"role": "user", "content": text}],
        temperature=0.5,
        reply="ok",
        finish="stop",
        usage=Usage(1, 10, 5, 0.1),
    )


@pytest.mark.parametrize("separator", ["\n", ". "])
def test_one_context_in_many_prompts_is_stored_about_once(separator):
    rng = random.Random(0)
    context = separator.join(rng.randbytes(40).hex() for _ in range(3200))
    database = Database(None)
    calls = CallLog(database)
    made = [call(str(n), f"Prompt {n}: {context} Question {n}?") for n in range(20)]
    for one in made:
        calls.record(one)
    assert calls.get("7") == made[7]
    [(stored,)] = database.query("SELECT SUM(LENGTH(zipped)) FROM texts")
    assert stored < 2 * len(context)


def test_a_recorded_call_takes_the_place_of_its_reservation():
    calls = CallLog(Database(None))
    calls.reserve("judge", Usage(1, 100, 50, 0.5))
    for key, role in [("a", "worker"), ("b", "worker"), ("c", "judge")]:
        calls.record(call(key, "", role), calls.reserve(role, Usage(1, 9, 9, 9)))
    assert calls.totals() == {"worker": Usage(2, 20, 10, 0.2), "judge": Usage(1, 10, 5, 0.1)}
    assert calls.unsettled() == Usage(1, 150, 0, 0.5)
    with pytest.raises(NotFound, match="no call d"):
        calls.get("d")


NAMES = st.sampled_from(
    [
        *("choices", "message", "content", "text", "finish_reason", "refusal", "type", "output"),
        *("status", "usage", "prompt_tokens", "total_tokens", "error", "code", "metadata"),
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(NAMES, JSON, max_size=4))
def test_any_body_is_an_answer_or_trouble(body):
    fault = classify(read_fault(400, body, "", {}), worked_before=True)
    for outcome in (read_chat(body), read_responses(body), fault):
        assert isinstance(outcome, Trouble) or (
            isinstance(outcome, Answer) and min(outcome.tokens or [0]) >= 0
        )
