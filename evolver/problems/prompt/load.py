"""A prompt, or the text injected into it, run by an agent on a set of tasks."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from evolver.errors import BadInput
from evolver.grading.choose import choose_grader
from evolver.grading.leaks import PromptLeaks
from evolver.models.routes import Redactor, address
from evolver.problems.inputs import SEED_BYTES, load_splits, valid_seed
from evolver.problems.offer import model_offer
from evolver.problems.prompt import dolphin, named
from evolver.problems.prompt.agent import Agent, ModelAgent
from evolver.problems.prompt.command import CommandAgent
from evolver.problems.prompt.contract import PromptContract
from evolver.problems.prompt.function import FunctionAgent, names_function
from evolver.problems.prompt.regions import Regions
from evolver.problems.prompt.relay import Relay, environment_leads_to
from evolver.problems.prompt.rules import Pair, Rules
from evolver.problems.prompt.staging import FILE_VALUES, Stage
from evolver.settings.groups import Settings
from evolver.settings.models import OFFLINE
from evolver.settings.prompt import Execution
from evolver.text.files import read_text
from evolver.trials.problem import Inputs, Problem

_CODE_SUFFIXES = (".py", ".sh", ".js", ".ts", ".rb", ".pl")
_PROMPT_CHARS = 8000
_BYPASSED = (
    "the agent's model calls are outside the budget; to bring them in, set OPENAI_BASE_URL and "
    "OPENAI_API_KEY to the worker's, or give --allow-model NAME"
)


def load(settings: Settings, saved: Inputs | None) -> Problem:
    own = settings.prompt
    outside = settings.architect.outside(settings.models)
    if settings.models.model("architect") in (None, OFFLINE) and not outside:
        raise BadInput("a language model must write the prompts: name one with --architect-model")
    if not settings.run.initial:
        raise BadInput("name the prompt's file")
    file, *others = map(Path, (settings.run.initial, *own.more_prompts))
    agent = _agent(settings, fresh=saved is None)
    splits = load_splits(settings, saved)
    if others:
        texts = named.seeds([file, *others], settings, agent.takes, saved)
        pairs = {name: _pair(settings, Path(name), text) for name, text in texts.items()}
    else:
        stored = saved.seed if saved and own.prompt_target == "prompt" else None
        pairs = {file.name: _pair(settings, file, stored)}
    given = "\n".join(f"{pair.prompt}\n{pair.inject}" for pair in pairs.values())
    leaks = PromptLeaks(splits.train, given, own.demonstrations)
    rules = {name: _rules(settings, name, pair, agent, leaks) for name, pair in pairs.items()}
    kept = own.cleanup != "auto" and settings.run.run_dir
    stage = Stage(
        execution=(named.execution if others else _execution)(settings, agent.takes),
        original=file,
        cleanup=own.cleanup,
        template=own.file_template,
        folder=own.work_dir or (os.path.join(kept, "work") if kept else None),
    )
    is_model = isinstance(agent, ModelAgent)
    kind = partial(named.NamedPrompts, parts=rules) if others else PromptContract
    checks = own.on_agent_error == "check"
    contract = kind(rules=rules[file.name], agent=agent, stage=stage, checks_failures=checks)
    has_worker, has_address = bool(settings.models.worker_model), "base_url" in agent.takes
    bypassed = has_worker and not has_address and isinstance(agent, CommandAgent)
    name = "--inject" if own.prompt_target == "inject" else None if others else str(file)
    grader, reason = choose_grader(splits.all, settings.tasks)
    return Problem(
        seed=valid_seed(contract.seed, contract, name, saved),
        contract=contract,
        splits=splits,
        grader=grader,
        grader_reason=reason,
        description=settings.run.description,
        warning=". Also, ".join((*splits.warnings, *[_BYPASSED] * bypassed)),
        roles=("worker",) if "ask" in agent.takes or (has_worker and has_address) else (),
        offer=model_offer(settings, trusted=not settings.sandbox.allow_model),
        has_seen=leaks.has_seen if own.demonstrations else None,
        parallel_trials=None if is_model else settings.models.concurrency,
        runtime="agent",
        rerun=is_model,
        export=named.export if others else None,
    )


def _rules(settings: Settings, name: str, pair: Pair, agent: Agent, leaks: PromptLeaks) -> Rules:
    own, suffix = settings.prompt, Path(name).suffix or ".txt"
    arguments = agent.arguments if isinstance(agent, CommandAgent) else []
    is_prompt = pair.target == "prompt"
    return Rules(
        pair=pair,
        suffix=suffix,
        regions=Regions.of(pair.prompt, suffix, own.sections) if is_prompt else Regions(suffix, ()),
        leaks=leaks,
        most_chars=own.max_prompt_chars or max(_PROMPT_CHARS, 2 * len(pair.seed)),
        is_argument=not {"{prompt}", f"{{{pair.target}}}"}.isdisjoint(arguments),
    )


def _pair(settings: Settings, file: Path, text: str | None) -> Pair:
    own = settings.prompt
    if file.suffix in _CODE_SUFFIXES:
        raise BadInput(f"{file} is code, which an agent would run unconfined: use evolver program")
    pair = Pair(
        target=own.prompt_target,
        prompt=read_text(file, limit=SEED_BYTES) if text is None else text,
        inject=own.inject,
        variable=own.inject_variable.removeprefix("$"),
    )
    if not pair.variable.isidentifier():
        raise BadInput(f"--inject-variable must be a name, not {own.inject_variable!r}")
    injects = pair.target == "inject" or pair.inject
    if injects and file.suffix == dolphin.SUFFIX and not pair.place().search(pair.prompt):
        raise BadInput(f"{file} has no ${pair.variable}: put it where the injected text belongs")
    return pair


def _agent(settings: Settings, *, fresh: bool) -> Agent:
    own, redact = settings.prompt, Redactor(settings.models).text
    if own.agent == "model":
        return ModelAgent()
    models = settings.models
    key = models.worker_api_key or (None if models.worker_base_url else models.api_key)
    is_remote = bool(key or models.worker_base_url or models.base_url)
    relay = Relay(models) if is_remote and not settings.sandbox.allow_model else None
    if names_function(own.agent):
        return FunctionAgent(own.agent, own.agent_timeout, redact, relay)
    if own.agent.endswith(".py") and " " not in own.agent:
        raise BadInput(f"--agent {own.agent} needs the name of a function, as in file.py:answer")
    if redact(own.agent) != own.agent:
        raise BadInput("--agent holds an API key, and is saved with the run: use the environment")
    # Left alone, a command may mean another provider than the worker's, and must still reach it.
    has_key = (os.environ.get("OPENAI_API_KEY") or key or "").strip() == (key or "").strip()
    goes_there = is_remote and has_key and environment_leads_to(address(models, "worker"))
    joins = goes_there or settings.sandbox.allow_model
    command = CommandAgent(own, redact, models if joins else None, relay)
    if fresh:  # a replay does without it
        command.require_program()
    return command


def _execution(settings: Settings, takes: frozenset[str]) -> Execution:
    """Refuses any choice under which the agent would not see the candidate."""
    target, files = settings.prompt.prompt_target, sorted(takes & FILE_VALUES)
    if "prompts" in takes:
        raise BadInput("the agent takes `prompts`, which is for several: with one, take `prompt`")
    by_value = target == "inject" and "inject" in takes
    if not (by_value or files or "prompt" in takes):
        ways = "inject, prompt or prompt_file" if target == "inject" else "prompt or prompt_file"
        raise BadInput(f"the agent would never see the {target}: it must take {ways}")
    needs_file = files and not by_value
    execution = settings.prompt.execution or ("temp_file" if needs_file else "variable")
    if execution == "variable" and needs_file:
        raise BadInput(f"--execution variable makes no file, but the agent takes {files[0]}")
    if execution == "memory_overlay" and set(files) - {"prompt_file"}:
        raise BadInput("--execution memory_overlay gives a prompt_file with no folder and no name")
    return execution
