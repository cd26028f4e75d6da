"""The journal of a long, finished run, written directly: nothing is executed and no model asked."""

import random
from dataclasses import replace
from pathlib import Path

from archive.calls import Call
from archive.events import (
    Attempt,
    Fault,
    Finished,
    Generation,
    Holdout,
    Leg,
    Proposal,
    Standing,
    Started,
)
from archive.hashing import digest
from archive.journal import Journal
from archive.trials import Evidence, Trial
from archive.usage import Usage
from evolver.trials.statistics import gain_interval

_SPLITS = {"train": 140, "validation": 30, "test": 30}
_CATEGORIES = ("rules", "procedures", "lookup", "arithmetic")
_FAULTS = (
    Fault("syntax", 12, "'(' was never closed"),
    Fault("lint", 31, "undefined name `passages`"),
    Fault("security", 1, "imports socket"),
    Fault("edit", None, "a SEARCH block matches nothing"),
)
_WORDS = ("quote", "check", "compare", "list", "weigh", "the", "each", "rule", "table", "unit")
_RULES = 40
_POPULATION = 8
_WORKER, _ARCHITECT = Usage(1, 900, 60, 0.0002), Usage(1, 3200, 500, 0.004)
_SOURCE = """\
from protocols import BaseProtocol

RULES = [
{rules}]


class Careful(BaseProtocol):
    def perception(self, context):
        return {{"context": self._prepare_prompt_text(context, self.context_char_limit)}}

    def cognition(self, query, perceived_info):
        prompt = "\\n".join([*RULES, perceived_info["context"], query])
        return self._call_llm([{{"role": "user", "content": prompt}}])

    def verification(self, answer, context):
        return bool(answer.strip())
"""


def build(folder, candidates=5000, promotions=0.03):
    """Write `folder`/run.db. With `promotions=1` the lineage is one line, `candidates` deep."""
    with Journal.writer(Path(folder), create=True) as journal, journal.database.transaction():
        _Builder(journal, candidates, promotions).build()
    return Path(folder)


