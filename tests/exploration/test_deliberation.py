"""Problems, hypotheses, critique, code, and the verdict."""

import json

import pytest

from tests.support.endpoint import completion
from tests.support.lines import child, scripted, search

PROBLEMS = [
    {"source": "description", "problem": "Vowels are ignored."},
    {"source": "feedback", "problem": "It answers nothing."},
]
REPLIES = {
    "Name the problems": f"Here:\n```json\n{json.dumps({'problems': PROBLEMS})}\n```",
    "Form hypotheses": json.dumps([{"hypothesis": "Listing helps."}, {"hypothesis": "Or not."}]),
    "Criticise and rewrite": json.dumps({"critique": "Vague.", "hypothesis": "List\x1b\nvowels."}),
}


def thinker(*children, **replies):
    write = scripted(*children)

    def respond(call):
        asked = (title for title in REPLIES if f"## {title}" in call.text)
        title = next(asked, None)
        return replies.get(title.split()[0], REPLIES[title]) if title else write(call)

    return respond


def test_each_step_builds_on_the_last_and_the_hypothesis_is_stored(endpoint):
    server = endpoint(thinker("ae"))
    run = search(server.url, 1, deliberate=True, description="Spell with vowels.")
    problems, hypotheses, critique, code = (call.text for call in server.calls)
    assert "Spell with vowels." in problems and "was wanted" in problems
    assert "INTENT" not in problems
    assert "Vowels are ignored." in hypotheses and "It answers nothing." in hypotheses
    assert "Listing helps." in critique and "Or not." in critique
    assert "List vowels." in code and "Listing helps." not in code
    made = run.view.proposals[1]
    assert made.notes == {"problems": PROBLEMS, "critique": "Vague.", "hypothesis": "List vowels."}
    assert made.cost.calls == 4


def test_the_evaluation_settles_the_hypothesis_and_later_proposals_hear_of_it(endpoint):
    server = endpoint(thinker("ae", "a", "ae"))
    run = search(server.url, 3, deliberate=True)
    verdicts = {note.name: note.data["verdict"] for note in run.view.notes}
    assert verdicts == {"1": "confirmed", "2": "refuted", "3": "inconclusive"}
    assert "- confirmed: List vowels.\n- refuted: List vowels." in server.calls[8].text


USELESS = [
    'I would rather not. {"hypothesis": ["a list"], "problem": 3} {"hypothesis": " "}'
    + '{"a":' * 5000,
    completion('{"problem": "Cut.", "hypothesis": "Cut."} and', finish="length"),
]


@pytest.mark.parametrize("useless", USELESS, ids=["garbled", "cut off"])
def test_with_no_usable_reply_the_proposal_is_a_plain_one(endpoint, useless):
    run = search(endpoint(thinker("ae", Name=useless, Form=useless)).url, 1, deliberate=True)
    assert run.solves[run.view.champion] == "ae"
    assert (run.view.proposals[1].notes, run.view.notes) == ({"problems": []}, ())


def test_without_a_critique_the_first_hypothesis_stands(endpoint):
    run = search(endpoint(thinker("ae", Criticise="Fine.")).url, 1, deliberate=True)
    assert run.view.proposals[1].notes["hypothesis"] == "Listing helps."


def test_a_merge_is_not_deliberated(endpoint):
    url = endpoint(thinker(child("ab", "one"), child("e", "other"), "abe")).url
    run = search(url, 3, deliberate=True, traces=2, merge_share=0.34)
    assert [proposal.cost.calls for proposal in run.view.proposals[1:]] == [4, 4, 1]


def test_the_model_that_is_to_write_does_the_thinking(endpoint):
    server = endpoint(thinker("ae"))
    flags = {"architect_model": "architect,other", "architect_weights": ["architect=0"]}
    search(server.url, 1, deliberate=True, price=("architect=1/1", "other=1/1"), **flags)
    assert [call.model for call in server.calls] == ["other"] * 4
