"""One run, in which the model's scorers are refused one after another."""

import pytest

from evolver.goals import inbox
from tests.support import goals, world
from tests.support.endpoint import Endpoint


def returning(value):
    return f'def score(trial):\n    return {{"accuracy": {value}}}\n'


REFUSED = {
    "def grade(trial):\n    return 1\n": "define a top-level function",
    returning("len(open('tasks.jsonl').read())"): "security",
    "def score(trial):\n    return 0.5\n": "must return a dict",
    returning("float('nan')"): "must be a number from 0 to 1, not 'nan'",
    returning("7"): "must be a number from 0 to 1, not 7",
    returning("len(trial['gold'])"): "KeyError",
    returning("len('x' * 2**33)"): "it fails on",
    returning("0.5"): "the same mark to every answer",
    returning("1 / (1 + trial['metrics']['tokens'])"): "1.00 of 1 to an empty answer",
    returning("trial['context'] in trial['answer']"): "1.00 of 1 to a copy of the input",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    waiting = [*REFUSED, goals.SCORER]
    respond = goals.models(scorer=lambda call: waiting.pop(0))
    with pytest.MonkeyPatch.context() as patch, Endpoint(respond) as server:
        patch.chdir(tmp_path_factory.mktemp("scorers"))
        result = goals.evolve(server.url, goal="be right", generations=0, repairs=len(REFUSED))
    prompts = [call.text for call in server.calls if "You write the scorer" in call.text]
    return world.history(result.run_dir), dict(zip(REFUSED, prompts[1:], strict=True))


@pytest.mark.parametrize("source", REFUSED, ids=REFUSED.values())
def test_a_bad_scorer_goes_back_with_its_cause(run, source):
    assert REFUSED[source] in run[1][source].partition("Why:")[2]


def test_the_first_sound_one_is_adopted(run):
    assert [objective["scorer"] for objective in inbox.objectives(run[0])] == [goals.SCORER]