class _Builder:
    def __init__(self, journal, size, promotions):
        self.journal, self.size, self.promotions = journal, size, promotions
        self.rng = random.Random(0)
        self.tasks = {split: [] for split in _SPLITS}
        self.hardness, self.rules, self.skill, self.scores = {}, {}, {}, {}
        self.number = 0

    def build(self):
        for split, count in _SPLITS.items():
            for _ in range(count):
                self.add_task(split)
        self.champion = self.seed = self.store([self.rule() for _ in range(_RULES)])
        self.skill[self.seed] = 0.35
        started = Started(
            seed=self.seed,
            mode="legacy",
            suffix=".py",
            grader="match",
            grader_reason="every task has an answer",
            bounded=True,
            splits=_SPLITS,
            identity={},
            components={"generator": "architect", "evaluator": "racing"},
        )
        self.journal.record(started, 0.0)
        self.journal.record(Leg(number=0, first_proposal=0, budget_usd=100.0), 0.0)
        own = self.run(self.seed, self.tasks["train"][:32])
        standing = Standing(sha=self.seed, score=sum(own) / 32, tasks=32, tokens=960)
        self.commit(fate="accepted", sha=self.seed, generator="seed", standings=(standing,))
        while len(self.skill) < self.size:
            self.propose()
        self.finish()

    def add_task(self, split):
        n = len(self.hardness)
        task = digest("task", n)
        self.hardness[task] = self.rng.random()
        self.tasks[split].append(task)
        record = {
            "task_id": f"task-{n}",
            "category": _CATEGORIES[n % len(_CATEGORIES)],
            "group": "",
            "query": f"What does rule {n} allow?",
            "context": f"Rule {n} allows {task[:6]}.",
            "messages": [],
            "answers": [task[:6]],
        }
        self.journal.tasks.add(task, split, record)

    def rule(self):
        return f"{' '.join(self.rng.choices(_WORDS, k=7)).capitalize()} ({self.number})."

    def store(self, rules):
        listed = "".join(f'    "{rule}",\n' for rule in rules)
        sha = self.journal.database.put_text(_SOURCE.format(rules=listed))
        self.rules[sha] = rules
        return sha

    def run(self, sha, tasks):
        for task in tasks:
            if (sha, task) not in self.scores:
                crashed = self.rng.random() < 0.02
                skill = self.skill[sha] + self.rng.gauss(0, 0.05)
                score = self.scores[sha, task] = float(not crashed and self.hardness[task] < skill)
                failed = "" if score or crashed else self.rng.choice(("misread", "ignored rule"))
                trial = Trial(
                    key=digest(sha, task),
                    candidate=sha,
                    task=task,
                    status="crashed" if crashed else "answered",
                    metrics={"score": score, "fitness": score, "tokens": 960, "calls": 1},
                    failure_mode=failed,
                )
                answer = "" if crashed else task[:6] if score else "The text does not say."
                evidence = Evidence(answer=answer, feedback="" if score else f"expected {task[:6]}")
                self.journal.trials.add(trial, evidence, 1.5)
        return [self.scores[sha, task] for task in tasks]

    def ask(self, parent, rule, fault=None):
        call = Call(
            key=digest("call", self.number),
            role="architect",
            model="architect",
            messages=[{"role": "user", "content": self.journal.database.text(parent)}],
            temperature=0.25,
            reply=f"Say: {rule}",
            finish="stop",
            usage=_ARCHITECT,
        )
        self.journal.calls.record(call)
        return {"attempts": (Attempt(call.key, fault),), "intent": call.reply}

    def propose(self):
        rng, rival, rule = self.rng, self.champion, self.rule()
        won = rng.random() < self.promotions
        recent = list(self.skill)[-40:]
        parents = (rival if won or rng.random() < 0.6 else rng.choice(recent),)
        if rng.random() < 0.08:
            fault = rng.choice(_FAULTS)
            asked = self.ask(parents[0], rule, fault)
            return self.commit(fate="rejected", sha=None, parents=parents, fault=fault, **asked)
        asked = self.ask(parents[0], rule)
        if rng.random() < 0.05:
            twin = {"sha": parents[0], "duplicate_of": parents[0]}
            return self.commit(fate="duplicate", parents=parents, **twin, **asked)

        rules = list(self.rules[parents[0]])
        if rng.random() < 0.05 and (other := rng.choice(recent)) != parents[0]:
            parents, rules[-8:] = (*parents, other), self.rules[other][-8:]
        rules[rng.randrange(_RULES)] = rule
        sha = self.store(rules)
        step = 0.5 / max(1, self.size * self.promotions)
        self.skill[sha] = self.skill[parents[0]] + (step if won else -rng.random() * 0.05)
        count = 32 if won and self.promotions < 1 else rng.choice((4, 4, 4, 8))
        panel = random.Random(rival).sample(self.tasks["train"], count)
        gain = (sum(self.run(sha, panel)) - sum(self.run(rival, panel))) / (count + 8)
        standing = Standing(
            sha=sha,
            score=min(1.0, max(0.0, self.skill[sha] + (0 if won else min(gain, 0)))),
            tasks=count,
            fitness=self.skill[sha],
            tokens=round(600 + 900 * self.skill[sha] + rng.gauss(0, 90)),
            rival=rival,
            gain=gain,
            won=won,
        )
        self.champion = sha if won else rival
        return self.commit(
            fate="accepted", sha=sha, parents=parents, standings=(standing,), **asked
        )

    def commit(self, **fields):
        generation, place = divmod(self.number + _POPULATION - 1, _POPULATION)
        proposal = Proposal(
            **{"generator": "architect", **fields},
            number=self.number,
            generation=generation,
            temperature=0.25 + 0.05 * (generation // 10 % 4),
            champion=self.champion,
        )
        trials = sum(standing.tasks for standing in proposal.standings)
        cost = _ARCHITECT.times(len(proposal.attempts)).plus(_WORKER.times(trials))
        self.journal.record(replace(proposal, cost=cost), self.number * 2.0)
        if self.number and place == _POPULATION - 1:
            closed = Generation(
                number=generation,
                champion=self.champion,
                survivors=(self.champion,),
                best_score=self.skill[self.champion],
                mean_score=self.skill[self.champion] - self.rng.random() * 0.1,
                unique_share=1.0,
                diversity=self.rng.random() * 0.1,
                duplicate_share=self.rng.choice((0, 0, 0.125)),
                temperature=proposal.temperature,
            )
            self.journal.record(closed, self.number * 2.0)
        self.number += 1

    def finish(self):
        pair, count = (self.seed, self.champion), _SPLITS["test"]
        validation = {
            sha: sum(self.run(sha, self.tasks["validation"])) / _SPLITS["validation"]
            for sha in pair
        }
        before, after = (self.run(sha, self.tasks["test"]) for sha in pair)
        leads = [new - old for old, new in zip(before, after, strict=True)]
        gain = gain_interval(leads, [""] * count, bounded=True)
        holdout = Holdout(
            tasks=count,
            seed_accuracy=sum(before) / count,
            best_accuracy=sum(after) / count,
            gain=gain.mean,
            ci_low=gain.low,
            ci_high=gain.high,
            verdict=gain.verdict,
        )
        finished = Finished(
            leg=0,
            best=self.champion,
            best_accuracy=holdout.best_accuracy,
            best_fitness=holdout.best_accuracy,
            measured_on="test",
            stop_reason="budget_usd",
            validation=validation,
            holdout=holdout,
        )
        self.journal.record(finished, self.number * 2.0)
