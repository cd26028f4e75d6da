"""A person's decisions, made in Chromium as people make them: with a double click now and then."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from archive.events import Proposal, Standing
from archive.history import History
from archive.journal import Journal
from evolver.goals import inbox
from evolver.knowledge.record import Record
from evolver.knowledge.sqlite import SqliteStore
from tests.support import goals, world
from tests.support.pages import MARKUP, PHONE, TOKEN, chosen, is_sound, press, serving, write_run


def double_click(page, name):
    """Slowly, so that whatever takes the button's place is there for the second click."""
    button = page.get_by_role("button", name=name, exact=True)
    button.click(trial=True)
    box = button.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(250)


def sent(folder):
    with Journal.reader(folder) as journal:
        return [(message["kind"], message["value"]) for message in inbox.messages(journal).values()]


def test_a_double_click_is_one_decision(tmp_path, visit):
    folder = write_run(tmp_path / "run", [{"score": 0.2}, {"score": 0.4}])
    skills = [Record(id=id, kind="skill", name=id, description=MARKUP) for id in ("good", "poor")]
    with SqliteStore(tmp_path / "store.db", "default", create=True) as store:
        store.add(skills)
        with Journal.writer(folder) as journal, serving(tmp_path) as url:
            journal.settings |= {"knowledge": str(tmp_path / "store.db")}
            page = visit(f"{url}/?token={TOKEN}&run=run")
            assert page.locator(".skill p").first.inner_text() == MARKUP
            first, second = page.locator(".skill strong").all_inner_texts()
            double_click(page, f"Approve {first}")
            page.get_by_text("1 skill waiting").wait_for()
            press(page, f"Reject {second}")
            page.locator("#skills").wait_for(state="hidden")

            page.fill("#hint", "Be brief.")
            page.get_by_role("button", name="Add hint").dblclick()
            double_click(page, "Stop…")
            page.locator("#unread", has_text="hint").wait_for()
            assert sent(folder) == [("hint", "Be brief.")]
            page.click("#sure")
            page.locator("#state", has_text="stopping").wait_for()
            page.close()

        assert [store.get(id).status for id in (first, second)] == ["approved", "rejected"]


def test_a_new_champion_does_not_slide_under_the_pointer(tmp_path, visit):
    folder = write_run(tmp_path / "run", [{"score": 0.2}, {"score": 0.4}])
    with Journal.writer(folder) as journal, serving(tmp_path) as url:
        old, new = History(journal).champion, journal.database.put_text("x = 'new'\n")
        page = visit(f"{url}/?token={TOKEN}&run=run")
        page.hover("#ban")
        won = {"standings": (Standing(sha=new, score=0.9, tasks=16),), "champion": new}
        journal.record(Proposal(number=2, generation=2, fate="accepted", sha=new, **won), 0.0)
        page.locator(f"#node-{new[:12]}").wait_for()
        page.locator("#inspector header", has_text="champion").wait_for(state="detached")
        chosen(page, old[:12])
        double_click(page, "Ban")
        page.locator(f"#signs-{old[:12]}", has_text="✕").wait_for()
        page.close()

    assert sent(folder) == [("ban", old)]


def test_a_ban_that_comes_too_late_is_refused_on_the_page(tmp_path, visit):
    folder = write_run(tmp_path / "run", [{"score": 0.2}, {"score": 0.4}])
    with Journal.writer(folder) as journal, serving(tmp_path) as url:
        journal.decide("final/0/winner", lambda: History(journal).champion)
        page = visit(f"{url}/?token={TOKEN}&run=run")
        press(page, "Ban")
        page.get_by_text("too late to ban").wait_for()
        assert "400" in page.errors.pop()
        page.close()


