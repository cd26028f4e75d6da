"""The top of the page: what the run has shown, and what it cost."""

from __future__ import annotations

from archive.events import Holdout
from archive.hashing import short
from archive.history import IMPORTED, History
from evolver.inspection.result import RunResult, is_outside
from evolver.inspection.scores import Row
from evolver.inspection.wording import EARLIER_VERDICT, OUTSIDE, holdout_words, unanswered
from evolver.report.text import own_score, train_score, without_folders
from evolver.text.numbers import count, dollars, duration, score

_VERDICTS = {
    "improved": ("good", "Improved", "The champion beats the seed {where}"),
    "no_clear_gain": ("warn", "No clear gain", "The test cannot tell the champion from the seed"),
    "worse": ("bad", "Worse", "The champion does worse than the seed {where}"),
}


def verdict(history: History, result: RunResult, comparison: Row | None = None) -> Row:
    """`figures` are the seed's and the champion's, or only one where there are not two to set."""
    if history.started.mode == IMPORTED:
        best = history.candidates[history.best].score
        found = {
            **_heading("quiet", "No verdict", "An imported archive, with scores as given"),
            "figures": [_figure("Champion", history.best, train_score(history, best))],
            "notes": ["Evolver did not measure these scores, so it cannot vouch for a gain."],
        }
    elif result.holdout:
        found = _tested(history, result.holdout)
    else:
        found = _untested(history, result, comparison)
    cautions = found.get("cautions", [])
    if history.ending and history.best == history.started.seed:
        found["title"] = _why_the_seed_stays(history, result).capitalize()
    if result.outside:
        cautions.append(OUTSIDE)
    if result.earlier_verdict:
        found["word"] = f"Earlier verdict: {found['word'].lower()}"
        cautions.insert(0, EARLIER_VERDICT)
    return found | {"cautions": [f"{text[0].upper()}{text[1:]}." for text in cautions]}


def costs(history: History, result: RunResult, comparison: Row | None) -> list[Row]:
    usage = result.usage
    without = ", ".join(map(without_folders, result.unpriced))
    notes = [count(usage.calls, "call")]
    if usage.usd:
        notes.append(dollars(usage.usd) + f" without {without} (no price)" * bool(without))
    notes.append(unanswered(result.unanswered_tokens))
    if is_outside(result.components.get("generator")):
        notes.append("without the agent's own")
    before, after = comparison["tokens"] if comparison else (0, 0)
    seconds = history.journal.decision("clock")
    made = f"{count(result.candidates, 'candidate')}, the seed included"
    stats = {
        "Cost of the run": usage.calls
        and (count(usage.tokens, "token"), ", ".join(filter(None, notes))),
        "Tokens a task": (before or after) and (f"{before:,.0f} → {after:,.0f}", "seed → champion"),
        "Search": result.candidates and (count(result.proposals, "proposal"), made),
        "Time": seconds and (duration(seconds), "in all" if history.finished else "so far"),
    }
    return [{"name": name, "value": s[0], "note": s[1]} for name, s in stats.items() if s]


def _tested(history: History, holdout: Holdout) -> Row:
    started = history.started
    words = holdout_words(holdout, started)
    seed = _figure("Seed", started.seed, words.seed)
    if history.best == started.seed:
        note = f"Measured {words.basis}. The seed stays, so there is no gain to test."
        return _heading("warn", "The seed stays", "") | {"figures": [seed], "notes": [note]}
    tone, word, title = _VERDICTS[holdout.verdict]
    sealed = bool(started.splits.get("test"))
    where = "on tasks that the search never saw" if sealed else "in fresh measurements"
    paired = " The interval is paired" + ", and respects tasks that share a context" * sealed + "."
    return {
        **_heading(tone, word, title.format(where=where)),
        "figures": [seed, _figure("Champion", history.best, words.best)],
        "gain": {name: getattr(words, name) for name in ("gain", "interval", "ratio", "power")},
        "notes": [
            f"Seed and champion met {words.basis}.{paired * (holdout.ci_low is not None)}",
            *([f"Assumes: {words.assumes}."] if words.assumes else []),
        ],
        "cautions": words.cautions,
    }


def _untested(history: History, result: RunResult, comparison: Row | None) -> Row:
    seed, best, ending = history.started.seed, history.best, history.ending
    bounded, split = history.started.bounded, result.measured_on
    alone = sum(history.started.splits.values()) == 1  # a program's one evaluation is no split
    scale = "Scores are the evaluator's own." if alone else f"Scores on the {split} split."
    before: str | None = None
    if best not in history.candidates:
        after, scale = "no score yet", "The seed's score is not recorded yet."
    elif ending and history.objective():  # the seed's stored scores are the objective's
        after = score(result.best_accuracy, bounded=bounded)
        scale = f"Scores by the original measure, on {split} tasks."
        if comparison:
            before, after = (own_score(history, value) for value in comparison["scores"])
            tasks = count(comparison["tasks"], f"{comparison['split']} task")
            scale = f"Scores by the original measure, on {tasks}."
    elif ending and split == "validation":
        after = score(result.best_accuracy, bounded=bounded)
        if seed in ending.validation:
            before = score(ending.validation[seed], bounded=bounded)
    else:
        before, after = (train_score(history, history.candidates[s].score) for s in (seed, best))
        if version := history.objective():
            scale = f"Values of objective {version}, on the train split."
    if history.started.minimize and (ending or not history.objective()):
        scale += " Lower is better."
    if best == seed:
        figures = [_figure("Seed", seed, after)]
    else:
        scale += " The champion was picked by them, which may flatter it."
        figures = [_figure("Champion" if ending else "Champion so far", best, after)]
        figures[:0] = [_figure("Seed", seed, before)] if before else []
    heading = ("warn", "No verdict", "The champion was not tested on sealed tasks")
    return {
        **_heading(*heading if ending else ("quiet", "No verdict yet", "This run is not over")),
        "figures": figures,
        "notes": [scale + f" There is no verdict, because {result.no_verdict}." * bool(ending)],
    }


def _why_the_seed_stays(history: History, result: RunResult) -> str:
    """A run of format 1 did not say."""
    if result.goal and not result.goal["winner"]:
        return "no candidate meets the requirements"
    children = [c.standing for c in history.candidates.values() if c.parents]
    scored = any(standing and standing.score is not None for standing in children)
    return result.seed_stays or (
        "no candidate beat the seed" if scored else "no child was ever scored"
    )


def _heading(tone: str, word: str, title: str) -> Row:
    return {"tone": tone, "word": word, "title": title}


def _figure(name: str, sha: str, value: str) -> Row:
    return {"name": name, "sha": short(sha), "value": value}
