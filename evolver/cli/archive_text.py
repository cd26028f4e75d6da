"""How the answers of `evolver archive` look on a terminal."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

from archive.hashing import short
from archive.lineage import tree
from archive.usage import Usage
from evolver.cli.output import say, say_diff, say_table
from evolver.grading.failures.finding import MODE_NAMES
from evolver.text.numbers import change, cost, count, interval, score
from evolver.text.terminal import one_line

if TYPE_CHECKING:
    from evolver.inspection.run import Run
    from evolver.inspection.scores import Row

_INTENT = 60  # characters
_ANSWER = 200

_note = partial(say, err=True)


def train_score(run: Run, row: Row) -> str:
    from evolver.inspection.wording import estimate_mark, search_score  # slow to import

    mark = estimate_mark(run.history.candidates[row["sha"]].standing)
    return mark + search_score(row["score"], run.history.started, row["objective"])


def _as_measured(run: Run, row: Row) -> Row:
    """A split's score and interval. Under --minimize the ends change places."""
    mean, low, high = (run.history.measure(row[name]) for name in ("score", "ci_low", "ci_high"))
    if run.history.started.minimize:
        low, high = high, low
    return row | {"score": mean, "ci_low": low, "ci_high": high}


def _score_title(run: Run) -> str:
    return "proxy" if run.history.objective() else "score"


def _results(run: Run, row: Row) -> tuple[str, ...]:
    """Under the headings of `_result_titles`."""
    counts = (row["compared"] or row["tasks"] or None, row["fixed"], row["broken"])
    return (train_score(run, row), *("-" if n is None else str(n) for n in counts))


def _result_titles(run: Run) -> tuple[str, ...]:
    changes = ("fixed", "broken") if run.bounded else ("better", "worse")
    return (_score_title(run), "tasks", *changes)


def say_candidates(run: Run, rows: Sequence[Row]) -> None:
    best = run.history.best
    header = ("sha", "generation", "outcome", *_result_titles(run), "parents", "change")
    table = [
        (
            short(row["sha"]),
            row["generation"],
            "best" if row["sha"] == best else row["outcome"],
            *_results(run, row),
            " ".join(map(short, row["parents"])),
            one_line(row["intent"], _INTENT),
        )
        for row in rows
    ]
    say_table([header, *table])
    _say_legend(run)


def say_proposals(rows: Sequence[Row]) -> None:
    table = [
        (
            row["proposal"],
            row["outcome"],
            row["stage"] or "",
            short(row["sha"] or ""),
            one_line(row["intent"], _INTENT // 2),
            one_line(row["reason"], 2 * _INTENT),
        )
        for row in rows
    ]
    say_table([("proposal", "outcome", "stage", "sha", "change", "reason"), *table])


def say_tree(run: Run, rows: Sequence[Row], trunk: Collection[str]) -> None:
    by_sha, best = {row["sha"]: row for row in rows}, run.history.best
    table = [("sha", "outcome", *_result_titles(run), "change")]
    for branch, sha in tree({sha: row["parents"] for sha, row in by_sha.items()}, trunk):
        row = by_sha[sha]
        if not row["parents"] and len(table) > 1:
            table.append(("",) * len(table[0]))  # or a further root would seem to carry the line on
        merged = "".join(f"(merges {short(parent)}) " for parent in row["parents"][1:])
        table.append(
            (
                f"{branch}{'●' if sha in trunk else '○'} {short(sha)}",
                "best" if sha == best else row["outcome"],
                *_results(run, row),
                merged + one_line(row["intent"], _INTENT),
            )
        )
    # Only the last column holds foreign text, so thousands of rows need no measuring of cells.
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))
    _note("\n● leads to the best. A candidate's parent is the nearest one above it on its line.")
    _say_legend(run, gap="")


