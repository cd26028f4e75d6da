"""The report and the live page in Chromium. `visit` fails a test on any error in the console."""

import asyncio
import json
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest

from archive import importer
from archive.events import Fault, Holdout, Note
from archive.journal import Journal
from evolver.cli.archive_text import train_score
from evolver.cli.explain import _say_ablation
from evolver.inspection.run import open_run
from evolver.report.page import write_report, write_report_of
from evolver.runs.explain import ablation
from tests.support import big_run, folders, world
from tests.support.browser import aside
from tests.support.pages import (
    MARKUP,
    PHONE,
    TOKEN,
    chosen,
    embedded,
    is_sound,
    press,
    respond_with_markup,
    serving,
    write_run,
)


def click_through(page, data):
    run = data["run"]
    page.get_by_text(f"{100 * run['holdout']['best_accuracy']:.1f}%").first.wait_for()
    assert f"{100 * run['holdout']['gain']:+.1f} points" in page.inner_text("#verdict")
    assert page.locator(".change .answer").first.inner_text() == MARKUP
    chosen(page, run["best"])
    assert "promoted" in page.inner_text("#inspector header")
    assert "DIAL" in page.locator("#inspector .added").first.inner_text()
    press(page, "Code", "tab")
    assert f"# {MARKUP}" in page.inner_text("#inspector .listing")
    page.click(f"#node-{run['seed']}")
    chosen(page, run["seed"])
    press(page, "Trials", "tab")
    assert page.locator("#inspector .answer").first.inner_text() == MARKUP
    page.click(".trial summary")
    page.locator(".trial[open] .quoted").first.wait_for()
    opened = page.inner_text(".trial[open] .opened")
    assert re.search(
        r"Question\nIts word.*Expected\nw\d+x.*Likely cause\n\w.*replied", opened, re.S
    )
    assert page.locator(".chart svg").count() == 4
    assert is_sound(page)


def test_the_report_can_be_clicked_through(finished_run, visit):
    report = finished_run / "report.html"
    page = visit(report.as_uri())

    click_through(page, embedded(report))
    assert "is shut" not in report.read_text()  # a task's context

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


@pytest.mark.parametrize("promotions", [0.02, 1.0], ids=["bushy", "deep"])
def test_a_large_lineage_fits_the_width_of_any_screen(promotions, tmp_path, visit):
    report = write_report(big_run.build(tmp_path, 45, promotions))
    page = visit(report.as_uri())
    page.set_viewport_size(PHONE["viewport"])  # as when a phone is turned

    assert is_sound(page)
    spots = page.eval_on_selector_all(
        ".node", "nodes => nodes.map((node) => node.getBoundingClientRect().toJSON())"
    )
    assert len({(spot["x"], spot["y"]) for spot in spots}) == 45
    assert all(spot["left"] > 0 and spot["right"] < 390 for spot in spots)
    for key, name in (("Home", "seed"), ("End", "best")):
        page.press("#graph", key)
        box, node = (
            page.locator(part).bounding_box()
            for part in ("#graph", f"#node-{embedded(report)['run'][name]}")
        )
        assert box["y"] < node["y"] < box["y"] + box["height"]


def test_a_folders_report_shows_files_outcomes_and_which_way_is_better(endpoint, visit):
    better = folders.edit("src/a.txt", 9, 4) + "src/c.txt\n```\n1\n```"
    settings, _ = folders.architect(endpoint, better, folders.edit("src/b.txt", 2, 7))
    folders.write("project", {"src/a.txt": "# a\n9\n", "src/b.txt": "# b\n2\n"})
    total = "cat src/* | awk '{ n += $1 } END { print n }'"
    flags = folders.flags(total, files=["src/*"], minimize=True, measurements=1, **settings)
    page = visit((aside(world.start, flags).run_dir / "report.html").as_uri(), **PHONE)

    assert re.search(r"11.*7.*evaluator's own. Lower is", page.inner_text(".headline"), re.DOTALL)
    assert "2 proposals\n3 candidates, the seed included" in page.inner_text(".stats")
    assert page.locator("#inspector .file").all_inner_texts() == ["src/a.txt", "src/c.txt (new)"]
    press(page, "Code", "tab")
    listed = page.inner_text("#inspector .listing").split()
    assert " ".join(listed) == "src/a.txt 1 # a 2 4 src/b.txt 1 # b 2 2 src/c.txt 1 1"
    page.click(".node:not(.in-line)")
    page.locator("#inspector header", has_text="dropped").wait_for()
    assert re.search("Why it was dropped\nit trailed", page.inner_text("#inspector"))
    assert is_sound(page)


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


