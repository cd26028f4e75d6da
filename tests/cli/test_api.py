import asyncio
import os
import signal
import threading
from pathlib import Path

import pytest

import baselines
import evolver
from archive.events import Proposal


def test_every_public_name_exists():
    assert all(callable(getattr(evolver, name)) for name in evolver.__all__)
    assert not hasattr(evolver, "nothing")


def test_source_and_records_inside_a_running_loop(settings, records, capsys):
    seen = []
    del settings["tasks"]

    async def notebook():
        source = baselines.source("naive")
        return evolver.evolve(source, records, observe=seen.append, seed=3, **settings)

    result = asyncio.run(notebook())
    assert result.holdout.verdict == "improved"
    assert "Be exact." in result.best_path.read_text()
    assert [event.number for event in seen if isinstance(event, Proposal)] == [0, 1, 2]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("in_loop", [False, True])
def test_ctrl_c_leaves_a_run_that_resumes(settings, in_loop):
    def interrupt(event):
        if isinstance(event, Proposal) and event.number == 0:
            os.kill(os.getpid(), signal.SIGINT)

    def run():
        evolver.evolve("naive", config="run.json", run_dir="run", generations=50, observe=interrupt)

    async def notebook():
        run()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            asyncio.run(notebook()) if in_loop else run()
    finally:
        signal.signal(signal.SIGINT, before)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("evolver")]
    assert not Path("run/evolution_result.json").exists()
    assert evolver.resume("run", generations=1).holdout.verdict == "improved"


def test_bad_input_raises_before_any_call(settings, model):
    with pytest.raises(evolver.BadInput, match="did you mean budget_tokens"):
        evolver.evolve(config="run.json", budget_token=5)
    with pytest.raises(evolver.BadInput, match="list of records, not a dict"):
        evolver.evolve("naive", {"question": "?"}, config="run.json")
    with pytest.raises(evolver.SeedRejected, match="syntax, line 1"):
        evolver.evolve("class (\n", config="run.json")
    with pytest.raises(evolver.BadInput, match="nowhere"):
        evolver.resume("nowhere")
    assert not model.calls
