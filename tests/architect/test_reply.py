import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolver.architect.reply import read_reply, summarise
from evolver.text.fences import fence
from tests.support import SHARED, needs_shared

PARENT = """\
from protocols import BaseProtocol

LIMIT = 10


class Mine(BaseProtocol):
    def cognition(self, query, perceived_info):
        return query[:LIMIT]
"""
CHILD = PARENT.replace("10", "20")
EDIT = "<<<<<<< SEARCH\nLIMIT = 10\n=======\nLIMIT = 20\n>>>>>>> REPLACE\n"

talk = st.sampled_from(
    ["", "Here is my answer:\n", "Sure! I raised `LIMIT` (it was low).\n\n", "**Done.**\n- a\n"]
)
fences = st.sampled_from(
    [
        ("", ""),
        ("```\n", "```\n"),
        ("```python\n", "```\n"),
        ("~~~ py\n", "~~~\n"),
        ("````Python title=a.py\n", "`````  \n"),
        ("The file: ```python\n", "```\n"),
    ]
)
thoughts = st.sampled_from(["", "<reasoning>Try:\n```python\nLIMIT = 3\n</reasoning>\n"])


@given(thoughts, talk, fences, st.sampled_from([CHILD, EDIT]), talk, st.booleans())
def test_a_child_is_found_however_it_is_wrapped(thought, before, marks, body, after, crlf):
    reply = f"{thought}**Intent:** look further\n{before}{marks[0]}{body}{marks[1]}{after}"
    reading = read_reply(reply.replace("\n", "\r\n") if crlf else reply, PARENT)
    assert (reading.intent, reading.sources[0]) == ("look further", CHILD)


@pytest.mark.parametrize(
    "reply",
    [
        f"Before:\n{fence(PARENT)}\nAfter:\n{fence(CHILD)}",
        f"{fence(CHILD, 'python')}\nIt was:\n{fence(PARENT, 'python')}",
        f"{fence('LIMIT = 20')}\nIn full:\n{fence(CHILD)}\nRun:\n{fence('python a.py', 'sh')}",
        f"{fence(PARENT.replace('10', '15'))}\nNo, better:\n{fence(CHILD)}",
        "1. The file:\n" + "".join(f"   {line}\n" for line in fence(CHILD).split("\n")),
        f"```python\nINTENT: more\n{CHILD}```",
        "```diff\n--- a\n+++ b\n@@ -2,2 +2,2 @@\n \n-LIMIT = 10\n+LIMIT = 20\n```",
        f"{fence(EDIT.replace('20', '15'))}\nThen:\n{fence(EDIT.replace('10', '15'))}",
        "<<<<<<< SEARCH\n```\nLIMIT = 10\n```\n=======\n```\nLIMIT = 20\n```\n>>>>>>> REPLACE",
    ],
)
def test_the_child_is_told_from_what_stands_around_it(reply):
    assert read_reply(reply, PARENT).sources[0] == CHILD


@pytest.mark.parametrize("inner", ["```json\n{}\n```", "```\nx\n```", "```json"])
def test_code_may_hold_fences(inner):
    child = f'{CHILD}\n\nFORM = """\n{inner}\n"""\n'
    assert child in read_reply(f"```python\n{child}```", PARENT).sources


@given(st.sampled_from([fence(CHILD, "python"), fence(EDIT), EDIT.strip()]), st.data())
def test_no_beginning_of_a_reply_is_a_child(reply, data):
    cut = data.draw(st.integers(0, len(reply) - 1))
    reading = read_reply(reply[:cut], PARENT)
    assert (reading.sources, reading.fault.stage) == ((), "reply")


@pytest.mark.parametrize(
    ("reply", "stage"),
    [
        ("I cannot improve on this.", "reply"),
        ("mischie cland mischie " * 20, "reply"),
        (f"<think>Perhaps\n{fence(CHILD)}", "reply"),
        (f"{fence(CHILD)}\nOr rather:\n```python\nLIMIT", "reply"),
        (fence("LIMIT = 20\n# ... rest of the file unchanged"), "reply"),
        (EDIT.replace("=======\n", ""), "reply"),
        (EDIT + EDIT.replace("<<<<<<< SEARCH\n", ""), "reply"),
        (EDIT.replace("10", "11"), "edit"),
    ],
)
def test_a_reply_without_a_child_is_a_fault(reply, stage):
    reading = read_reply(reply, PARENT)
    assert (reading.sources, reading.fault.stage) == ((), stage)


pieces = st.sampled_from(
    [
        "```",
        "````",
        "```python",
        "~~~",
        "=======",
        "<<<<<<< SEARCH",
        ">>>>>>> REPLACE",
        "```diff",
        "@@",
        "LIMIT = 10",
        "INTENT:",
        "",
        " ",
    ]
)
texts = st.lists(pieces | st.text(max_size=8), max_size=12).map("\n".join)