def test_the_live_page_shows_a_finished_run_and_whole_trials(own_run, visit):
    with serving(own_run.parent) as url:
        page = visit(f"{url}/?token={TOKEN}", **PHONE)
        row = page.locator("tbody tr").inner_text()
        assert all(part in row for part in ("worker: worker", "40 tasks", "tasks.jsonl"))
        assert time.strftime("%Y") in row
        assert is_sound(page)
        press(page, "first", "link")

        click_through(page, embedded(own_run / "report.html"))
        opened = page.inner_text(".trial[open] .opened")
        assert re.search(
            r"Context\nBox \d+ is shut.*worker was asked\n.user. dial-0000", opened, re.S
        )
        page.close()


def test_the_address_names_the_chosen_candidate(finished_run, visit):
    run = embedded(finished_run / "report.html")["run"]
    page = visit((finished_run / "report.html").as_uri())
    page.click(f"#node-{run['seed']}")
    press(page, "About", "link")
    assert page.url.endswith(f"#{run['seed']}")
    page.reload()
    chosen(page, run["seed"])
    page.evaluate(f"location.hash = '{run['best']}'")
    chosen(page, run["best"])


def test_the_ablation_has_the_terminals_figures_and_says_what_was_kept(
    own_run, endpoint, visit, capsys
):
    overrides = {"base_url": endpoint(respond_with_markup).url}
    found = aside(asyncio.run, ablation.explain(own_run, overrides, keep=0.5))
    found["edits"][0]["worth"] = 1 / 16  # which JavaScript rounds up, and Python to even
    ablation.store(own_run, found)
    _say_ablation(found, own_run)
    page = visit(write_report(own_run).as_uri())

    printed = [re.split(r"\s{2,}", line) for line in capsys.readouterr().out.splitlines()]
    head, first = (
        page.locator(f"#ablation {part}").all_inner_texts()
        for part in ("th", "tbody tr:first-child td")
    )
    assert head in printed
    assert first[1] == "+6.2"
    assert first[:-1] == printed[printed.index(head) + 1][:7]
    assert "keeps at least 50% of the gain" in page.inner_text("#ablation")
    page.get_by_text("The code of edit 1").click()
    page.locator("#edit-1 .added").first.wait_for()
    page.set_viewport_size(PHONE["viewport"])
    assert is_sound(page)


def test_a_long_answer_shows_its_final_line(endpoint, visit):
    def respond(call):
        reply = respond_with_markup(call)
        message = reply["choices"][0]["message"]
        if call.model == "worker":
            message["content"] = "Let me think.\n" * 200 + f"Answer: {message['content']}\n"
        return reply

    small = {"tasks": 24, "tasks_per_eval": 6, "population_size": 1, "generations": 1}
    folder = aside(world.evolve, endpoint(respond).url, **small).run_dir
    page = visit((folder / "report.html").as_uri(), **PHONE)

    press(page, "Trials", "tab")
    assert page.inner_text(".trial .answer") == f"… Answer: {MARKUP}"
    assert re.fullmatch(r"… Answer: w\d+x", page.inner_text(".side + .side .answer"))


