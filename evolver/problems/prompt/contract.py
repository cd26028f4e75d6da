"""A prompt as a candidate: how it is validated, and how an agent runs it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from archive.hashing import digest, sha256
from evolver.errors import RunInterrupted
from evolver.problems.prompt.agent import Agent, Turn
from evolver.problems.prompt.rules import Rules
from evolver.problems.prompt.staging import Stage, Staged
from loaders.contract import CallRefused, Checked, Host, Job, Outcome

if TYPE_CHECKING:
    from sandbox import Sandbox

_MAYBE_AN_OUTAGE = ("error", "timeout")  # a provider that is down may refuse, or hang


@dataclass(frozen=True, kw_only=True)
class PromptContract:
    rules: Rules
    agent: Agent
    stage: Stage
    checks_failures: bool

    @property
    def name(self) -> str:
        return self.rules.pair.target

    @property
    def seed(self) -> str:
        return self.rules.pair.seed

    @property
    def suffix(self) -> str:
        return self.rules.suffix if self.name == "prompt" else ".txt"

    @property
    def identity(self) -> Any:
        fixed = digest(self.rules.pair.parts(""), self.rules.pair.variable)
        return [self.name, self.agent.identity, self.stage.execution, fixed]

    def brief(self) -> str:
        return f"{self.rules.brief()}\n{self.agent.brief}"

    def validate(self, source: str) -> Checked:
        return Checked(source, self.rules.fault(source))

    def fingerprint(self, source: str) -> str:
        return sha256(" ".join(source.split()))

    async def run(self, job: Job, host: Host, sandbox: Sandbox) -> Outcome:
        """An agent's failure counts if the seed gets by, and it comes again."""
        outcome = await self._once(job.source, job, host)
        if outcome.status not in _MAYBE_AN_OUTAGE or not self.checks_failures:
            return outcome
        seed = self.seed
        control = await self._once(seed, job, host)
        if control.status in _MAYBE_AN_OUTAGE:
            raise RunInterrupted(
                f"with the seed, {control.detail} (mend the agent, or count such failures as 0 "
                "with --on-agent-error score)"
            )
        return control if job.source == seed else await self._once(job.source, job, host)

    def assess(self, outcome: Outcome, score: float) -> Mapping[str, float]:
        return {"fitness": 0.9 * score + 0.1 * (outcome.status == "answered")}

    async def _once(self, candidate: str, job: Job, host: Host) -> Outcome:
        pair = self.rules.pair
        prompt, inject = pair.parts(candidate)
        if "inject" not in self.agent.takes:  # else the agent puts it in place
            prompt = pair.joined(candidate)
        with self.stage.holding(prompt) as staged:
            turn = Turn({"prompt": prompt, "inject": inject}, job.messages, staged.descriptors)
            return await self._answer(turn, staged, job, host)

    async def _answer(self, turn: Turn, staged: Staged, job: Job, host: Host) -> Outcome:
        values = {**turn.values, "query": job.query, "context": job.context, **staged.values}
        try:
            outcome = await self.agent.answer(replace(turn, values=values), host)
        except CallRefused as refusal:
            outcome = Outcome(status="refused", detail=str(refusal))
        staged.succeeded = outcome.status == "answered"
        return outcome
