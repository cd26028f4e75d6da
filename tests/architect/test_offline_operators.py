import random
from types import SimpleNamespace

import pytest

from archive.events import Proposal, Standing
from evolver.architect.offline.edit import Material
from evolver.architect.offline.operators import OPERATORS, favour
from evolver.engine.view import RunView
from evolver.trials.objective import GradedScore
from loaders.contract import TaskLimits
from loaders.modes import contract_for
from protocols.base import attach

PLAIN = '''"""A seed."""

from protocols import BaseProtocol


class Plain(BaseProtocol):
    def perception(self, context):
        return {"context": context}

    def cognition(self, query, perceived_info):
        prompt = f"Be brief. Read this.\\n\\n{perceived_info['context']}\\n\\n{query}"
        return self._call_llm([{"role": "user", "content": prompt}], temperature=0.0)

    def verification(self, answer, context):
        return True
'''
ODD = """from __future__ import annotations
from core.base_protocol import BaseProtocol
WIDTH: int = 400
class Reader(BaseProtocol):
  def perception(self, doc: str, /) -> dict: return dict(rows=doc.splitlines()) if doc else {}
  def _ask(self, text):
    return self._call_llm([{'role': 'user', 'content': text[:WIDTH]}])
  def cognition(self, q, seen):
    'Ask once.'
    if seen.get('rows'):
      return self._ask('Use the notes. Do not guess.\\n' + '\\n'.join(seen['rows']) + '\\n' + q)
    else:
      return self._ask(q) or 'unknown'
class Odd(Reader):
  def verification(self, a, doc): return bool(a)
"""
TDG = """from protocols import BaseTDGCompiler


class Tested(BaseTDGCompiler):
    def compile_tests(self, context, query):
        return "def test_any(answer): assert answer"

    def generate_answer(self, text, question, messages_raw=None):
        return self._call_llm([{"role": "user", "content": f"{text}\\n\\n{question}"}])
"""
CAS = """from protocols import BaseCaSCompiler


class Compiled(BaseCaSCompiler):
    def compile_sandbox(self, context):
        return self._call_llm([{"role": "user", "content": f"Write code.\\n\\n{context}"}])

    def generate_solver(self, query, sandbox_schema):
        return self._call_llm([{"role": "user", "content": f"{sandbox_schema}\\n\\n{query}"}])
"""
NOTES = "Ida lives in Kelby.\nThe Norton flag is red.\nThe Kelby flag is blue.\nOtto likes tea."
QUERY = "Which flag flies where Ida is?"
BY_NAME = {operator.name: operator for operator in OPERATORS}


def mutate(source, name, seed=0, **kin):
    return BY_NAME[name].apply(Material(source, random.Random(seed), **kin))


def reach(source, name, wanted, **kin):
    """The first child of `name` whose intent holds `wanted`."""
    edits = (mutate(source, name, seed, **kin) for seed in range(60))
    return next(edit.source for edit in edits if edit and wanted in edit.intent)


def run(source, replies=("blue",), context=NOTES):
    """The answer, and the prompts that led to it. These sources are ours, so they run here."""
    scope, prompts = {}, []
    exec(source.replace("core.base_protocol", "protocols"), scope)
    seed = [value for value in scope.values() if hasattr(value, "_call_llm")][-1]()

    def ask(calls):
        [call] = calls
        prompts.append(call["messages"][-1]["content"])
        return [replies[(len(prompts) - 1) % len(replies)]]

    attach(seed, SimpleNamespace(ask=ask), [])
    if hasattr(seed, "cognition"):
        return seed.cognition(QUERY, seed.perception(context)), prompts
    if hasattr(seed, "generate_answer"):
        return seed.generate_answer(context, QUERY), prompts
    return seed.generate_solver(QUERY, seed.compile_sandbox(context)), prompts


@pytest.mark.parametrize("source", [PLAIN, ODD, TDG, CAS], ids=["plain", "odd", "tdg", "cas"])
def test_a_random_walk_gives_children_that_are_valid_and_run(source):
    rng, line, used = random.Random(0), [source], set()
    for operator in rng.sample(OPERATORS, len(OPERATORS)):
        edit = mutate(line[-1], operator.name, mate=rng.choice(line), ancestors=line[:-1])
        if edit:
            child = edit.source
            assert child != line[-1] and edit.intent and "\n" not in edit.intent
            assert run(child)[0] and run(child, context="")[0], child
            if "BaseProtocol" in source:
                assert contract_for(child, TaskLimits()).validate(child).rejection is None, child
            line.append(child)
            used.add(operator.name)
    assert len(used) >= 7


