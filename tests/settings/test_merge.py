import json
import os
from pathlib import Path

import pytest

from evolver.errors import BadInput
from evolver.settings.groups import Settings
from evolver.settings.merge import resolve, saved_form
from evolver.settings.schema import catalogue


def write(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def test_a_flag_beats_the_config_beats_the_environment_beats_dotenv(monkeypatch):
    names = ["generations", "population_size", "elite_count", "lookahead"]
    write(".env", "".join(f"EVOLVER_{name.upper()}=4\n" for name in names))
    for name in names[:3]:
        monkeypatch.setenv(f"EVOLVER_{name.upper()}", "3")
    config = write("run.yaml", "generations: 2\npopulation-size: 2\n")
    search = resolve({"generations": "1", "lookahead": None}, config=config).search
    assert [getattr(search, name) for name in names] == [1, 2, 3, 4]
    assert search.rejection_streak == Settings().search.rejection_streak
    assert "EVOLVER_LOOKAHEAD" not in os.environ


def test_the_environment_beats_dotenv_under_any_of_a_settings_names(monkeypatch):
    write(".env", "EVOLVER_WORKER_MODEL=file\nexport OPENAI_API_KEY='sk-from-the-file'\n")
    monkeypatch.setenv("WORKER_MODEL", "shell")
    monkeypatch.setenv("EVO_ARCH_TEMP_BASE", "0.4")
    monkeypatch.setenv("EVOLVER_GENERATIONS", "")
    settings = resolve({})
    assert (settings.models.worker_model, settings.models.api_key) == ("shell", "sk-from-the-file")
    assert (settings.heat.temp_base, settings.search.generations) == (0.4, None)
    assert saved_form(resolve({}, environment=False)) == saved_form(Settings())


def test_a_virtualenv_called_dotenv_is_passed_over():
    Path(".env").mkdir()
    assert saved_form(resolve({})) == saved_form(Settings())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.yaml",
            "budget-tokens: 2e6\ntasks:\n  field: {query: Q}\nmodels:\n  worker_model: no\n",
        ),
        (
            "a.json",
            '{"budget": {"budget_tokens": 2e6}, "field": ["query=Q"], "worker-model": "no"}',
        ),
        ("a.toml", 'budget_tokens = 2_000_000\nfield = "query=Q"\n[models]\nworker_model = "no"'),
    ],
)
def test_each_format_flat_or_grouped(name, text):
    settings = resolve({}, config=write(name, text))
    assert settings.budget.budget_tokens == 2_000_000
    assert (settings.tasks.field, settings.models.worker_model) == (("query=Q",), "no")


def test_paths_start_at_the_configs_folder_and_names_stay_names():
    write("tasks.jsonl", "the wrong one")
    text = "tasks: tasks.jsonl\nrun_dir: out\ninitial: naive\ngrader: g.py:grade\n"
    settings = resolve({}, config=write("sub/run.yaml", text))
    sub = Path("sub").absolute()
    assert (settings.tasks.tasks, settings.run.run_dir) == (f"{sub}/tasks.jsonl", f"{sub}/out")
    assert (settings.run.initial, settings.tasks.grader) == ("naive", f"{sub}/g.py:grade")
    assert resolve({"tasks": Path("tasks.jsonl")}).tasks.tasks == os.path.abspath("tasks.jsonl")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"generations": "2.5"}, "--generations must be a whole number, not '2.5'"),
        ({"generations": True}, "--generations must be a whole number"),
        ({"generations": 10**30}, "--generations is too large"),
        ({"generations": "9" * 5000}, "--generations must be a whole number"),
        ({"budget_usd": "nan"}, "--budget-usd must be a finite number"),
        ({"budget_usd": float("inf")}, "--budget-usd must be a finite number"),
        ({"population_size": 0}, "--population-size must be at least 1"),
        ({"test_share": 2}, "--test-share must be at most 1"),
        ({"mode": "fast"}, "--mode must be one of legacy, cas, tdg"),
        ({"require_isolation": "maybe"}, "must be true or false"),
        ({"generatons": 1}, "did you mean generations"),
    ],
)
def test_a_bad_value_names_its_flag(flags, cause):
    with pytest.raises(BadInput, match=cause):
        resolve(flags)


def test_a_bad_variable_is_named_unless_a_flag_overrides_it():
    write(".env", "EVOLVER_CONCURRENCY=lots\n")
    with pytest.raises(BadInput, match=r"EVOLVER_CONCURRENCY in \.env must be a whole number"):
        resolve({})
    assert resolve({"concurrency": 2}).models.concurrency == 2


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
BAD_FILES = [
    ("a.yaml", "seed: 1\n\npopulaton_size: 2\n", "line 3: .*did you mean population_size"),
    ("a.yaml", "seed: 1\nlookahead: -1\n", "line 2: lookahead must be at least 1"),
    ("a.yaml", "seed: 1\nseed: 2\n", "line 2: 'seed' is given twice"),
    ("a.yaml", "split_seed: 1\ntasks:\n  split-seed: 2\n", "line 3: split_seed is given twice"),
    ("a.yaml", "models:\n  seed: 1\n", "line 2: seed belongs under run"),
    ("a.yaml", "seed: 1\napi_key: sk-very-secret: x\n", "line 2: not valid YAML"),
    ("a.yaml", "api_key: {sk-very-secret: 1}\n", "line 1: api_key must be text"),
    ("a.yaml", "seed: !!python/name:os.getcwd\n", "line 1: YAML tags"),
    ("a.yaml", "- seed\n", "must hold keys"),
    ("a.yaml", BOMB, r"line \d+: more than 10,000 values"),
    ("a.yaml", "a: &a [*a]\n", "line 1: nested"),
    ("a.yaml", "a: " + "[" * 50_000, "line 1: nested"),
    ("a.yaml", "#" * 200_000, "too large"),
    ("a.json", '{\n"seed": 1,\n"seed": 2}', "line 3: 'seed' is given twice"),
    ("a.json", '{\n"seed": NaN}', "line 2: seed must be a whole number"),
    ("a.json", '{\n"seed": 1,\n}', "line [23]: not valid JSON"),
    ("a.json", "\n" + "[" * 50_000, "line 2: nested"),
    ("a.toml", "seed = 1\nseed = 2\n", "line 2: not valid TOML"),
    ("a.toml", "a." * 40_000 + "a = 1", "line 1: nested"),
    ("a.ini", "seed = 1", r"ends in \.yaml"),
]


