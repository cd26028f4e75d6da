import contextlib
import itertools
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from evolver.cli import app, exits
from tests.support import world
from tests.support.cli import Done
from tests.support.endpoint import Endpoint, completion

_SEED = """\
from protocols import BaseProtocol

HINTS = [
    "Answer.",
]


class Hinted(BaseProtocol):
    def perception(self, context):
        return {"context": context}

    def cognition(self, query, perceived_info):
        prompt = " ".join([*HINTS, perceived_info["context"], query])
        return self._call_llm([{"role": "user", "content": prompt}])

    def verification(self, answer, context):
        return True
"""


def _hinted(*hints):
    return _SEED.replace("\n]", "".join(f'\n    "{hint}",' for hint in hints) + "\n]")


# Only "Be exact." helps. Every other hint wins its race by being billed less.
_REPLIES = [
    ("Ask for brevity", _hinted("Be brief.")),
    ("Ask for exactness", _hinted("Be brief.", "Be exact.")),
    ("Use the network", "import socket\n" + _SEED),
    ("Use the network after all", "import socket\n" + _SEED),
    ("Ask for calm \x1b[2J", _hinted("Be brief.", "Be exact.", "Be calm.")),
    ("Drop the hints", _hinted("Be bold.")),
]


@dataclass
class Story:
    folder: Path
    model: Endpoint


@pytest.fixture(scope="session")
def _story(tmp_path_factory):
    replies = itertools.cycle(_REPLIES)

    def respond(call):
        if call.model == "architect" and "HINTS" in call.text:
            intent, source = next(replies)
            return f"Intent: {intent}\n```python\n{source}```"
        box = re.search(r"Box (\d+)", call.text)
        answer = f"w{box[1]}x" if box and "Be exact." in call.text else "unsure\x1b[2J"
        tokens = 80 - 20 * call.text.count("Be ")
        return completion(answer, prompt_tokens=tokens, completion_tokens=5)

    home = tmp_path_factory.mktemp("story")
    with Endpoint(respond) as model:
        with contextlib.chdir(home):
            search = {"generations": 5, "population_size": 1, "elite_count": 1, "lookahead": 1}
            shares = {"validation_share": 0.4, "test_share": 0.2}
            given = world.flags(model.url, tasks=20, tasks_per_eval=4, **search, **shares)
            Path("seed.py").write_text(_SEED)
            world.start({**given, "repairs": 1, "selection_tau": 0.001, "selection_alpha": 0})
        yield Story(home / "run", model)


@pytest.fixture
def story(_story):
    """A real run in `run`, of three promoted edits, one rejected and one dropped. Its model."""
    shutil.copytree(_story.folder, "run")
    _story.model.calls.clear()
    return _story.model


@pytest.fixture
def command(capsys, monkeypatch):
    """The command line, in this process."""
    monkeypatch.setattr(exits, "_on_signals", lambda handler: None)

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["evolver", *map(str, arguments)])
        done = Done(app.run(), *capsys.readouterr())
        assert done.status == status, done.stderr
        assert "\x1b" not in done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def old_folder():
    """Write `old` as the research code does, from each protocol's name and metadata."""

    def write(**protocols):
        Path("old").mkdir(exist_ok=True)
        for name, facts in protocols.items():
            Path(f"old/protocol_{name}.py").write_text(facts.pop("source", f"NAME = {name!r}\n"))
            Path(f"old/protocol_{name}_meta.json").write_text(json.dumps({"sha": name, **facts}))

    return write
