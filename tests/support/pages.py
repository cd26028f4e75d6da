"""What tests of the report and the live page share."""

import json
import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace

from archive.events import Finished, Leg, Proposal, Standing, Started
from archive.journal import Journal
from tests.support import world
from tests.support.endpoint import completion

MARKUP = '</script><!--<script><img src=x onerror="alert(1)">'
TOKEN = "a-test-token"
PHONE = {"viewport": {"width": 390, "height": 740}}

# Whatever reaches past the screen, or hides text to its side.
_CUT_OFF = """() => [...document.querySelectorAll("body *:not(svg *, input, textarea)")]
    .filter((node) => node.checkVisibility())
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 1
        || (getComputedStyle(node).overflowX !== "visible"
            && node.scrollWidth > node.clientWidth + 1))
    .map((node) => node.outerHTML.slice(0, 120))"""


def chosen(page, sha):
    page.locator("#inspector h3", has_text=sha).wait_for()
    assert page.get_attribute("#graph", "aria-activedescendant") == f"node-{sha}"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def is_sound(page):
    """No value failed to arrive, no text became an element, and nothing is cut off on a phone."""
    if page.viewport_size == PHONE["viewport"]:
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        assert page.evaluate(_CUT_OFF) == []
    drawn = page.inner_html("main")
    fits = page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return fits and not re.search(r"NaN|undefined(?! name)|Infinity|>null<|\[object|<img", drawn)


def respond_with_markup(call):
    """The world's models, but a wrong answer is markup, and an architect's edit always helps."""
    reply = world.respond(call)
    text = reply["choices"][0]["message"]["content"]
    if text == "unsure":
        return completion(MARKUP, prompt_tokens=40, completion_tokens=10)
    if call.model == "architect" and world.DIAL.search(text):
        digits = world.DIAL.search(text)[1].replace("0", "9", 2)
        source = f"{world.source(digits)}# {MARKUP}\n"
        return completion(f"{MARKUP}\n```python\n{source}```", prompt_tokens=400)
    return reply


def embedded(report):
    """The data in a report's file."""
    return json.loads(re.search(r'id="data">(.*?)</script>', report.read_text("utf-8"))[1])


@contextmanager
def serving(root, port=0, token=TOKEN):
    """The live server in a thread. Gives its address."""
    from evolver.ui.server import server

    with socket.create_server(("127.0.0.1", port)) as listener:
        running = server(root, token)
        thread = threading.Thread(target=running.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            running.should_exit = True
            thread.join()


def write_run(folder, steps, *, bounded=True, minimize=False, notes=(), finished=False):
    """A journal with no trials. A step gives a proposal's fields, or a child's `Standing`'s.

    Each child descends from the seed, which is the first step. The best so far is champion.
    `finished` may hold fields of the ending.
    """
    with Journal.writer(folder, create=True) as journal:
        shas = [journal.database.put_text(f"x = {n}\n") for n in range(len(steps) or 1)]
        names = {"mode": "program", "suffix": ".py", "grader": "evaluator", "grader_reason": ""}
        empty = {"splits": {"test": 0}, "minimize": minimize, "identity": {}, "components": {}}
        journal.record(Started(seed=shas[0], bounded=bounded, **names, **empty), 0.0)
        journal.record(Leg(number=0, first_proposal=0), 0.0)
        best = None
        for number, (sha, step) in enumerate(zip(shas, steps, strict=False)):
            if "score" in step:
                standing = {"tasks": 16, **step}
                more = standing.pop("proposal", {})
                own = Standing(sha=sha, **standing)
                best = own if best is None or own.rank > best.rank else best
                step = {"fate": "accepted", "sha": sha, "standings": (own,), **more}
            where = {"number": number, "generation": number, "parents": tuple(shas[:1][:number])}
            journal.record(Proposal(**where, **step, champion=best.sha), 0.0)
        for note in notes:
            journal.record(note, 0.0)
        if finished:
            ending = Finished(
                leg=0,
                best=best.sha,
                best_accuracy=best.score,
                best_fitness=best.score,
                measured_on="train",
                stop_reason="generations",
                no_verdict="there are too few tasks for a test split",
            )
            journal.record(replace(ending, **({} if finished is True else finished)), 0.0)
    return folder
