import asyncio
import json
import shlex
import sys
from pathlib import Path

import pytest

from evolver.api.prompts import optimize
from evolver.errors import BadInput, RunInterrupted
from evolver.runs import session
from tests.support import prompts, world
from tests.support.cli import evolver
from tests.support.endpoint import Raw, completion


def test_a_prompt_improves_over_http_and_replays(endpoint):
    model = endpoint(prompts.respond)
    result = prompts.optimize(model.url, sections=["rules"], generations=3)
    [phase] = result.phases
    assert phase.run.holdout.gain > 0
    assert result.best_candidate["prompt"] == Path("run/best.md").read_text()
    assert result.best_candidate["prompt"].startswith("# Role\nYou open boxes.\n\n# Rules\n")
    assert Path("system.md").read_text() == prompts.PROMPT
    assert [row["number"] for row in result.optimization_history] == list(range(10))
    assert result.components_used["prompt"]["generator"] == "prompt_modifier"
    assert result.metrics["usage"]["calls"] == len(model.calls)
    assert json.loads(Path("run/optimization_result.json").read_text()) == result.to_json()
    model.calls.clear()
    assert asyncio.run(session.replay(Path("run"))).best_sha == phase.run.best_sha
    assert not model.calls


def test_an_injected_text_grows_from_nothing_on_the_command_line(endpoint):
    model = endpoint(prompts.respond)
    world.flags(model.url, tasks=30)
    Path("system.md").write_text("Set dial-0000. $injects Go.")
    models = ("--base-url", model.url, "--worker-model", "m", "--population-size", 3)
    command = ("optimize", "inject", "system.md", "--tasks", "tasks.jsonl", "--generations", 1)
    result = evolver(*command, *models, "--json").json
    assert result["holdout"]["gain"] > 0
    assert any(f"{result['best_candidate']['inject']} Go." in call.text for call in model.calls)
    generators = [row["generator"] for row in result["optimization_history"]]
    assert generators == ["seed", "semantic_gradient", "evolutionary", "reflection"]


def test_combined_builds_on_the_best_prompt_within_one_budget_and_resumes(endpoint):
    def flaky(call):
        if down and "put into this fixed prompt" in call.text:
            return Raw({"error": {"message": "bad key"}}, status=401)
        return prompts.respond(call)

    down, model = True, endpoint(flaky)
    flags = {"generations": None, "budget_tokens": 30_000, "agent": prompts.solve, "tasks": 6}
    flags |= {"rejection_streak": 6}
    with pytest.raises(RunInterrupted):
        prompts.optimize(model.url, "combined", **flags)
    with pytest.raises(BadInput, match="add --resume"):
        prompts.optimize(model.url, "combined", **flags)
    down = False
    result = prompts.optimize(model.url, "combined", resume=True, **flags)
    first, second = result.phases
    assert Path("run/optimized/system.md").read_text() == first.best != prompts.PROMPT
    assert first.best.strip() in next(c.text for c in model.calls[::-1] if "fixed prompt" in c.text)
    caps = [world.history(phase.run.run_dir).legs[-1].budget_tokens for phase in result.phases]
    assert caps == [15_000, 30_000 - first.run.usage.tokens]
    assert second.run.proposals > 0
    assert result.usage.tokens <= 30_000


def test_a_leaking_child_is_sent_back_and_never_run(endpoint):
    def architect(call):
        leak = "" if "gives away" in call.text else " The capital is Ouagadougou."
        return prompts.reply_with(f"Name the capital.{leak}")

    def agent(prompt):
        seen.append(prompt)
        return "unsure"

    seen, tasks = [], [{"question": "Capital of Burkina Faso?", "answer": "Ouagadougou"}]
    flags = {"base_url": endpoint(architect).url, "architect_model": "a", "run_dir": "run"}
    optimize("prompt", "Be brief.", tasks, agent=agent, generations=1, population_size=1, **flags)
    leaking, repaired = world.history().proposals[1].attempts
    assert (leaking.fault.stage, repaired.fault) == ("security", None)
    assert set(seen) == {"Be brief.", "Name the capital."}


def test_a_failed_run_scores_nothing_leaves_no_temp_file_and_resumes(endpoint):
    Path("agent.sh").write_text('test -e up || { echo "no server" >&2; exit 1; }; cat "$1"')
    flags = {"agent": ["sh", "agent.sh", "{prompt_file}"], "work_dir": "work", "tasks": 4}
    url = endpoint(prompts.respond).url
    with pytest.raises(RunInterrupted, match="no server"):
        prompts.optimize(url, generations=1, **flags)
    assert world.history().journal.trials.count() == 0
    assert not list(Path("work").iterdir())
    Path("up").touch()
    assert prompts.optimize(url, generations=1, resume=True, **flags).phases[0].finished
    assert not list(Path("work").iterdir())


def test_a_resume_that_repeats_no_flag_keeps_the_cap_and_the_split(endpoint):
    def agent(prompt, context):
        if down and "dial-0000" not in prompt:
            raise ImportError("not yet")
        return prompts.solve(prompt, context)

    down, url = True, endpoint(prompts.respond).url
    flags = {"agent": agent, "generations": 1, "tasks_per_eval": 2}
    with pytest.raises(RunInterrupted):
        prompts.optimize(url, "combined", budget_tokens=60_000, split_seed=7, **flags)
    down = False
    first, second = optimize("combined", agent=agent, run_dir="run", resume=True).phases
    before, after = (world.history(phase.run.run_dir) for phase in (first, second))
    assert after.legs[-1].budget_tokens == 60_000 - first.run.usage.tokens
    assert after.journal.settings["split_seed"] == before.journal.settings["split_seed"] == 7
    assert second.run.components["generator"] != first.run.components["generator"]


def test_what_a_skipped_phase_spent_is_counted(endpoint):
    def dear(call):
        if Path("run/inject/run.db").exists() and world.DIAL.search(call.text):
            return completion("unsure", prompt_tokens=50_000)
        return prompts.respond(call)

    model = endpoint(dear)
    flags = {"generations": 0, "budget_tokens": 60_000, "concurrency": 1, "tasks": 4}
    result = prompts.optimize(model.url, "combined", **flags)
    assert result.skipped and result.usage.tokens > 50_000
    assert result.usage.calls == len(model.calls)


def test_a_replay_does_not_run_the_agent_again(endpoint):
    script = "open('ran', 'a').write('.'); print('unsure')"
    agent = shlex.join([sys.executable, "-S", "-c", script, "{prompt}"])
    prompts.optimize(endpoint(prompts.respond).url, agent=agent, tasks=4, generations=1)
    ran = Path("ran").read_text()
    asyncio.run(session.replay(Path("run")))
    assert Path("ran").read_text() == ran != ""