@pytest.mark.parametrize("source", [PLAIN, ODD, TDG], ids=["plain", "odd", "tdg"])
def test_two_hop_selection_is_reached_by_steps(source):
    narrow = reach(source, "keep_relevant", "the 1 line")
    [prompt] = run(narrow)[1]
    assert "Ida lives" in prompt and "flag is" not in prompt
    [prompt] = run(mutate(narrow, "follow_links").source)[1]
    assert "Ida lives" in prompt and "Kelby flag" in prompt and "Norton" not in prompt


def test_a_step_s_constants_can_be_tuned_and_its_body_cannot():
    narrow = reach(PLAIN, "keep_relevant", "the 1 line")
    assert "flag is" in run(reach(narrow, "tune_constant", "keep from 1 to 2"))[1][0]
    tuned = {mutate(narrow, "tune_constant", seed).intent.split()[1] for seed in range(12)}
    assert tuned == {"keep", "later"}


def test_a_source_that_is_no_protocol_still_has_its_constants_tuned():
    program = "RATE = 0.5\n\n\ndef step(xs):\n    return xs[0] * RATE\n"
    assert [name for name in BY_NAME if mutate(program, name)] == ["tune_constant"]


def test_the_prompt_is_reshaped():
    [labelled] = run(mutate(PLAIN, "label_parts").source)[1]
    assert labelled.endswith(f"\n\nContext: {NOTES}\n\nQuestion: {QUERY}")
    assert run(reach(PLAIN, "reorder_prompt", "2 and 3"))[1][0].endswith("Otto likes tea.")
    assert run(reach(PLAIN, "drop_sentence", "Be brief"))[1][0].startswith("Read this.")
    assert run(reach(PLAIN, "reword_query", "Question:"))[1][0].endswith(f"Question: {QUERY}")


def test_a_vote_overrules_the_first_reply():
    assert run(reach(PLAIN, "vote", "3"), ["red", "Blue", "blue"])[0] == "Blue"


@pytest.mark.parametrize("source", [PLAIN, ODD], ids=["plain", "odd"])
@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("first_sentence", "blue\nIt says so."),
        ("last_sentence", "Ida is in Kelby.\nblue"),
        ("without_lead_in", "So the answer is the blue."),
        ("without_echo", "the blue flag"),
    ],
)
def test_the_answer_is_tidied(source, name, reply):
    assert run(mutate(source, name).source, [reply])[0] == "blue"


def test_undoing_a_step_keeps_later_ones_and_leaves_no_dead_method():
    child = mutate(mutate(PLAIN, "without_lead_in").source, "latest_first").source
    undone = reach(child, "undo_step", "_without_lead_in")
    assert "_without_lead_in" not in undone and "_latest_first" in undone
    assert "_focus" not in reach(child, "restore_method", "cognition", ancestors=[PLAIN])


def test_a_swapped_method_brings_its_helpers_imports_and_constants():
    mate = reach(ODD, "keep_relevant", "the 1 line")
    child = reach(PLAIN, "swap_method", "cognition", mate=mate)
    child = reach(child, "swap_method", "perception", mate=mate)
    assert contract_for(child, TaskLimits()).validate(child).rejection is None
    assert run(child) == run(mate)


def test_an_author_s_method_of_the_same_name_is_left_alone():
    source = PLAIN + "\n    def _words(self):\n        return 3\n"
    assert mutate(source, "keep_relevant") is None


def test_operators_that_paid_off_are_favoured():
    scores = {"seed": 0.5, "vote": 0.7, "first_sentence": 0.4}
    view = RunView(
        seed="seed",
        champion="vote",
        objective=GradedScore(),
        temperature=0,
        standings={sha: Standing(sha=sha, score=score, tasks=9) for sha, score in scores.items()},
        proposals=tuple(
            Proposal(
                number=1,
                generation=1,
                fate="accepted",
                sha=name,
                parents=("seed",),
                notes={"operators": [name]},
            )
            for name in ("vote", "first_sentence")
        ),
    )
    operators = [BY_NAME[name] for name in ("vote", "last_sentence", "first_sentence")]
    won, untried, lost = favour(operators, view)
    assert won > untried > lost > 0
