"""How a run stands, on the live page, in the report and in the terminal alike."""

import json
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from archive.journal import Journal
from evolver import events
from evolver.architect.outside import exchange
from evolver.cli.review import review
from evolver.errors import RunInterrupted
from evolver.goals import inbox
from evolver.inspection.state import state_of
from tests.support import cli, world
from tests.support.browser import aside
from tests.support.endpoint import Raw
from tests.support.pages import PHONE, TOKEN, is_sound, respond_with_markup, serving

SMALL = {"tasks": 24, "tasks_per_eval": 6, "population_size": 1, "generations": 1}


def reads(page, name):
    page.locator("#state", has_text=re.compile(f"^{name}$")).wait_for(timeout=90_000)
    return page.inner_text("#standing")


def books(folder):
    """The tokens of answered calls, and those that are only reserved."""
    with Journal.reader(folder) as journal:
        reserved = journal.calls.unsettled().tokens
        return journal.calls.charged().tokens - reserved, reserved


def test_an_extension_that_is_interrupted_and_then_killed(own_run, endpoint, visit, capsys):
    asked, answer, down = threading.Event(), threading.Event(), threading.Event()

    def respond(call):
        if call.model == "architect" and world.DIAL.search(call.text):
            if down.is_set():
                return Raw({"error": {"message": "overloaded"}}, 503, {"Retry-After": "100"})
            asked.set()
            answer.wait(120)
        return respond_with_markup(call)

    def extend():
        return cli.start("resume", own_run, "--generations", "5", "--base-url", model.url)

    def result():
        return json.loads((own_run / "evolution_result.json").read_text())

    model, before = endpoint(respond), result()
    with serving(own_run.parent) as url:
        page = visit(f"{url}/?token={TOKEN}&run=first", **PHONE)
        process = extend()
        try:
            assert asked.wait(90)
            reads(page, "searching")
            paid, reserved = books(own_run)
            assert reserved > 0
            page.locator(".stats", has_text=f"{paid:,} tokens").wait_for()
            page.locator("#verdict", has_text="Earlier verdict: ").wait_for()
            process.send_signal(signal.SIGINT)
            reads(page, "stopping")
            answer.set()
            assert cli.finish(process).status == 130
            assert f"evolver resume {own_run}" in reads(page, "interrupted")

            spent = books(own_run)[0]
            assert result()["usage"]["tokens"] == spent > paid > before["usage"]["tokens"]
            assert (result()["stop_reason"], result()["earlier_verdict"]) == ("unfinished", True)
            assert result()["holdout"] == before["holdout"]
            file = visit((own_run / "report.html").as_uri(), **PHONE)
            told = f"interrupted.*evolver resume DIR.*Earlier verdict.*{spent:,} tokens"
            assert re.search(told, file.inner_text("main"), re.DOTALL)
            assert is_sound(file)

            down.set()
            process = extend()
            assert "overloaded" in reads(page, "waiting for a provider")
        finally:
            answer.set()
            process.kill()
            cli.finish(process)
        assert "died while it was searching" in reads(page, "killed")
        assert is_sound(page)
        page.close()

    file.reload()
    assert "When this file was written: " in file.inner_text("#standing")
    review(own_run)
    assert "State: killed. Its process died while it was searching." in capsys.readouterr().out


def test_ctrl_c_leaves_a_report_that_explains_lost_calls(endpoint, visit):
    asked, answer = threading.Event(), threading.Event()

    def respond(call):
        if call.model == "architect" and world.DIAL.search(call.text):
            asked.set()
            answer.wait(120)
        return world.respond(call)

    Path("run.json").write_text(json.dumps(world.flags(endpoint(respond).url, **SMALL)))
    process = cli.start("evolve", "--config", "run.json")
    try:
        assert asked.wait(90)
        process.send_signal(signal.SIGINT)
        next(line for line in process.stderr if "Ctrl-C again" in line)
        process.send_signal(signal.SIGINT)
        process.wait(60)
    finally:
        answer.set()
        process.kill()
        cli.finish(process)
    page = visit(Path("run/report.html").absolute().as_uri())

    assert "interrupted" in page.inner_text("#standing")
    lost = books(Path("run"))[1]
    assert f"up to {lost:,} of the tokens for calls never answered" in page.inner_text(".stats")


def test_a_wrong_model_is_named_as_the_cause(endpoint, visit):
    model = endpoint(lambda call: Raw({"error": {"message": "no model is named wroker"}}, 404))
    Path("run").mkdir()  # one that the run made itself would be removed
    with pytest.raises(RunInterrupted):
        aside(world.evolve, model.url, **SMALL)
    page = visit(Path("run/report.html").absolute().as_uri(), **PHONE)

    told = page.inner_text("#standing")
    assert re.search("failed.*no model is named wroker.*give the command again", told)
    assert "resume" not in told
    assert "127.0.0.1" not in Path("run/report.html").read_text()
    assert is_sound(page)


def test_the_observer_hears_of_each_state_and_no_test_share_is_named(endpoint, visit):
    heard, kinds, waiting = [], set(), threading.Event()

    def observe(progress):
        kinds.add(type(progress))
        if isinstance(progress, events.Pulse):
            heard.append(progress.state)
            if progress.state == "waiting for an agent":
                waiting.set()

    settings = SMALL | {"architect_model": "external", "lookahead": 1, "test_share": 0}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(world.evolve, endpoint(world.respond).url, "run", observe, **settings)
        try:
            assert waiting.wait(90)
            with Journal.reader(Path("run")) as journal:
                assert state_of(journal, Path("run")).command == "evolver ask run"
            assert exchange.ask(Path("run")).proposal == 1
        finally:
            inbox.send(Path("run"), "stop")
    page = visit((running.result().run_dir / "report.html").as_uri())

    assert {"searching", "waiting for an agent", "validating"} <= set(heard)
    assert {events.Forecast, events.Proposal, events.Finished} <= kinds
    assert kinds <= {getattr(events, name) for name in events.__all__}
    assert page.inner_text("h1") == "No child was proposed"
    assert "without the agent's own" in page.inner_text(".stats")
    assert "The search stopped on request." in page.inner_text("#about")
    assert "--test-share is 0" in page.inner_text("#verdict")


def test_a_page_says_when_its_server_is_gone_and_a_list_waits_for_its_folder(own_run, visit):
    later = own_run.parent.with_name("later")
    with serving(later) as url:
        runs = visit(f"{url}/?token={TOKEN}")
        runs.get_by_text("no run in this folder yet").wait_for()
        own_run.parent.rename(later)
        page = visit(f"{url}/?token={TOKEN}&run=first")
        reads(page, "finished")
        runs.locator("td", has_text="finished").wait_for()
    assert "Is `evolver ui` still running?" in reads(page, "no contact")
    runs.locator("td", has_text="no contact").wait_for()

    with serving(later, int(url.rpartition(":")[2]), "another-token"):
        page.locator("#standing", has_text="use the address that").wait_for()
        for gone in (page, runs):
            gone.close()
            assert all(re.search("ERR_CONNECTION|ERR_EMPTY|401|WebSocket", e) for e in gone.errors)
            gone.errors.clear()
