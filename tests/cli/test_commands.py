import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from evolver.cli import app, doctor, exits
from evolver.cli.app import COMMANDS, load_command
from evolver.settings.models import ModelSettings
from evolver.settings.schema import catalogue
from evolver.text.terminal import console, one_line, safe
from tests.support.cli import environment, evolver
from tests.support.endpoint import Raw


def help_of(command):
    return command.get_help(typer.Context(command))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example(name):
    command = load_command(name)
    for member in (command, *getattr(command, "commands", {}).values()):
        assert f"Example:\n    evolver {name}" in help_of(member)


def test_help_shows_the_main_flags_and_help_all_every_one():
    short, whole = (evolver("evolve", flag).stdout for flag in ("--help", "--help-all"))
    for setting in catalogue().values():
        if setting.option.flag and setting.group not in ("program", "prompt"):
            assert f"\n  {setting.flag} " in whole
            assert (f"\n  {setting.flag} " in short) == setting.option.main
    assert short.count("\n  --") <= 16


def test_help_imports_nothing_heavy():
    done = evolver("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and "Example:" in done.stdout
    assert not imported & {"openai", "numpy", "libcst", "pydantic", "rich", "asyncio"}


def test_version_and_completion():
    assert evolver("--version").stdout.startswith("evolver 0.")
    words = {"COMP_WORDS": "evolver evolve --budget-t", "COMP_CWORD": "2"}
    done = evolver(env={"_EVOLVER_COMPLETE": "complete_bash", **words})
    assert done.stdout.split() == ["--budget-tokens"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evolv"], "Did you mean 'evolve'"),
        (["evolve", "--generations", "many"], "--generations must be a whole number"),
        (["tasks", "a\x1b[2J\n.csv"], "no such file"),
        (["archive", "list", "nowhere"], "nowhere"),
    ],
)
def test_bad_input_is_one_line(arguments, cause):
    done = evolver(*arguments, status=2)
    [line] = done.stderr.splitlines()
    assert cause in line and "\x1b" not in line and not done.stdout


def test_the_wrong_kind_of_file_is_named_as_such(settings):
    Path("run").mkdir()
    evolver("new", "run/best.py")
    assert "tasks go after --tasks" in evolver("evolve", "tasks.jsonl", status=2).stderr
    assert "is Python source" in evolver("tasks", "run/best.py", status=2).stderr
    assert "did you mean run/best.py?" in evolver("check", "run", status=2).stderr


def test_a_bug_shows_its_traceback_without_keys(monkeypatch, capsys):
    monkeypatch.setattr(exits, "_on_signals", lambda handler: None)
    monkeypatch.setattr(exits, "_keys", [])
    keys = ["sk-from-the-environment", "sk-from-a-config-file"]
    monkeypatch.setenv("OPENAI_API_KEY", keys[0])
    exits.hide_keys(ModelSettings(judge_api_key=keys[1]))

    def broken():
        raise ValueError(*keys)

    assert exits.status_of(broken) == 1
    said = capsys.readouterr().err
    assert "in broken" in said and "ValueError" in said and "sk-from" not in said


def test_new_writes_a_valid_seed_beside_namesakes_of_our_packages():
    Path("archive").mkdir()
    for name in ("archive/__init__.py", "protocols.py", "typer.py"):
        Path(name).write_text("raise SystemExit('this is the user’s own')")
    evolver("new")
    passed = evolver("check", "seed.py", "--json").json
    assert passed == {"ok": True, "mode": "legacy", "stage": None, "line": None, "message": ""}

    edited = "import socket\nsocket.socket\n" + Path("seed.py").read_text()
    Path("seed.py").write_text(edited)
    assert "exists already" in evolver("new", status=2).stderr
    assert Path("seed.py").read_text() == edited
    failed = evolver("check", "seed.py", "--json", status=1).json
    assert (failed["ok"], failed["stage"], failed["line"]) == (False, "security", 1)