@pytest.mark.parametrize(("name", "text", "cause"), BAD_FILES, ids=[row[2] for row in BAD_FILES])
def test_a_bad_config_gets_file_line_and_cause(name, text, cause):
    with pytest.raises(BadInput, match=cause) as caught:
        resolve({}, config=write(name, text))
    message = str(caught.value)
    assert message.startswith(name)
    assert "\n" not in message and "very-secret" not in message


def test_brackets_and_dots_in_text_are_not_nesting():
    text = "[." * 40
    config = write("a.toml", f'# {text}\ndescription = """\n{text}"""\n')
    assert resolve({}, config=config).run.description == text


def test_what_is_saved_holds_no_secret_and_reads_back():
    secrets = {name: "sk-hidden" for name, setting in catalogue().items() if setting.option.secret}
    flags = {"base_url": "http://me:hidden@127.0.0.1/v1?key=hidden", "description": "me@x? yes"}
    saved = saved_form(resolve(flags | secrets | {"price": ["m=1/2"]}))
    assert "hidden" not in json.dumps(saved)
    assert (saved["base_url"], saved["description"]) == ("http://127.0.0.1/v1", "me@x? yes")
    assert saved_form(resolve({}, saved=json.loads(json.dumps(saved)))) == saved


def test_a_resumed_run_takes_only_secrets_from_the_environment(monkeypatch):
    saved = saved_form(resolve({"worker_model": "first", "base_url": "http://a:b@127.0.0.1/v1"}))
    monkeypatch.setenv("WORKER_MODEL", "second")
    monkeypatch.setenv("EVOLVER_GENERATIONS", "not even a number")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-new")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.2/v1")
    models = resolve({}, saved=saved).models
    assert (models.worker_model, models.api_key) == ("first", "sk-new")
    assert models.base_url == "http://127.0.0.1/v1"
    monkeypatch.setenv("OPENAI_BASE_URL", "http://a:b@127.0.0.1/v1")
    assert resolve({}, saved=saved).models.base_url == "http://a:b@127.0.0.1/v1"


def test_a_resumed_run_may_change_only_what_is_resumable():
    saved = saved_form(resolve({"seed": 5}))
    assert resolve({"generations": 20, "seed": 5}, saved=saved).search.generations == 20
    with pytest.raises(BadInput, match=r"seed cannot change .* it was 5"):
        resolve({"seed": 6}, saved=saved)


@pytest.mark.parametrize("line", ["WORKER_MODEL: m", 'WORKER_MODEL="m', "set WORKER_MODEL=m"])
def test_a_broken_dotenv_line_stops_us_only_if_it_is_ours(line, caplog):
    Path(".env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(BadInput, match=r"\.env, line 3: write WORKER_MODEL=VALUE"):
        resolve({})
    Path(".env").write_text(f"A=1\n{line.replace('WORKER', 'THEIR')}\nWORKER_MODEL=m${{A}}\n")
    assert resolve({}).models.worker_model == "m1"
    assert not caplog.records


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [("2M", 2_000_000), ("500k", 500_000), ("1.1 m", 1_100_000), ("2,000,000", 2_000_000)],
)
def test_tokens_are_counted_as_people_write_them(typed, tokens):
    assert resolve({"budget_tokens": typed}).budget.budget_tokens == tokens


@pytest.mark.parametrize("typed", ["2,5", "1.0001k", "2MB", "k", "-1k", "0k"])
def test_an_unclear_count_of_tokens_is_refused(typed):
    with pytest.raises(BadInput, match=f"--budget-tokens must be .*{typed}"):
        resolve({"budget_tokens": typed})


def test_extra_request_fields_are_json_or_a_table_and_survive_a_resume():
    config = write("run.yaml", "worker_extra_body:\n  provider: {order: [a]}\n")
    settings = resolve({"judge_extra_body": '{"top_k": 5}'}, config=config)
    models = resolve({}, saved=saved_form(settings)).models
    assert models.extra_fields("worker") == {"provider": {"order": ["a"]}}
    assert models.extra_fields("judge") == {"top_k": 5}
    for bad in ("top_k=5", "[1]", '{"a": NaN}'):
        with pytest.raises(BadInput, match="--worker-extra-body must be a JSON object"):
            resolve({"worker_extra_body": bad})