def test_an_agents_turns_are_shown_and_an_outside_agents_winner_is_marked(tmp_path, visit):
    tool = {"name": "read", "arguments": '{"path": "a"}', "result": MARKUP}
    asked = {"generator": "agent", "notes": {"turns": [{"text": "I look.", "tools": [tool]}]}}
    ran = {"turns": [{"text": "Edited.", "fault": "line 1: never closed", "tools": []}]}
    steps = [
        {"score": 0.2},
        {"fate": "rejected", "sha": None, "fault": Fault("reply", None, "no edit"), **asked},
        {"score": 0.6, "proposal": {"generator": "command", "notes": ran}},
    ]
    page = visit(write_report(write_run(tmp_path, steps, finished=True)).as_uri(), **PHONE)

    assert "An outside agent wrote the winner" in page.inner_text("#verdict")
    press(page, "Turns", "tab")
    assert re.search("Edited.*Refused: line 1: never", page.inner_text("#inspector .turn"), re.S)
    page.click("#proposal-1 summary")
    assert all(text in page.inner_text("#proposal-1") for text in ("no edit", "I look.", MARKUP))
    assert is_sound(page)


TESTED = Holdout(
    tasks=1, seed_accuracy=3, best_accuracy=2, gain=1, ci_low=0.5, ci_high=2, verdict="improved"
)
FASTER = replace(TESTED, measurements=12, ratio=1.5, ratio_low=1.2, ratio_high=1.9)
UNCLEAR = replace(TESTED, ci_low=-1, verdict="no_clear_gain", provable_gain=2.5)
FEW = replace(TESTED, ci_low=None, ci_high=None, verdict="no_clear_gain")
ALONE = replace(UNCLEAR, best_accuracy=3, gain=0, ci_low=0, ci_high=0)


@pytest.mark.parametrize(
    ("child", "holdout", "said", "unsaid"),
    [
        (-2, FASTER, r"in fresh m.*1.500 times as good.*lower is better.*--allow-gpu", "sealed"),
        (-2, UNCLEAR, r"No clear gain.*cannot prove a gain below \+2.5", "times as good"),
        (-2, FEW, "no interval: that takes", "95%"),
        (None, ALONE, "No child was ever scored", "interval|Champion|beat"),
        (-4, ALONE, "No candidate beat the seed", "interval|Champion"),
    ],
    ids=["a speed-up", "no clear gain", "no interval", "no child", "no better child"],
)
def test_the_verdict_says_what_was_measured_and_no_more(
    child, holdout, said, unsaid, tmp_path, visit
):
    steps = [{"score": -3.0}, {"score": child}]
    write_run(tmp_path, steps, bounded=False, minimize=True, finished={"holdout": holdout})
    with Journal.writer(tmp_path) as journal:
        journal.settings = {"allow_gpu": True}
    page = visit(write_report(tmp_path).as_uri(), **PHONE)

    assert re.search(said, page.inner_text("#verdict"), re.DOTALL)
    assert not re.search(unsaid, page.inner_text("#verdict"))
    assert page.locator("#verdict .strips").count() == (holdout in (FASTER, UNCLEAR))
    assert page.inner_text("#steps .number") == "3"  # the measure, not the negative that is stored
    with open_run(tmp_path) as run:
        assert train_score(run, run.candidates()[0]) == "3"
    assert is_sound(page)


def test_the_runs_of_format_1_give_sound_pages(tmp_path, visit):
    for database in sorted(Path(__file__).parents[1].glob("promises/format_1/*/**/run.db")):
        with open_run(shutil.copytree(database.parent, tmp_path / "run")) as run:
            report, finished = write_report_of(run), run.history.finished
        assert embedded(report)["state"]["name"] == ("finished" if finished else "stopped")
        page = visit(report.as_uri(), **PHONE)
        press(page, "Trials", "tab")
        page.click(".trial summary")
        page.locator(".trial .opened .quoted").first.wait_for()
        assert is_sound(page), database
        page.close()
        shutil.rmtree(tmp_path / "run")
