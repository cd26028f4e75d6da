import json
import signal
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evolver.cli.knowledge import app
from evolver.errors import BadInput
from evolver.knowledge.ideas import read_ideas
from evolver.knowledge.location import open_store
from evolver.knowledge.skills.backlog import Backlog
from evolver.knowledge.skills.draft import Episode
from evolver.settings.knowledge import KnowledgeSettings
from tests.knowledge.fakes import EMBEDDER, state
from tests.support.cli import Done, evolver
from tests.support.gateway import error

IDEAS = [
    {
        "idea": "Vote \x1b[2J",
        "method": "Take the majority of several replies",
        "context": "Five samples at 0.7",
        "hypothesis": {"scenario_problem": "short answers", "feedback_problem": "noisy replies"},
        "competition": "quiz",
    },
    {"idea": "Focus", "method": "Keep the relevant lines"},
]


@pytest.fixture
def knowledge():
    """The command in this process, which spares seven starts of Python."""

    def run(command, *arguments, status=0):
        done = CliRunner().invoke(app, [command, "k.db", *arguments], catch_exceptions=False)
        assert done.exit_code == status, done.stderr
        return Done(status, done.stdout, done.stderr)

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_ideas_are_added_found_and_reviewed(server, knowledge):
    Path("ideas.json").write_text(json.dumps(IDEAS), encoding="utf-16")
    url = ("--base-url", server.url, "--json")
    vote, focus = knowledge("add", "ideas.json", "--embedding-model", EMBEDDER, *url).json["added"]
    assert knowledge("reject", vote[:6], "--json").json[0]["status"] == "rejected"
    assert knowledge("add", "ideas.json", *url).json == {"added": [], "known": [vote, focus]}
    assert [row["id"] for row in knowledge("list", "--status", "approved", "--json").json] == [
        focus
    ]
    assert "\x1b" not in knowledge("approve", vote).stdout
    found = knowledge("search", "noisy replies", *url).json  # with the store's own embedder
    assert [(row["id"], row["embedding"]) for row in found] == [(vote, EMBEDDER), (focus, EMBEDDER)]
    assert "competition: quiz\ncontext: Five samples" in knowledge("show", vote).stdout
    assert knowledge("log", "--json").json == []


def test_drain_draws_what_waits_and_a_small_budget_loses_none_of_it(server, model, knowledge):
    with open_store(KnowledgeSettings(knowledge="k.db")) as store:
        Backlog(store).put(Episode.of(state()), admitted=True, due=0)
    with pytest.raises(BadInput, match="give --architect-model"):
        knowledge("drain")
    flags = ("--architect-model", "architect", "--embedding-model", EMBEDDER, "--json")
    flags += ("--base-url", server.url)
    for _ in range(3):  # as many as the tries that failing work gets
        short = knowledge("drain", *flags, "--budget-tokens", "500", status=1)
        assert short.json == {"added": [], "waiting": 1} and "--budget-tokens" in short.stderr

    rating, model.rating = model.rating, error(401, "wrong key")
    assert "wrong key" in knowledge("drain", *flags, status=1).stderr
    model.rating = rating
    [skill] = knowledge("drain", *flags, "--retry").json["added"]
    assert knowledge("show", skill, "--json").json["status"] == "pending_review"
    assert "the backlog holds 0" in knowledge("drain").stdout


def test_looking_creates_no_store():
    assert "no such knowledge store" in evolver("knowledge", "list", "typo.db", status=2).stderr
    assert not Path("typo.db").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n{"idea": }]', "line 2: not valid JSON"),
        ('[{"idea": "a", "method": "b"}, {"idea": "c"}]', 'idea 2: "method" must be text'),
        ('{"idea": "a", "method": "b", "hypothesis": "c"}', '"hypothesis" must be an object'),
        ('["a"]', "idea 1: must be an object"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_a_bad_file_of_ideas_is_explained(text, cause):
    Path("ideas.json").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_ideas("ideas.json")
