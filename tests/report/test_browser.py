"""The report and the live page in Chromium. `visit` fails a test on any error in the console."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from archive import importer
from archive.events import Note
from archive.journal import Journal
from evolver.goals import inbox
from evolver.inspection.run import open_run
from evolver.knowledge.record import Record
from evolver.knowledge.sqlite import SqliteStore
from evolver.report.page import write_report
from evolver.runs.explain import ablation
from tests.support import goals, world
from tests.support.browser import aside
from tests.support.pages import MARKUP, TOKEN, embedded, respond_with_markup, serving, write_run

PHONE = {"viewport": {"width": 360, "height": 740}}


def chosen(page, sha):
    page.locator("#inspector h3", has_text=sha).wait_for()
    assert page.get_attribute("#graph", "aria-activedescendant") == f"node-{sha}"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def is_sound(page):
    """No value failed to arrive, no text became an element, and nothing sticks out sideways."""
    drawn = page.inner_html("main")
    fits = page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    slips = ("NaN", "undefined", "Infinity", ">null<", "[object", "<img")
    return fits and not any(slip in drawn for slip in slips)


def click_through(page, data):
    run = data["run"]
    page.get_by_text(f"{100 * run['holdout']['best_accuracy']:.1f}%").first.wait_for()
    assert f"{100 * run['holdout']['gain']:+.1f} points" in page.inner_text("#verdict")
    assert page.locator(".change .answer").first.inner_text() == MARKUP
    chosen(page, run["best"])
    assert "DIAL" in page.locator("#inspector .added").first.inner_text()
    press(page, "Code", "tab")
    assert f"# {MARKUP}" in page.inner_text("#inspector .listing")
    page.click(f"#node-{run['seed']}")
    chosen(page, run["seed"])
    press(page, "Trials", "tab")
    assert page.locator("#inspector .answer").first.inner_text() == MARKUP
    assert page.locator(".chart svg").count() == 4
    assert is_sound(page)


def test_the_report_can_be_clicked_through(own_run, endpoint, visit):
    overrides = {"base_url": endpoint(respond_with_markup).url}
    ablation.store(own_run, aside(asyncio.run, ablation.explain(own_run, overrides)))
    report = write_report(own_run)
    page = visit(report.as_uri())

    click_through(page, embedded(report))
    page.get_by_text("The code of edit 1").click()
    page.locator("#edit-1 .added").first.wait_for()

    def ground():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = ground()
    page.emulate_media(color_scheme="dark")
    assert ground() != light
    press(page, "Switch between light and dark")
    assert ground() == light


def test_the_lineage_can_be_walked_by_keyboard_on_a_small_screen(finished_run, visit):
    data = embedded(finished_run / "report.html")
    run, candidates = data["run"], data["candidates"]
    best = next(candidate for candidate in candidates if candidate["sha"] == run["best"])
    first_step = next(c for c in candidates[1:] if c["in_line"])
    page = visit((finished_run / "report.html").as_uri(), **PHONE)

    page.focus("#finder")
    page.keyboard.press("Tab")
    for key, sha in [
        ("ArrowLeft", candidates[best["parents"][0]]["sha"]),
        ("Home", run["seed"]),
        ("ArrowRight", first_step["sha"]),
        ("End", run["best"]),
    ]:
        page.keyboard.press(key)
        chosen(page, sha)
    page.get_by_role("tab", name="Diff").press("ArrowLeft")
    assert page.inner_text(":focus") == "Trials"
    page.fill("#finder", run["seed"][:6])
    chosen(page, run["seed"])
    assert is_sound(page)

    with pytest.raises(Exception, match="TrustedHTML"):  # the policy, beneath our own care
        page.evaluate("() => { document.body.innerHTML = '<b>'; }")
    page.errors.clear()


def imported(folder):
    metadata = {"a1": {"score": 0.3}, "b2": {"score": None}, "c3": {"parent_sha": "b2", "score": 1}}
    for name, meta in metadata.items():
        Path(f"protocol_{name}.py").write_text(f"name = {name!r}\n")
        Path(f"protocol_{name}_meta.json").write_text(json.dumps(meta))
    with Journal.writer(folder, create=True) as journal:
        importer.write_journal(importer.read_folder(Path(), Path.read_text)[0], journal)
    return folder


def program(folder):
    steps = [{"score": score} for score in (None, -3.0, -5e9, None, -2.5e-7, -1.0)]
    return write_run(folder, steps, bounded=False, finished=True)


@pytest.mark.parametrize(
    ("make", "nodes", "words"),
    [
        (lambda folder: write_run(folder, []), 0, "This run is not over"),
        (program, 6, "too few tasks for a test split.*1 score far below"),
        (imported, 3, "cannot vouch"),
    ],
    ids=["just begun", "program", "imported"],
)
def test_a_run_with_no_verdict_says_why(make, nodes, words, tmp_path, visit):
    page = visit(write_report(make(tmp_path / "run")).as_uri(), **PHONE)

    assert re.search(words, page.inner_text("main"), re.DOTALL)
    assert page.locator(".node").count() == nodes
    if nodes:
        page.locator(".node.unscored").first.click()
        page.locator("#inspector", has_text="no score").wait_for()
        page.locator(".chart svg").wait_for()
    assert is_sound(page)


def test_an_objectives_values_are_not_passed_off_as_the_original_measure(own_run, visit):
    with open_run(own_run) as run:
        history, ending = run.history, run.history.finished
        [measured] = (row for row in run.diff()["splits"] if row["split"] == "validation")
    proxies = dict.fromkeys(ending.validation, 0.123)
    untested = replace(ending, leg=1, holdout=None, measured_on="validation", validation=proxies)
    with Journal.writer(own_run) as journal:
        adopted = {"version": 1, "proposal": 0, "generation": 0, "scorer": ""}
        journal.record(Note(topic="objective", name="1", data=adopted), 0.0)
        journal.record(replace(history.legs[0], number=1), 0.0)
        journal.record(untested, 0.0)
    page = visit(write_report(own_run).as_uri())

    figures = page.locator("#verdict .figure strong").all_inner_texts()
    assert figures == [f"{100 * measured[side]:.1f}%" for side in ("before", "after")]
    page.locator("#inspector", has_text=re.compile(r"Validation, objective 1\s*0\.123")).wait_for()
    assert "values of objective 1, a proxy" in page.inner_text("#progress")


def test_the_live_page_shows_a_finished_run_and_its_waiting_skills(own_run, tmp_path, visit):
    skills = [Record(id=id, kind="skill", name=id, description=MARKUP) for id in ("good", "poor")]
    with SqliteStore(tmp_path / "store.db", "default", create=True) as store:
        store.add(skills)
        with Journal.writer(own_run) as journal:
            journal.settings |= {"knowledge": str(tmp_path / "store.db")}
        with serving(own_run.parent) as url:
            page = visit(f"{url}/?token={TOKEN}")
            press(page, "first", "link")

            click_through(page, embedded(own_run / "report.html"))
            assert page.locator(".skill p").first.inner_text() == MARKUP
            press(page, "Approve good")
            page.get_by_text("1 skill waiting").wait_for()
            press(page, "Reject poor")
            page.locator("#skills").wait_for(state="hidden")
            page.close()

        assert [store.get(id).status for id in ("good", "poor")] == ["approved", "rejected"]


def test_a_person_reviews_and_steers_a_run_from_the_live_page(endpoint, tmp_path, visit):
    model = endpoint(goals.models())
    settings = {"goal": "Be right.", "review": "co-pilot", "goal_generations": 1, "generations": 9}

    def review_of(stage):
        page.get_by_text(f"review of its {stage}").wait_for()

    with serving(tmp_path) as url, ThreadPoolExecutor(1) as pool:
        running = pool.submit(goals.evolve, model.url, **settings)
        try:
            page = visit(f"{url}/?token={TOKEN}")
            press(page, "run", "link")
            review_of("analysis")
            page.fill("#hint", MARKUP)
            press(page, "Add hint")
            page.locator("#unread", has_text="hint").wait_for()
            press(page, "Approve")

            review_of("plan")
            plan = page.input_value("#review-text")
            page.fill("#review-text", "[")
            press(page, "Send my edit")
            page.get_by_text("not valid YAML").wait_for()
            assert "400" in page.errors.pop()
            page.fill("#review-text", plan.replace("more boxes", "all boxes"))
            press(page, "Send my edit")
            review_of("scorer")
            press(page, "Approve")

            review_of("analysis")
            page.locator("#objectives", has_text="Get all boxes right.").wait_for()
            press(page, "Pin")
            press(page, "Unpin")
            press(page, "Ban")
            page.locator("#unread", has_text="pin, unpin, ban").wait_for()
            press(page, "Reject")
            page.locator("#unread").wait_for(state="detached")
            press(page, "Stop…")
            page.click("#sure")
            page.locator("#verdict .gain").wait_for()
            page.locator("#state", has_text="finished").wait_for()
            page.locator("#objectives", has_text="The champion on the test split").wait_for()
            assert is_sound(page)
            page.close()
        except BaseException:
            inbox.send(Path("run"), "stop")  # or the run would wait for ever
            raise

    assert running.result().stop_reason == "user"
    orders = [order["kind"] for order in goals.notes("order")]
    assert orders == ["hint", "pin", "unpin", "ban", "stop"]
    first, second, *_ = (round["reviews"] for round in goals.notes("round"))
    assert [review["decision"] for review in first] == ["approve", "edit", "approve"]
    assert [review["decision"] for review in second] == ["reject"]
    assert any(MARKUP in call.text for call in model.calls if call.model == "architect")
    assert world.history().finished
