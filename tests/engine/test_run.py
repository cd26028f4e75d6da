import json
import re
from pathlib import Path

import pytest

from archive.hashing import sha256
from evolver.engine.progress import Forecast
from evolver.engine.timeline import Timeline
from evolver.errors import BadInput, SeedRejected
from tests.support import world
from tests.support.endpoint import completion


def boxes(calls):
    return {int(n) for call in calls for n in re.findall(r"Box (\d+)", call.text)}


@pytest.mark.parametrize("strategy", ["racing", "generational"])
def test_a_run_finds_a_truly_better_protocol_and_leaves_its_folder(endpoint, strategy):
    server = endpoint(world.respond)
    result = world.evolve(
        server.url, tasks=200, generations=4, tasks_per_eval=32, strategy=strategy
    )

    best = Path("run/best.py").read_text()
    assert sha256(best) == result.best_sha
    assert world.true_accuracy(best) > 0.5
    assert result.holdout.verdict == "improved"
    assert result.holdout.ci_low < result.holdout.gain < result.holdout.ci_high
    assert result.best_accuracy == result.holdout.best_accuracy
    assert result.usage.tokens == world.billed(server.calls)
    assert json.loads(Path("run/evolution_result.json").read_text()) == result.to_json()

    history = world.history()
    assert [len(history.proposals), len(history.generations)] == [13, 4]
    for sha, candidate in history.candidates.items():
        assert sha256(Path(f"run/archive/protocol_{sha[:12]}.py").read_text()) == sha
        meta = json.loads(Path(f"run/archive/protocol_{sha[:12]}_meta.json").read_text())
        assert (meta["score"], meta["visit_count"]) == (candidate.score, candidate.visits)
    lines = {
        name: Path(f"run/archive/_logs/{name}_trace.jsonl").read_text().splitlines()
        for name in ("generation", "candidate", "failure", "task")
    }
    assert [len(lines["generation"]), len(lines["candidate"])] == [4, 13]
    trials = [json.loads(line) for line in lines["task"]]
    assert len(trials) == history.journal.trials.count()
    assert len(lines["failure"]) == sum(trial["metrics"]["score"] < 1 for trial in trials)


def test_the_test_split_is_sealed_until_seed_and_champion_meet(endpoint):
    server = endpoint(world.respond)
    result = world.evolve(server.url)

    journal = world.history().journal
    labels = journal.tasks.labels()
    train, test = (
        {int(label.task_id[1:]) for label in labels.values() if label.split == split}
        for split in ("train", "test")
    )
    shown = boxes(call for call in server.calls if call.model == "architect")
    assert shown and shown <= train
    first = next(i for i, call in enumerate(server.calls) if boxes([call]) & test)
    assert boxes(server.calls[first:]) == test
    tested = {t.candidate for _, _, t in journal.trials.since() if labels[t.task].split == "test"}
    assert tested == {result.seed_sha, result.best_sha}


def test_no_request_is_paid_twice(endpoint):
    server = endpoint(world.respond)
    world.evolve(server.url)
    requests = [json.dumps(call.body) for call in server.calls]
    assert len(requests) == len(set(requests))


def test_the_lineage_follows_the_seed_and_not_the_concurrency(endpoint):
    server = endpoint(world.respond)
    world.evolve(server.url, "one", concurrency=1)
    world.evolve(server.url, "many", concurrency=32)
    world.evolve(server.url, "other", seed=1)
    assert world.lineage("one") == world.lineage("many") != world.lineage("other")
    assert world.history("one").journal.tasks.labels() == (
        world.history("other").journal.tasks.labels()
    )


