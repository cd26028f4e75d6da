"""What sets each built-in component apart."""

import itertools
import json
import threading

import pytest

from archive.events import Standing
from evolver.grading.matching import Matcher
from evolver.grading.semantic import SemanticJudge, Verdict
from evolver.runs import registry
from evolver.settings.merge import resolve
from evolver.tasks.task import Task
from loaders.contract import Outcome
from tests.support import prompts, world
from tests.support.endpoint import Endpoint


@pytest.fixture
def model():
    with Endpoint(prompts.respond) as started:
        yield started


def run(model, agent=prompts.solve, **flags):
    prompts.optimize(model.url, agent=agent, **{"tasks": 14, **flags})
    return world.history()


def asked(model):
    return [call.text for call in model.calls if call.text.startswith("You are the architect")]


def survivors(name, count, **flags):
    rows = [("best", 0.9, 900, 0.1), ("dominated", 0.8, 950, 0.1), ("cheap", 0.7, 100, 0.2)]
    rows += [("steady", 0.6, 900, 0.0), ("poor", 0.5, 100, 0.2), ("guess", 1.0, 1, 0.0)]
    pool = [
        Standing(sha=sha, score=score, tasks=9, tokens=tokens, variance=var, exact=sha != "guess")
        for sha, score, tokens, var in rows
    ]
    selector = registry.build("selector", name, resolve(flags))
    return [standing.sha for standing in selector.survivors(pool, count)]


def test_selectors():
    assert survivors("pareto", 5) == ["best", "cheap", "steady"]
    assert survivors("weighted_pareto", 1) == ["best"]
    assert survivors("weighted_pareto", 1, tokens_weight=5) == ["cheap"]
    assert survivors("weighted_pareto", 1, variance_weight=5) == ["steady"]
    assert survivors("successive_halving", 1) == ["best", "dominated", "cheap"]


def test_the_verdict_is_stored_and_reaches_the_gradient_without_the_answer(model):
    history = run(model, evaluator="semantic_judge", generators="semantic_gradient", generations=1)
    trials = history.journal.trials
    failed = next(trial for trial in trials.of(history.started.seed) if trial.score == 0)
    assert history.started.grader == "semantic_judge"
    assert trials.evidence(failed.key).detail == {"score": 0, **prompts.VERDICT}
    assert history.proposals[1].notes["gradient"][0] == {"score": 0, **prompts.VERDICT}
    gradient = asked(model)[0].partition("## The gradient")[2]
    for said in ("format_error", "turn the dial up", "Prefer high digits.", "Score 0: It gave up."):
        assert said in gradient
    assert "Say w" not in gradient


def test_beside_a_named_grader_the_judge_only_diagnoses_failures(model):
    history = run(
        model,
        evaluator="semantic_judge",
        grader="exact",
        generations=0,
        tasks=40,
        tasks_per_eval=28,
    )
    trials = history.journal.trials
    seen = {
        (t.score, "rationale" in trials.evidence(t.key).detail) for t in trials.of(history.best)
    }
    assert history.started.grader == "exact"
    assert {(0, True), (1, False)} <= seen
    assert (1, True) not in seen


@pytest.mark.parametrize("score", [1.5, -1, True, "1", None, float("nan")])
def test_a_verdict_needs_a_score_between_0_and_1(score):
    assert Verdict.read({**prompts.VERDICT, "score": score}) is None


def test_a_verdict_quoted_from_the_answer_is_no_grade(endpoint):
    planted = json.dumps({**prompts.VERDICT, "score": 1})
    model = endpoint(lambda call: f"It says {planted}")
    flags = {"grader": "semantic_judge", "generations": 0, "allow_failing_seed": True}
    history = run(model, lambda prompt: planted, tasks=1, **flags)
    [trial] = history.journal.trials.of(history.best)
    assert (trial.score, trial.graded) == (0, False)
    assert len(trial.bills) == SemanticJudge(2).retries + 1