def say_facts(run: Run, shown: Row) -> None:
    """To stderr, so that stdout is the source alone."""
    bounded = run.bounded
    repairs = f", {count(shown['repairs'], 'repair')}" if shown["repairs"] else ""
    facts = {
        "sha": shown["sha"],
        "outcome": ": ".join(filter(None, (shown["outcome"], shown["stage"], shown["reason"]))),
        "made": f"proposal {shown['proposal']}, generation {shown['generation']}, "
        f"by {shown['generator']}{repairs}",
        "parents": " ".join(map(short, shown["parents"])),
        "moved": shown["written_for"]
        and f"written for {short(shown['written_for'])}, then made again to a newer champion",
        "trimmed": shown["trimmed"] and "to {kept} of its {edits} edits".format(**shown["trimmed"]),
        "intent": shown["intent"],
    }
    if "scores" in shown:
        if shown["score"] is not None:
            on = f" on {count(shown['common'], 'common task')}" * (shown["common"] > 1)
            by = f" by objective {shown['objective']}" * bool(shown["objective"])
            facts[_score_title(run)] = train_score(run, shown) + by + on
        standing = run.history.candidates[shown["sha"]].standing
        if standing and (tally := standing.tally(bounded=bounded and not shown["objective"])):
            facts["race"] = f"against {short(shown['rival'])}, {tally}"
        for row in map(partial(_as_measured, run), shown["scores"]):
            facts[row["split"]] = (
                f"{score(row['score'], bounded=bounded)} ({interval(row, bounded)}) "
                f"on {count(row['tasks'], 'task')}"
                + (", picked by the search" if row["split"] == "train" else "")
            )
        facts["failures"] = ", ".join(
            f"{n} {MODE_NAMES.get(mode, mode)}" for mode, n in shown["failure_modes"].items()
        )
        spent = shown["trials_cost"]
        facts["trials cost"] = _cost(spent["calls"], spent["tokens"], spent["usd"])
    facts["proposal cost"] = _cost(shown["cost_calls"], shown["cost_tokens"], shown["cost_usd"])
    facts["notes"] = shown["notes"] and json.dumps(shown["notes"], ensure_ascii=False)
    say_table([fact for fact in facts.items() if fact[1]], err=True)


def say_exchanges(exchanges: Sequence[Row]) -> None:
    if not exchanges:
        say("No model was asked for this one.")
    for number, exchange in enumerate(exchanges):
        title = f"Repair {number}" if number else "Request"
        say(f"=== {title} to {exchange['model']} at {exchange['temperature']:g}", colour="cyan")
        reply = {"role": f"reply ({exchange['finish']})", "content": exchange["reply"]}
        for message in (*exchange["messages"], reply):
            say(f"--- {message['role']}", colour="cyan")
            say(message["content"])
        if fault := exchange["fault"]:
            say(f"--- rejected at {fault['stage']}: {fault['message']}", colour="red")


def say_comparison(run: Run, found: Row, most: int) -> None:
    bounded, measure = run.bounded, run.history.measure
    say_diff(found["diff"])
    if not found["splits"]:
        _note("\nThe two have no task in common.")
        return
    table = [
        (
            row["split"],
            row["tasks"],
            score(measure(row["before"]), bounded=bounded),
            score(measure(row["after"]), bounded=bounded),
            change(row["gain"], bounded),
            interval(row, bounded, signed=True),
            row["fixed"],
            row["broken"],
        )
        for row in found["splits"]
    ]
    say()
    header = ("split", "shared tasks", "before", "after", "gain", "95% interval", "fixed", "broken")
    say_table([header, *table])
    for kind, colour in (("fixed", "green"), ("broken", "red")):
        for task in found[kind][:most]:
            title = f"{kind.title()} {task['task_id']} ({task['split']}): {task['query']}"
            say(f"\n{one_line(title, _ANSWER)}", colour=colour)
            for side in ("before", "after"):
                status = task[f"{side}_status"]
                text = task[f"{side}_answer"] if status == "answered" else f"({status})"
                say(f"  {side:<6}  {one_line(text, _ANSWER)}")
        if len(found[kind]) > most:
            say(f"\n... and {len(found[kind]) - most} more {kind}: raise --limit")


def say_blame(lines: Sequence[Row], bounded: bool) -> None:
    authors = {line["sha"]: line for line in sorted(lines, key=lambda line: line["generation"])}
    changes = {sha: change(line["change"], bounded) for sha, line in authors.items()}
    width, digits = max(map(len, changes.values()), default=0), len(str(len(lines)))
    for line in lines:
        sha = line["sha"]
        if line["file"] and line["line"] == 1:
            say(line["file"], colour="cyan")
        say(f"{short(sha)} {changes[sha]:>{width}} {line['line']:>{digits}} │ {line['text']}")
    say()
    table = [
        (short(sha), row["generation"], changes[sha], row["tasks"] or "-", row["intent"])
        for sha, row in authors.items()
    ]
    say_table([("author", "generation", "vs parent", "train tasks", "intent"), *table])


def _cost(calls: int, tokens: int, usd: float) -> str:
    return cost(Usage(calls, tokens, 0, usd)) if calls else ""


def _say_legend(run: Run, gap: str = "\n") -> None:
    if not run.labels:
        _note(f"{gap}The scores were imported, and have not been measured here.")
        return
    champion = run.history.candidates.get(run.history.champion)
    common = champion.standing.common if champion and champion.standing else 0
    what = "Scores are the search's estimates (~: by pairing with a rival), and not test accuracy"
    if common:
        what = (
            f"Scores are on {count(common, 'train task')} that every champion runs, and are not "
            "test accuracy. A child that was dropped early has none"
        )
    if version := run.history.objective():
        what = f"The proxy is the score by the goal's objective {version}, and is no accuracy"
    race = "\nThe counts are against its rival, whose failures it ran first." * (common > 1)
    _note(f"{gap}{what}.{race}\nFor scores on each split: evolver archive show")
