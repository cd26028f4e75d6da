"""Read a goal's words by rule: what each clause asks for, and how code can measure it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evolver.goals.metrics import ALWAYS

ACCURACY = "accuracy"


@dataclass(frozen=True)
class Aspect:
    name: str  # of its measure
    metric: str  # that a target names
    words: str  # a pattern
    meaning: str
    code: str  # an expression, in terms of the helpers of `rule_author`
    lower: bool = False  # is better


def _less(name: str, metric: str, words: str) -> Aspect:
    meaning = f"lower {metric} than the seed"
    return Aspect(name, metric, words, meaning, f"less(trial, {metric!r})", lower=True)


def _more(name: str, metric: str, words: str) -> Aspect:
    return Aspect(name, metric, words, f"higher {metric} than the seed", f"more(trial, {metric!r})")


@dataclass(frozen=True)
class GoalTarget:
    aspect: Aspect
    target: str | None  # None for "as much as possible"


_RIGHT = r"accura|correct|right|score|error|precis|quality|\bfit|as good|better"
_SHORT = r"(?:short|small|brief|concise|terse)\w*"
_ASPECTS = (
    _less("thrift", "tokens", r"token|cheap|\bcost"),
    _less("few_calls", "calls", r"\bcalls?\b"),
    _less("brevity", "answer_chars", rf"{_SHORT} (?:answer|repl)|brief|concise|terse|characters"),
    _less(
        "simplicity", "size", r"simpl|small|\bsize|compact|complexity|short(?!\w* (answer|repl))"
    ),
    Aspect("quoting", "quoting", r"quot|\bcit(e|ing|ation)", "quotes the context", "quotes(trial)"),
)
_CLAUSE = re.compile(r"[;:]|[,.](?!\d)|\b(?:and|but|while|yet|against|versus|with)\b")
_LOWER = r"low|less|few|small|short|min|reduc|fast|under|below|at most|half|\bcut"
_KEEP = r"\bas (?!.*possible)|same|keep|without|\bno (less|loss|worse|more)|still"
_SHARES = {"half": 0.5, "halve": 0.5, "third": 0.333, "quarter": 0.25, "tenth": 0.1}
_NUMBER = r"(-?\d[\d,]*(?:\.\d+)?)"


def read(
    goal: str, metrics: Sequence[str], bounded: bool, minimize: bool = False
) -> tuple[dict[str, GoalTarget], list[str]]:
    """The wishes by measure, accuracy first, and the clauses that no rule understands."""
    code = 'trial["metrics"]["score"]' if bounded else 'more(trial, "score")'
    accuracy = Aspect(ACCURACY, "score", _RIGHT, "the user's own grade", code)
    wishes = {ACCURACY: GoalTarget(accuracy, "score >= seed")}  # unless the goal says otherwise
    unread = []
    for clause in filter(None, map(str.strip, _CLAUSE.split(goal.lower()))):
        aspects = _own_metrics(clause, metrics) or [
            aspect for aspect in (accuracy, *_ASPECTS) if re.search(aspect.words, clause)
        ]
        if len(aspects) > 1 and "error" in clause:  # "a small error" is not about size
            aspects = [aspect for aspect in aspects if aspect.metric != "size"]
        for aspect in aspects:
            wishes[aspect.name] = GoalTarget(aspect, _target(aspect, clause, minimize))
        if not aspects:
            unread.append(clause)
    return wishes, unread


def _own_metrics(clause: str, metrics: Sequence[str]) -> list[Aspect]:
    """Those of the user's evaluator that the clause names."""
    make, prefix = (_less, "low") if re.search(_LOWER, clause) else (_more, "high")
    return [
        make(re.sub(r"\W", "_", f"{prefix}_{metric}")[:60], metric, "")
        for metric in metrics
        if metric not in ALWAYS
        and not re.fullmatch(rf"(?:{_RIGHT})\w*", metric)
        and re.search(rf"\b{re.escape(metric.lower()).replace('_', '[_ ]')}\b", clause)
    ]


def _target(aspect: Aspect, clause: str, minimize: bool) -> str | None:
    start = f"{aspect.metric} {'<=' if aspect.lower else '>='}"
    sign = -1 if minimize and aspect.name == ACCURACY else 1  # the search sees that score negated
    if aspect.name == "quoting":
        return f"{start} 1" if re.search("always|every|must", clause) else None
    if aspect.name == ACCURACY and "error" in clause:
        return f"{start} seed" if re.search(_KEEP, clause) else None  # its scale is unknown
    if found := re.search(rf"{_NUMBER} ?(?:%|percent)", clause):
        share = float(found[1].replace(",", "")) / 100
        if re.search("fewer|less|cheaper|smaller|shorter|lower|by ", clause) and aspect.lower:
            return f"{start} {max(0.0, 1 - share):g} * seed"
        return f"{start} {abs(share):g} * seed" if aspect.lower else f"{start} {sign * share:g}"
    if aspect.lower and (word := next((word for word in _SHARES if word in clause), None)):
        return f"{start} {_SHARES[word]:g} * seed"
    if found := re.search(rf"(?<![\w.]){_NUMBER}\b", clause):
        return f"{start} {sign * float(found[1].replace(',', '')):.15g}"
    if aspect.metric == "calls" and re.search(r"\b(one|single)\b", clause):
        return f"{start} 1"
    return f"{start} seed" if re.search(_KEEP, clause) else None
