import json

import pytest

from evolver.grading.failures.heuristics import diagnose
from evolver.grading.grade import Grade
from evolver.tasks.task import Task
from loaders.contract import Outcome, Step
from tests.support import world

STORY = "On Zorb the sky is green. The grass is red. A crate holds 6 pears, under the Velm treaty."
KEYS = {"mode", "confidence", "root_cause", "repair_actions", "unsatisfied_rubrics"}


def find(answer, gold="green", context=STORY, unmet=(), category="", **outcome):
    task = Task(
        task_id="t",
        query="What of the sky?",
        context=context,
        answers=() if unmet else (gold,),
        rubrics=unmet,
        category=category,
    )
    outcome = Outcome(**{"status": "answered", "answer": answer, **outcome})
    return diagnose(task, outcome, Grade(0.0, detail={"unsatisfied_rubrics": list(unmet)}))


@pytest.mark.parametrize(
    ("case", "mode", "cause"),
    [
        ({"answer": "The sky is blue"}, "F1", "never uses: 'blue'"),
        ({"answer": "evergreen"}, "F1", "'evergreen'"),
        ({"answer": "Red"}, "F2", "'red'"),
        ({"answer": "I don't know."}, "F2", "character 19 of"),
        ({"answer": "红色", "gold": "绿色", "context": "天是绿色，草是红色"}, "F2", "'红色'"),
        ({"answer": "24.5", "gold": "6 * 4\n#### 24"}, "F3", "number"),
        ({"answer": "Yes, no doubt", "gold": "no"}, "F3", "worked out"),
        ({"answer": "7", "gold": "8", "context": "1 -> 2\n2 -> 4\n3 -> 6"}, "F4", "pairs"),
        ({"answer": "x", "unmet": ("Finds the law",), "category": "Discovery"}, "F4", "category"),
        ({"answer": "It is green, I think"}, "format", "5 words"),
        ({"answer": "Velm", "gold": "Velm treaty"}, "format", "only a part"),
        ({"answer": " "}, "format", "empty"),
        ({"answer": "green", "unmet": ("Uses bullet points",)}, "format", "form"),
        ({"answer": "green", "unmet": ("Names the Velm treaty",)}, "F2", "'velm', 'treaty'"),
        ({"answer": "Rayleigh scattering", "unmet": ("Is right",)}, "F1", "'rayleigh'"),
        ({"answer": "green", "unmet": ("Is right",)}, "F3", "1 of 1 rubrics"),
    ],
)
def test_a_wrong_answer_gets_a_mode_and_its_evidence(case, mode, cause):
    finding = find(**case)
    assert finding.mode == mode and cause in finding.root_cause
    assert (finding.repair_actions, finding.unsatisfied_rubrics) == ((), case.get("unmet", ()))


@pytest.mark.parametrize("status", ["error", "timeout", "crashed", "limit", "refused", "blocked"])
def test_a_candidate_that_gave_no_answer_is_named_as_such(status):
    detail = "KeyError (<candidate> line 3, in pick; from <candidate> line 9, in cognition)"
    finding = find("", status=status, detail=detail)
    assert (finding.mode, finding.stage) == (status, "cognition")
    assert detail in finding.root_cause


def test_an_ungraded_answer_is_not_blamed():
    outcome = Outcome(status="answered", answer="x")
    finding = diagnose(Task(task_id="t", query="q"), outcome, Grade(0.0, graded=False))
    assert (finding.mode, finding.repair_actions) == ("ungraded", ())


CAS = {"solver_attempts": 3, "compiled": 1, "executed": 0}
TDG = {"raw_test_count": 2, "sanitized_test_drop_count": 2, "executed": 1, "answer_repairs": 2}
TDG |= {"test_pass_rate": 1, "wrong_answer_pass_rate": 0.5}


@pytest.mark.parametrize(
    ("outcome", "stage", "cause"),
    [
        ({"metrics": CAS}, "generate_solver", "No solver ran"),
        ({"metrics": CAS | {"executed": 1}}, "generate_solver", "A solver ran"),
        ({"metrics": CAS | {"compiled": 0}, "status": "blocked"}, "compile_sandbox", "No solver"),
        ({"metrics": TDG}, "compile_tests", "50% passed a scrambled one"),
        ({"metrics": TDG | {"executed": 0}}, "compile_tests", "2 written, 2 dropped"),
        ({"metrics": TDG | {"test_pass_rate": 0.5}}, "generate_answer", "after 2 repairs"),
        ({"steps": [Step("answer 1 failed verification", "Green")]}, "verification", "not kept"),
    ],
)
def test_what_the_runtime_measured_names_the_stage(outcome, stage, cause):
    finding = find("red", **outcome)
    assert finding.stage == stage and cause in finding.root_cause


def run(endpoint, judge, run_dir="run", **flags):
    """The calls to the judge, and each train trial with its detail."""
    server = endpoint(lambda call: judge if call.model == "judge" else world.respond(call))
    flags = {"judge_model": "judge", "tasks": 16, "generations": 0, **flags}
    world.evolve(server.url, run_dir, **flags)
    journal = world.history(run_dir).journal
    labels = journal.tasks.labels()
    trials = [t for _, _, t in journal.trials.since() if labels[t.task].split == "train"]
    asked = [call for call in server.calls if call.model == "judge" and "Box" in call.text]
    return asked, [(trial, journal.trials.evidence(trial.key).detail) for trial in trials]


def test_by_default_analysis_is_free(endpoint):
    asked, trials = run(endpoint, "unused")
    assert asked == [] and any(trial.score < 1 for trial, _ in trials)
    for trial, detail in trials:
        assert ({*KEYS, "stage", "source"} <= set(detail)) is (trial.score < 1)


@pytest.mark.parametrize(
    ("change", "source"),
    [({}, "classifier"), ({"mode": "F9"}, "heuristic"), ({"confidence": 7}, "heuristic")],
)
def test_the_classifier_refines_failures_if_its_reply_is_usable(endpoint, change, source):
    verdict = {"mode": "F4", "root_cause": "No rule.", "repair_actions": ["State it."], **change}
    asked, trials = run(endpoint, f"```json\n{json.dumps(verdict)}\n```", failure_classifier=True)
    failed = [(trial, detail) for trial, detail in trials if trial.score < 1]
    assert len(asked) == len(failed) > 0
    for trial, detail in failed:
        assert detail["source"] == source
        assert (trial.failure_mode == "F4") is (source == "classifier")
        assert (detail["repair_actions"] == ["State it."]) is (source == "classifier")


def test_drift_is_rated_on_the_same_sample_for_every_candidate(endpoint):
    flags = {"attention_drift_rate": 0.5, "generations": 1, "population_size": 2}
    _, trials = run(endpoint, '{"drift": 0.25, "reason": "Vague."}', **flags)
    rated = {t.task for t, _ in trials if t.metrics.get("attention_drift") == 0.25}
    unrated = {t.task for t, detail in trials if "attention_drift" not in detail}
    assert len({trial.candidate for trial, _ in trials}) > 1
    assert rated and unrated and rated.isdisjoint(unrated)