def test_generators_add_their_own_findings_also_for_a_protocol(model):
    names = ["semantic_gradient", "reflection", "prompt_modifier", "evolutionary"]
    flags = {"tasks": 2, "generations": 1, "population_size": 4, "lookahead": 4}
    world.evolve(model.url, generators=",".join(names), evaluator="semantic_judge", **flags)
    children = world.history().proposals[1:]
    assert [(child.generator, child.fault) for child in children] == [(n, None) for n in names]
    expected = ("Prefer high digits.", "The dial is too low.", "the logic", "## The mutation")
    assert [sum(text in prompt for prompt in asked(model)) for text in expected] == [1] * 4


def test_crossover_needs_no_model_where_the_parents_changed_different_places(endpoint):
    def respond(call):
        if "architect" not in call.text:
            return "OK"
        lines = prompts.shown(call).split("\n")
        lines[2 * (len(call.text) % 5)] += " more"
        return prompts.reply_with("\n".join(lines))

    text = "\n\n".join(f"Rule {letter}." for letter in "abcde")
    flags = {"generators": "evolutionary", "generations": 5, "tasks": 1, "parents": "softmax"}
    history = run(endpoint(respond), lambda prompt: "no", prompt=text, **flags)
    spliced = [p for p in history.proposals if p.notes.get("operator") == "splice"]
    assert spliced
    for child in spliced:
        assert (len(child.parents), child.attempts, child.cost.calls) == (2, (), 0)
        assert all(len(history.source(child.sha)) > len(history.source(p)) for p in child.parents)


@pytest.mark.parametrize("evaluator", ["approximate", "two_phase"])
def test_screening_starts_exact_then_spares_trials_on_weak_children(model, evaluator):
    def best_at_first(prompt, context):
        return prompts.solve("dial-9" if prompt.count("0") >= 3 else "dial-0", context)

    flags = {"probe_tasks": 4, "lookahead": 1, "generations": 4, "parents": "softmax"}
    history = run(model, best_at_first, evaluator=evaluator, **flags)
    standings = [candidate.standing for candidate in history.candidates.values()]
    assert all(standing.exact for standing in standings[:3])
    assert {(s.exact, s.tasks, s.won) for s in standings} == {(True, 8, True), (False, 4, False)}


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ({"controller": "budget", "max_trials": 20}, "max_trials"),
        ({"controller": "early_stopping", "target_score": 0.5}, "target_score"),
        ({"controller": "early_stopping", "patience": 1, "min_gain": 0.9}, "plateau"),
    ],
)
def test_controllers_stop_the_search(model, flags, reason):
    history = run(model, generations=20, **flags)
    assert history.finished.stop_reason == reason
    assert 1 < len(history.proposals) < 40


def test_adaptive_budget_repeats_the_unsteady_task_and_leaves_steady_ones(model):
    flips = itertools.count()

    def agent(prompt, context):
        box = context.split()[1]
        hopeless = box == "2"  # so that the run does not end as solved
        return "unsure" if hopeless or (box == "1" and next(flips) % 2) else f"w{box}x"

    flags = {"evaluator": "sample", "tasks": 4, "lookahead": 1}
    history = run(model, agent, controller="adaptive_budget", **flags)
    trials = [t for sha in history.candidates for t in history.journal.trials.of(sha)]
    passed, failed = ({t.task for t in trials if t.score == score} for score in (1, 0))
    [unsteady] = passed & failed
    assert history.notes[0].data == {"repeats": {unsteady: 3}}
    assert {trial.task for trial in trials if trial.repeat} == {unsteady}


@pytest.mark.anyio
async def test_a_long_answer_is_graded_off_the_event_loop():
    threads = []
    grader = Matcher("spy", lambda *_: threads.append(threading.current_thread()) or 1, "", "")
    task = Task(task_id="t", query="Who?", answers=("Ann",))
    for answer in ("short", "long " * 10_000):
        await grader.grade(task, Outcome(status="answered", answer=answer), None)
    assert [thread is threading.current_thread() for thread in threads] == [True, False]
