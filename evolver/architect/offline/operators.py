"""The operators on protocols, and how much a run has come to favour each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from evolver.architect.offline import constants, heredity, prompts
from evolver.architect.offline.answers import answer_step, vote
from evolver.architect.offline.context import context_step
from evolver.architect.offline.edit import Operator
from evolver.engine.view import RunView

_SELECTING = ("_keep_relevant", "_drop_unrelated")

OPERATORS = (
    Operator("tune_constant", "constant", constants.tune_constant),
    Operator(
        "keep_relevant",
        "context",
        context_step(
            "_keep_relevant",
            "Keep the {keep} line(s) of the context that best match the query",
            uses="query",
            keep=(1, 2, 4),
            later=(True, False),
        ),
    ),
    Operator(
        "drop_unrelated",
        "context",
        context_step(
            "_drop_unrelated",
            "Drop lines that match the query less than {share:.0%} as well as the best",
            uses="query",
            share=(0.3, 0.6, 0.9),
        ),
    ),
    Operator(
        "follow_links",
        "context",
        context_step(
            "_follow_links",
            "Bring back a line that the kept lines point to",
            uses="context, query",
            after=_SELECTING,
            hops=(1,),
            on_topic=(True, False),
        ),
    ),
    Operator(
        "sort_by_relevance",
        "context",
        context_step(
            "_sort_by_relevance",
            "Order the context by how well it matches the query",
            uses="query",
            best_first=(True, False),
        ),
    ),
    Operator(
        "keep_ends",
        "context",
        context_step(
            "_keep_ends",
            "Keep the first {first} and the last {last} lines of the context",
            first=(0, 2, 8),
            last=(2, 8, 32),
        ),
    ),
    Operator(
        "latest_first", "context", context_step("_latest_first", "Put the latest lines first")
    ),
    Operator("drop_repeats", "context", context_step("_drop_repeats", "Drop repeated lines")),
    Operator("label_parts", "prompt", prompts.label_parts),
    Operator("reword_query", "prompt", prompts.reword_query),
    Operator("reorder_prompt", "prompt", prompts.reorder_prompt),
    Operator("drop_sentence", "prompt", prompts.drop_sentence),
    Operator("vote", "answer", vote),
    Operator("first_sentence", "answer", answer_step("_first_sentence", "Keep the first sentence")),
    Operator("last_sentence", "answer", answer_step("_last_sentence", "Keep the last sentence")),
    Operator(
        "last_words",
        "answer",
        answer_step("_last_words", "Keep the last {count} word(s) of the answer", count=(1, 3)),
    ),
    Operator(
        "without_lead_in", "answer", answer_step("_without_lead_in", "Cut the answer's lead-in")
    ),
    Operator(
        "without_echo",
        "answer",
        answer_step("_without_echo", "Cut words that repeat the query", with_query=True),
    ),
    Operator("swap_method", "lineage", heredity.swap_method),
    Operator("restore_method", "lineage", heredity.restore_method),
    Operator("undo_step", "lineage", heredity.undo_step),
)


def favour(operators: Sequence[Operator], view: RunView) -> list[float]:
    """The rate at which each one's children have beaten their parents in this run.

    All start alike, from one win in three tries, so that an early miss shuts nothing out.
    """
    tries: Counter[str] = Counter()
    wins: Counter[str] = Counter()
    for proposal in view.proposals:
        for name in proposal.notes.get("operators", ()):
            tries[name] += 1
            if proposal.fate == "accepted" and proposal.sha:
                wins[name] += _beats(view, proposal.sha, proposal.parents[0])
    return [(wins[op.name] + 1) / (tries[op.name] + 3) for op in operators]


def _beats(view: RunView, child: str, parent: str) -> bool:
    ours, theirs = view.standings[child].score, view.standings[parent].score
    return ours is not None and (theirs is None or round(ours - theirs, 9) > 0)
