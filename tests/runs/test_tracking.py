"""Against a real MLflow store."""

from pathlib import Path

import pytest

from evolver.errors import BadInput, RunInterrupted
from tests.support import world
from tests.support.endpoint import Raw


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('mlflow.db').absolute()}")
    return pytest.importorskip("mlflow").MlflowClient()


def test_all_is_logged_once_across_an_outage_and_resumes(endpoint, store):
    def until_the_key_is_revoked(call):
        children = sum(call.model == "architect" for call in failing.calls)
        return Raw({"error": {"message": "revoked"}}, 401) if children > 4 else world.respond(call)

    failing = endpoint(until_the_key_is_revoked)
    with pytest.raises(RunInterrupted):
        world.evolve(failing.url, track="mlflow", lookahead=1, api_key="sk-not-for-the-store")
    experiments = [store.get_experiment_by_name("evolver").experiment_id]
    [stopped] = store.search_runs(experiments)
    assert stopped.info.status == "KILLED" and 0 < stopped.data.metrics["proposals"] < 6

    result = world.resume(base_url=endpoint(world.respond).url)
    world.resume()

    [run] = store.search_runs(experiments)
    steps = [metric.step for metric in store.get_metric_history(run.info.run_id, "search_tokens")]
    assert sorted(steps) == list(range(result.proposals + 1))
    champion = world.history().candidates[world.history().champion]
    assert run.data.metrics["champion_train_score"] == champion.score
    [gain] = store.get_metric_history(run.info.run_id, "test_gain")
    assert (run.info.status, gain.value) == ("FINISHED", result.holdout.gain)
    assert run.data.tags["evolver.verdict"] == result.holdout.verdict
    assert run.data.params["worker_model"] == "worker" and "sk-not" not in str(run.data.params)
    logged = {artifact.path for artifact in store.list_artifacts(run.info.run_id)}
    assert logged == {"best.py", "report.html", "evolution_result.json"}


def test_a_store_that_cannot_be_opened_stops_the_run_before_it_spends(endpoint, monkeypatch):
    pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonsense://store")
    server = endpoint(world.respond)
    with pytest.raises(BadInput, match=r"--track mlflow: .*nonsense"):
        world.evolve(server.url, track="mlflow")
    assert not server.calls