def test_a_script_is_told_which_file_hides_our_package():
    Path("protocols.py").touch()
    Path("script.py").write_text("import evolver")
    done = subprocess.run(
        [sys.executable, "script.py"], env=environment(), capture_output=True, text=True
    )
    assert f"{Path('protocols.py').absolute()} hides" in done.stderr.splitlines()[-1]


def test_tasks_shows_the_file_and_is_quiet_when_its_reader_leaves(settings, records):
    tasks = evolver("tasks", "tasks.jsonl", "--json").json
    assert [{"question": t["query"], "answer": t["answer"]} for t in tasks] == records
    assert {"task_id", "context", "rubrics"} < tasks[0].keys()
    assert "24 train, 0 validation, 16 test" in evolver("tasks", "tasks.jsonl").stdout
    reader, writer = os.pipe()
    os.close(reader)
    assert not evolver("tasks", "tasks.jsonl", stdout=writer, status=1).stderr
    os.close(writer)


def test_a_context_under_an_odd_name_is_not_dropped_in_silence(settings):
    rows = (f"Where is box {n}?,attic,Box {n} was carried up to the attic.,easy" for n in range(9))
    Path("odd.csv").write_text("\n".join(("question,answer,Source text,level", *rows)))
    given = ("naive", "--config", "run.json", "--tasks", "odd.csv")
    for command in (("tasks", "odd.csv"), ("try", *given), ("evolve", *given, "--dry-run")):
        done = evolver(*command)
        assert "will not see 'Source text';" in done.stdout + done.stderr
    for field in ("context=Source text", "context="):
        assert not evolver("tasks", "odd.csv", "--field", field).stderr


def test_try_keeps_the_files_order_and_shows_calls_safely(settings, model):
    model.respond = lambda call: "c1" if "box 1?" in call.text else "[red]no\x1b[2J"
    done = evolver("try", "naive", "--config", "run.json", "--max-samples", 4, "--json", "--show")
    assert done.json["accuracy"] == 0.25
    assert [result["score"] for result in done.json["results"]] == [0, 1, 0, 0]
    first = done.json["results"][0]
    assert (first["status"], first["calls"], first["tokens"]) == ("answered", 1, 15)
    assert first["answer"] == "[red]no\x1b[2J"
    for part in ("[user] What is the code of box 3?", r"[red]no\x1b[2J", "Expected: c3"):
        assert part in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_doctor_checks_only_what_is_configured(settings, model):
    bare = evolver("doctor").stdout
    assert "Landlock" in bare and "nothing was contacted" in bare
    gone = Raw({"error": {"message": "no such model"}}, 404)
    model.respond = lambda call: "OK" if call.model == "worker" else gone
    worker, architect = evolver("doctor", "--config", "run.json", "--json", status=1).json["models"]
    assert worker["ok"] and not architect["ok"] and "no such model" in architect["detail"]
    assert len(model.calls) == 2


def test_doctor_gives_a_missing_extras_command(monkeypatch, capsys):
    monkeypatch.setattr(doctor, "_extras", lambda: {"cluster": False})
    monkeypatch.setattr(exits, "_on_signals", lambda handler: None)
    monkeypatch.setattr("sys.argv", ["evolver", "doctor"])
    assert app.run() == 0
    assert "-m pip install 'distributed>=" in capsys.readouterr().out


def test_text_cannot_drive_the_terminal(capsys):
    text = "a\x1b]0;x\x07\x9b\r\u202e\ud800\n\t中文 [bold]:smile:"
    assert safe(text) == "a\\x1b]0;x\\x07\\x9b\\r\\u202e\\ud800\n\t中文 [bold]:smile:"
    assert one_line("one\r\ntwo three", 8) == "one two…"
    console().print("[bold]:smile:[/nothing]")
    assert capsys.readouterr().out == "[bold]:smile:[/nothing]\n"