def test_a_person_reviews_and_steers_a_run_from_the_live_page(endpoint, tmp_path, visit):
    model = endpoint(goals.models())
    settings = {"goal": "Be right.", "review": "co-pilot", "goal_generations": 1, "generations": 9}
    faulty = goals.SCORER.replace('"score"', '"no such metric"')

    def review_of(stage):
        page.get_by_role("heading", name=f"review of its {stage}").wait_for()

    def as_a_kill_would_leave_it():
        Path("killed").mkdir()
        with closing(sqlite3.connect("run/run.db")) as source:
            source.execute("VACUUM INTO 'killed/run.db'")
        other = visit(f"{url}/?token={TOKEN}&run=killed")
        told = other.locator("#standing", has_text="killed").inner_text()
        other.close()
        return told

    with serving(tmp_path) as url, ThreadPoolExecutor(1) as pool:
        running = pool.submit(goals.evolve, model.url, **settings)
        try:
            page = visit(f"{url}/?token={TOKEN}", **PHONE)
            press(page, "run", "link")
            review_of("analysis")
            assert page.inner_text("#state") == "waiting for a review"
            assert re.search("still open.*evolver resume", as_a_kill_would_leave_it(), re.DOTALL)
            page.fill("#hint", MARKUP)
            press(page, "Add hint")
            page.locator("#unread", has_text="hint").wait_for()
            double_click(page, "Approve")

            review_of("plan")
            plan = page.input_value("#review-text")
            page.fill("#review-text", "[")
            press(page, "Send my edit")
            page.get_by_text("not valid YAML").wait_for()
            assert "400" in page.errors.pop()
            page.fill("#review-text", plan.replace("more boxes", "all boxes"))
            press(page, "Send my edit")
            review_of("scorer")
            page.fill("#review-text", faulty)
            press(page, "Send my edit")
            page.get_by_text("Your edit was refused").wait_for()
            assert page.input_value("#review-text") == faulty
            assert is_sound(page)
            press(page, "Discard my edit")
            press(page, "Approve")

            review_of("analysis")
            page.locator("#objectives", has_text="Get all boxes right.").wait_for()
            press(page, "Pin")
            press(page, "Unpin")
            press(page, "Ban")
            page.locator("#unread", has_text="pin, unpin, ban").wait_for()
            other = page.locator(".node:not([aria-selected])").first.get_attribute("id")
            page.click(f"#{other}")
            chosen(page, other.removeprefix("node-"))
            press(page, "Pin")
            press(page, "Approve")
            review_of("plan")
            page.get_by_label("Why you reject it").fill("Too narrow.")
            press(page, "Reject")
            page.locator("#unread").wait_for(state="detached")
            press(page, "Stop…")
            page.click("#sure")
            page.locator("#state", has_text="finished").wait_for()
            page.locator("#objectives", has_text="The champion on the test split").wait_for()
            assert is_sound(page)
            page.close()
        except BaseException:
            inbox.send(Path("run"), "stop")  # or the run would wait for ever
            raise

    assert running.result().stop_reason == "user"
    orders = goals.notes("order")
    assert [order["kind"] for order in orders] == ["hint", "pin", "unpin", "ban", "pin", "stop"]
    first, second, *_ = (round["reviews"] for round in goals.notes("round"))
    assert [review["decision"] for review in first] == ["approve", "edit", "edit", "approve"]
    assert [review["decision"] for review in second] == ["approve", "reject"]
    assert any(MARKUP in call.text for call in model.calls if call.model == "architect")
    assert world.history().finished

    page = visit(Path("run/report.html").absolute().as_uri(), **PHONE)
    rejected = page.locator(".decision", has_text="Rejected the plan Too narrow.")
    rejected.locator("summary").click()
    assert "more boxes" in rejected.inner_text()
    assert f"Hint {MARKUP}" in page.inner_text("#decisions")
    assert all(f"{word} " in page.inner_text("#decisions") for word in ("Pinned", "Banned"))
    assert "✕" in page.text_content(f"#signs-{orders[3]['value'][:12]}")
    assert set("✕★✎!") == set("".join(page.locator(".signs").all_text_contents()))
    assert is_sound(page)
