from pathlib import Path

import pytest

from evolver.errors import BadInput
from evolver.problems.program.defaults import program_flags, read_either
from evolver.settings.merge import resolve, saved_form

THEIRS = """
max_iterations: 20
random_seed: 7
diff_based_evolution: false
checkpoint_interval: 5
budget_tokens: 5000
llm:
  api_base: http://127.0.0.1:9/v1
  api_key: ${TASK_KEY}
  primary_model: a
  primary_model_weight: 0.8
  secondary_model: b
  temperature: 1.2
  max_tokens: 900
  top_p: 0.9
prompt:
  system_message: Pack well.
database:
  num_islands: 3
evaluator:
  timeout: 12
  cascade_evaluation: false
  cascade_thresholds: [0.1, 0.2]
  parallel_evaluations: 3
"""


def settings_of(text, **flags):
    Path("config.yaml").write_text(text)
    config = read_either(Path("config.yaml"))
    return resolve(program_flags(flags, config)), config.warnings


def test_openevolves_keys_become_ours(monkeypatch):
    monkeypatch.setenv("TASK_KEY", "dummy-key")
    settings, warnings = settings_of(THEIRS)
    saved = saved_form(settings)
    expected = {
        "generations": 4,
        "population_size": 5,
        "seed": 7,
        "edit_form": "whole",
        "architect_model": "a,b",
        "architect_weights": ["a=0.8", "b=0.2"],
        "temp_base": 1.2,
        "temp_max": 1.2,
        "architect_max_tokens": 900,
        "description": "Pack well.",
        "program_timeout": 12,
        "parallel_evaluations": 3,
        "cascade": False,
        "cascade_thresholds": [0.1, 0.2],
        "budget_tokens": 5000,
    }
    assert {name: saved[name] for name in expected} == expected
    assert settings.models.api_key == "dummy-key"
    assert "dummy-key" not in str(saved)
    assert warnings == ["these keys have no effect here: checkpoint_interval, llm.top_p, database"]


def test_flags_win():
    settings, _ = settings_of(THEIRS, architect_model="c", generations="2", seed="1")
    assert (settings.search.generations, settings.search.population_size) == (2, 8)
    assert (settings.run.seed, settings.models.architect_model) == (1, "c")
    assert settings.exploration.architect_weights == ()


def test_models_of_no_weight_or_on_another_endpoint_are_left_out():
    models = "{name: z, weight: 0}, {name: a, api_base: 'http://127.0.0.1:9'}, {name: b}"
    settings, warnings = settings_of(f"llm:\n  models: [{models}]")
    assert (settings.models.architect_model, settings.models.base_url) == (
        "a",
        "http://127.0.0.1:9",
    )
    assert "b is left out" in warnings[0]


def test_defaults_yield_to_config_and_environment(monkeypatch):
    settings, _ = settings_of("")
    assert (settings.models.architect_model, settings.search.generations) == ("offline", 50)
    settings, _ = settings_of("rejection_streak: 40\nbudget_seconds: 5")
    assert (settings.search.rejection_streak, settings.search.generations) == (40, None)
    monkeypatch.setenv("ARCHITECT_MODEL", "m")
    assert settings_of("")[0].search.lookahead == 4
    monkeypatch.setenv("EVOLVER_LOOKAHEAD", "9")
    assert settings_of("")[0].search.lookahead == 9


def test_a_file_that_was_only_found_may_be_the_tasks_own():
    Path("config.yaml").write_text("dataset: small\ngenerations: 3")
    config = read_either(Path("config.yaml"), asked_for=False)
    assert config.values == {"generations": 3}
    assert "dataset" in config.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_iterations: many", "line 1: max_iterations must be a whole number"),
        ("evaluator:\n  timeout: -1", "line 2: evaluator.timeout must be at least"),
        ("llm:\n  models: gpt", "must be a list"),
        ("llm:\n  models: [{name: a, weight: -1}]", "a's weight"),
        ("generatons: 3", "did you mean generations"),
    ],
)
def test_a_bad_value_is_named(text, cause):
    with pytest.raises(BadInput, match=cause):
        settings_of(text)