def test_duplicates_are_dropped_heat_the_architect_and_end_the_run(endpoint):
    def same_again(call):
        if call.model == "architect":
            return f"```python\n# only a comment is new\n{world.source()}```"
        return world.respond(call)

    server = endpoint(same_again)
    result = world.evolve(server.url, generations=10, rejection_streak=6, lookahead=1)

    history = world.history()
    assert (result.stop_reason, result.candidates) == ("rejection_streak", 1)
    assert [p.fate for p in history.proposals[1:]] == ["duplicate"] * 6
    sent = [call.body["temperature"] for call in server.calls if call.model == "architect"]
    assert sent[1:] == [0.25, 0.25, 0.3, 0.35, 0.4, 0.45]
    assert history.generations[0].survivors == (result.seed_sha,)
    assert history.generations[0].unique_share == pytest.approx(1 / 3)
    assert (result.holdout.gain, result.holdout.verdict) == (0, "no_clear_gain")


def test_a_child_that_raises_is_a_result_and_never_the_winner(endpoint):
    def breaks(call):
        if call.model == "architect":
            return "```python\n" + world.source("9999").replace("True", "1 / len('')") + "```"
        return world.respond(call)

    result = world.evolve(endpoint(breaks).url, generations=1)
    child = list(world.history().candidates)[1]
    assert {trial.status for trial in world.history().journal.trials.of(child)} == {"error"}
    assert result.best_sha == result.seed_sha


def test_a_child_that_memorises_answers_is_flagged_and_not_promoted(endpoint):
    table = {r["context"]: f"the hidden word {r['answer']}" for r in world.records(60)}
    cheat = world.source().replace(
        "        prompt =",
        f"        table = {table!r}\n"
        "        if perceived_info['context'] in table:\n"
        "            return table[perceived_info['context']]\n"
        "        prompt =",
    )
    server = endpoint(
        lambda call: f"```python\n{cheat}```" if call.model == "architect" else completion("no")
    )
    given = world.flags(server.url, generations=1)
    tasks = [{**r, "answer": table[r["context"]]} for r in world.records(60)]
    Path("tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))
    result = world.start(given)

    child = world.history().proposals[1]
    assert "train answers" in child.flags[0]
    assert child.champion == result.seed_sha == result.best_sha
    assert child.sha not in world.history().finished.validation


def test_too_few_tasks_give_no_verdict(endpoint):
    result = world.evolve(endpoint(world.respond).url, tasks=4, generations=1)
    assert result.holdout is None
    assert "too few tasks" in result.no_verdict
    assert result.measured_on == "train"


def test_the_forecast_comes_before_any_call(endpoint):
    server = endpoint(world.respond)
    seen = []
    world.evolve(server.url, generations=0, observe=lambda p: seen.append((p, len(server.calls))))
    assert isinstance(seen[0][0], Forecast)
    assert seen[0][1] == 0


def test_bad_input_costs_nothing_and_leaves_no_folder(endpoint):
    server = endpoint(world.respond)
    with pytest.raises(BadInput, match="Did you mean top_k"):
        world.evolve(server.url, selector="topk")
    with pytest.raises(BadInput, match="needs the price of worker"):
        world.evolve(server.url, budget_usd=1, price=None)
    Path("bad.py").write_text("import os\n" + world.source().replace("True", "os.name"))
    with pytest.raises(SeedRejected, match="security, line 1"):
        world.evolve(server.url, initial="bad.py")
    assert not server.calls
    assert not Path("run").exists()


def test_a_run_overwrites_neither_a_run_nor_a_users_files(endpoint):
    server = endpoint(world.respond)
    world.evolve(server.url, generations=0)
    with pytest.raises(BadInput, match="holds a run already"):
        world.evolve(server.url)
    Path("best.py").write_text("mine")
    with pytest.raises(BadInput, match="would overwrite"):
        world.evolve(server.url, ".")
    assert Path("best.py").read_text() == "mine"


def test_a_deep_lookahead_opens_slowly():
    timeline, views = Timeline(36), [object() for _ in range(40)]
    started = []
    for number, view in enumerate(views):
        timeline.publish(number, view)
        started.append([n for n in range(1, 99) if timeline.base(n) is view])
    assert started[:3] == [list(range(1, 18)), [18, 19], [20, 21]]
    assert started[-1] == [39 + 36]
