"""The docs' Python runs as printed. The seeds of `seeds.md` run in the tests of their modes."""

import ast
import asyncio
import csv
from pathlib import Path

import pytest

import evolver
from evolver.settings.merge import resolve
from tests.knowledge import fakes
from tests.manual.pages import example
from tests.support import cli, goals, prompts, world

SHORT = {"generations": 1, "population_size": 2, "tasks_per_eval": 6}


def execute(source, **names):
    """Gives the names that it defines. `await` may stand at the top, as in a notebook."""
    code = compile(source, "example", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if waiting := eval(code, names):
        asyncio.run(waiting)
    return names


@pytest.fixture
def model(endpoint, monkeypatch):
    """An endpoint that the environment names, with short runs as the default."""

    def start(respond):
        server = endpoint(respond)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for name, value in SHORT.items():
            monkeypatch.setenv(f"EVOLVER_{name.upper()}", str(value))
        return server

    return start


def test_a_run_from_python_is_resumed_read_and_loaded(model, capsys):
    world.flags(model(world.respond).url, tasks=30)
    result = execute(example("cli"), MODEL="architect-and-worker")["result"]
    assert result.holdout.uses == 2

    assert len(execute(example("inspecting"))["trials"]) == result.holdout.tasks
    capsys.readouterr()
    execute(example("serving"))
    assert set(capsys.readouterr().out.split()) <= {"w7x", "unsure"} != set()


def test_a_config_file_is_read():
    Path("evolver.yaml").write_text(example("cli", language="yaml"))
    assert resolve({}, config=Path("evolver.yaml")).budget.budget_tokens == 2_000_000


def test_a_registered_benchmark_stands_for_a_file(model):
    server = model(lambda call: "4")
    execute(example("tasks"))
    result = evolver.evolve("naive", "doubles", worker_model="m", architect_model="offline")
    assert result.holdout.tasks == 40 and any("2 × " in call.text for call in server.calls)


def test_a_grader_grades(endpoint):
    Path("mine.py").write_text(example("grading"))
    Path("t.jsonl").write_text("".join(f'{{"query": "Q", "keywords": ["{w}"]}}\n' for w in "ab"))
    flags = ("--base-url", endpoint(lambda call: "a").url, "--worker-model", "m", "--json")
    done = cli.evolver("try", "naive", "--tasks", "t.jsonl", "--grader", "mine.py:grade", *flags)
    assert [row["score"] for row in done.json["results"]] == [1, 0]


def test_an_evaluator_and_a_generator_join_a_run(endpoint):
    server = endpoint(world.respond)
    Path("mine.py").write_text(example("components") + example("architect"))
    own = {"evaluator": "mine.py:MendsOne", "generators": "mine.py:WithLessons"}
    world.evolve(server.url, tasks=30, **own, generations=1, population_size=6)
    assert any("Quote the rule." in call.text for call in server.calls)
    seed, *children = (made for made in world.history().proposals if made.fate == "accepted")
    ran = {each.tasks for child in children for each in child.standings if each.sha == child.sha}
    assert ran == {4, seed.standings[0].tasks}
    assert children[-1].champion != seed.sha


def test_a_scorer_is_adopted(endpoint):
    plan = {**goals.PLAN, "measures": {"accuracy": "right", "thrift": "cheap"}}
    plan["weights"] = {"accuracy": 1, "thrift": 0.5}
    server = endpoint(goals.models(plan=lambda call: plan, scorer=lambda call: example("goals")))
    goals.evolve(server.url, goal="be right and cheap", generations=1)
    assert goals.notes("objective")[0]["scorer"].strip() == example("goals").strip()


def test_an_agent_feeds_a_store(model, monkeypatch):
    model(fakes.Model())
    monkeypatch.setenv("EVOLVER_EMBEDDING_MODEL", fakes.EMBEDDER)
    execute(example("knowledge"), plan="", results=[{"tool": "read"}] * 3, logs=[], messages=[])
    [skill] = cli.evolver("knowledge", "list", "team.db", "--json").json
    assert skill["name"] == fakes.SKILL["name"]


def test_a_prompt_is_optimised(model):
    def respond(call):
        architect = call.text.startswith("You are the architect")
        return prompts.reply_with("Set dial-9999.") if architect else "w1x" * ("dial" in call.text)

    with Path("tasks.csv").open("w", newline="") as file:
        rows = [(f"Word {number}?", "w1x") for number in range(12)]
        csv.writer(file).writerows([("question", "answer"), *rows])
    result = execute(example("prompts"), URL=model(respond).url, MODEL="m")["result"]
    assert result.best_candidate["prompt"].strip() == "Set dial-9999."


def test_a_program_evolves_against_a_native_evaluator():
    Path("task").mkdir()
    Path("task/initial.py").write_text(example("programs", 0))
    Path("task/evaluator.py").write_text(example("programs", 1))
    short = ("--generations", 1, "--population-size", 2, "--tasks-per-eval", 4, "--json")
    holdout = cli.evolver("program", "task/initial.py", "task/evaluator.py", *short).json["holdout"]
    assert holdout["seed_accuracy"] < 0


def test_own_code_runs_in_the_sandbox(monkeypatch, tmp_path):
    Path("adder.py").write_text(example("sandbox", 0))
    monkeypatch.syspath_prepend(tmp_path)
    assert "assert await child.call" in example("sandbox", 1)
    asyncio.run(execute(example("sandbox", 1))["main"]())
