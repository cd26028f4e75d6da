"""What a component of a user's sees of a run, also after a resume."""

import pytest

from evolver import register_component
from evolver.engine.interfaces import Evaluation
from evolver.errors import RunInterrupted
from tests.support import world


class Watching:
    """Gives each child two tasks, and the champion one more. Its scores are wild estimates."""

    def __init__(self):
        self.found, self.views = {}, {}

    async def evaluate(self, slot, sha):
        view, train = slot.view, slot.problem.splits.train
        self.views[slot.number] = view
        wanted = [(sha, train[:2]), (view.champion, [train[slot.number + 1]])]
        self.found[slot.number] = {
            (who, task.digest, mark.value)
            for who, tasks in wanted
            for task, mark in zip(tasks, await slot.measure(who, tasks), strict=True)
        }
        return Evaluation(score=0.123 + slot.number / 100)


@pytest.fixture
def watching():
    register_component("evaluator", "watching", found := Watching())
    return found


def test_recent_holds_what_each_commit_found_out(endpoint, watching):
    def stop(event):
        if getattr(event, "fate", None) and event.number == 2:
            raise RunInterrupted("stopped")

    with pytest.raises(RunInterrupted):
        world.evolve(endpoint(world.respond).url, observe=stop, evaluator="watching", lookahead=1)
    world.resume()

    last = max(watching.views)
    assert last > 3
    expected = [watching.found.get(number, set()) for number in range(last)]
    assert list(map(set, watching.views[last].recent)) == expected


def test_a_result_from_the_train_split_is_measured_and_no_estimate(endpoint, watching):
    only_train = {"validation_share": 0, "test_share": 0, "generations": 1}
    result = world.evolve(endpoint(world.respond).url, evaluator="watching", **only_train)
    trials = world.history().journal.trials.of(result.best_sha)
    assert result.measured_on == "train" and result.best_sha != result.seed_sha
    assert result.best_accuracy == pytest.approx(sum(t.score for t in trials) / len(trials))