@given(texts, texts, st.booleans())
def test_any_reply_gives_sources_or_a_fault(reply, base, prose):
    reading = read_reply(reply, base, prose=prose)
    assert bool(reading.sources) != bool(reading.fault)
    assert reading.intent.isprintable()


@given(st.lists(st.sampled_from(["```", "`````", "```sh", "~~~", "Be brief.", "  x", ""])))
def test_no_text_can_close_its_fence(lines):
    text = "\n".join(["Start.", *lines, "End.\n"])
    assert read_reply(fence(text, "text"), "Be kind.\n", prose=True).sources == (text,)


PROMPT = "Rules\n=======\nAnswer the question in this form:\n```json\n{}\n```\nBe brief.\n"


@pytest.mark.parametrize("label", ["json", ""])
@pytest.mark.parametrize("form", ["```text\n{}```", "```\n{}```", "Here it is:\n{}", "{}"])
def test_a_prompt_keeps_its_own_fences(label, form):
    parent = PROMPT.replace("json", label)
    child = parent.replace("brief", "exact")
    assert read_reply(form.format(child), parent, prose=True).sources == (child,)


def test_an_underlined_heading_is_not_the_divider():
    reply = "<<<<<<< SEARCH\nRules\n=======\n=======\nLaws\n=======\n>>>>>>> REPLACE"
    assert read_reply(reply, PROMPT, prose=True).sources == (PROMPT.replace("Rules", "Laws"),)


def test_a_refusal_is_not_a_prompt():
    assert read_reply("Sorry, I cannot help.", PROMPT, prose=True).fault.stage == "reply"


@pytest.mark.parametrize("reply", [fence(CHILD), EDIT])
def test_a_child_keeps_the_line_endings_of_its_parent(reply):
    sources = read_reply(reply, PARENT.replace("\n", "\r\n")).sources
    assert sources[0] == CHILD.replace("\n", "\r\n")


def test_a_program_in_another_language_needs_no_fence():
    parent = "#include <math.h>\nint f(int x) {\n  return x;\n}\n"
    child = parent.replace("x;", "x * x;")
    assert read_reply(f"Try this:\n\n{child}\nIt squares.", parent).sources[0] == child


def test_a_diff_is_summarised():
    assert summarise(PARENT, CHILD) == "+1 -1 lines: LIMIT = 20"


SHOP = "You answer questions for a garden shop.\nBe polite.\nGive prices in euros.\n"
PLAIN = SHOP.replace("polite", "plain")


@pytest.mark.parametrize(
    ("reply", "child"),
    [
        (fence("You answer questions.\n[... rest of the prompt unchanged ...]"), None),
        (fence("You answer questions.\n(The remainder of the prompt stays the same.)"), None),
        (fence("You answer questions.\n# ... other lines remain the same"), None),
        ("------- SEARCH\nBe polite.\n=======\nBe plain.\n+++++++ REPLACE", PLAIN),
        ("<<<<<<< SEARCH\nBe polite.\n=======\nBe plain.\n=======\n>>>>>>> REPLACE", None),
        ("INTENT: none\nThe prompt is as good as it can be.", None),
        ("INTENT: look\nI could not find a change that would help here.", None),
        (f"[THINK]\n{fence(SHOP + 'Sell.')}\nNo.[/THINK]\nINTENT: plainer\n{PLAIN}", PLAIN),
        ("[THINK]\n<<<<<<< SEARCH\nBe polite.\n=======\nBe plain.\n>>>>>>> REPLACE", None),
        (fence(f"{SHOP}Keep the rest of the order unchanged."), ...),
        (fence(f"{SHOP}# Rest of the rules"), ...),
    ],
)
def test_no_marker_thought_or_excuse_gets_into_a_prompt(reply, child):
    reading = read_reply(reply, SHOP, prose=True)
    expected = reply[4:-3] if child is ... else child
    assert reading.sources[:1] == ((expected,) if expected else ())


@needs_shared
def test_the_replies_that_once_went_wrong():
    cases = map(json.loads, (SHARED / "cases/model_replies.jsonl").read_text().splitlines())
    architects = [case for case in cases if case["role"] == "architect"]
    for case in architects:
        parent, right = case["parent"], case["right"]
        sources = read_reply(case["reply"], parent, prose="def " not in parent).sources
        if right == "only a changes":
            assert sources == (parent.replace("1.0", "1.6"),)
        elif right.startswith("applied"):
            assert not re.search("===|SEARCH|REPLACE", "".join(sources))
        else:
            assert sources == (), right
    assert architects
