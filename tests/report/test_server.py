import http.client
import json
import shutil
import signal

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from archive.events import Note
from archive.history import History
from archive.journal import Journal
from evolver.goals import inbox
from evolver.ui import steering
from tests.support import cli
from tests.support.pages import TOKEN, serving, write_run

ROUTES = [
    ("GET", "/"),
    ("GET", "/runs"),
    ("GET", "/runs/first"),
    ("GET", "/runs/first/candidates/best"),
    ("GET", "/runs/first/trials/abc"),
    ("GET", "/runs/first/skills"),
    ("POST", "/runs/first/skills/abc"),
    ("POST", "/runs/first/messages"),
    ("POST", "/runs/first/review"),
    ("GET", "/elsewhere"),
]


@pytest.fixture(scope="module")
def root(finished_run, tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    shutil.copytree(finished_run, root / "first")
    (root / "linked").symlink_to(finished_run)
    (root / "inner-link").mkdir()
    (root / "inner-link" / "run.db").symlink_to(finished_run / "run.db")
    (root / "damaged").mkdir()
    (root / "damaged" / "run.db").write_text("not a database, " * 20)
    return root


@pytest.fixture(scope="module")
def url(root):
    with serving(root) as address:
        yield address


def ask(url, path, method="GET", body=None, token=TOKEN, **headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    connection.request(method, path, body, headers)
    with connection.getresponse() as response:
        text = response.read().decode()
    connection.close()
    is_json = response.headers.get("content-type") == "application/json"
    return response.status, json.loads(text) if is_json else text


def listen(url, query=f"run=first&token={TOKEN}", **options):
    return connect(f"{url.replace('http', 'ws')}/ws/run?{query}", proxy=None, **options)


def until_status(socket):
    messages = [json.loads(socket.recv(60))]
    while messages[-1]["kind"] != "Status":
        messages.append(json.loads(socket.recv(60)))
    return messages


@pytest.mark.parametrize("token", [None, "wrong", "é"])
def test_every_route_but_health_needs_the_token(url, token):
    assert {ask(url, path, method, token=token)[0] for method, path in ROUTES} == {401}
    assert ask(url, "/healthz", token=token) == (200, {"status": "ok"})


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(url, header):
    routes = [*ROUTES, ("GET", "/healthz")]
    assert {ask(url, path, method, **header)[0] for method, path in routes} == {403}


@pytest.mark.parametrize(
    ("query", "origin"),
    [
        ("run=first", None),
        ("run=first&token=wrong", None),
        (f"run=first&token={TOKEN}", "http://example.test"),
        (f"run=linked&token={TOKEN}", None),
        (f"run=first&after=soon&token={TOKEN}", None),
    ],
)
def test_the_socket_is_guarded_too(url, query, origin):
    with pytest.raises(InvalidStatus, match="403"):
        listen(url, query, origin=origin)


def test_only_runs_inside_the_folder_are_served(url, root, finished_run):
    status, runs = ask(url, "/runs")
    by_name = {run["name"]: run for run in runs}

    assert (status, by_name.keys()) == (200, {"first", "damaged"})
    assert by_name["first"]["holdout"]["gain"] > 0
    assert "damaged" in by_name["damaged"]["error"]
    assert ask(url, "/runs/damaged")[0] == 503
    outside = str(finished_run).replace("/", "%2F")
    for name in ("linked", "inner-link", "..", "%2e%2e", outside, f"..%2F{root.name}%2Ffirst"):
        assert ask(url, f"/runs/{name}")[0] == 404


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("messages", "{", "JSON object"),
        ("messages", '{"kind": "hint", "value": 7}', "JSON object"),
        ("messages", '{"kind": "hint", "run": "linked"}', "JSON object"),
        ("messages", '{"kind": "crown", "value": "best"}', "one of hint"),
        ("messages", '{"kind": "pin", "value": "zz"}', "no candidate"),
        ("messages", '{"kind": "stop"}', "ended already"),
        ("review", '{"id": "0-plan", "decision": "approve"}', "no review is waiting"),
        ("skills/abc", '{"decision": "approve"}', "no skill"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(url, root, path, body, cause):
    status, answer = ask(url, f"/runs/first/{path}", "POST", body)

    assert status == 400
    assert cause in answer["error"]
    with Journal.reader(root / "first") as journal:
        assert inbox.messages(journal) == {}


def test_the_socket_gives_the_past_and_then_what_happens(url, root):
    with listen(url, origin=url) as socket:
        *past, status = until_status(socket)
        assert (past[0]["kind"], past[-1]["kind"]) == ("Started", "Finished")
        assert status["running"] is False

        with Journal.writer(root / "first") as journal:
            assert until_status(socket)[-1]["running"] is True
            journal.record(Note(topic="news", name="1"), 0.0)
            assert json.loads(socket.recv(60))["event"]["topic"] == "news"

    with listen(url, f"run=first&after={past[-1]['position']}&token={TOKEN}") as socket:
        assert [message["kind"] for message in until_status(socket)] == ["Note", "Status"]


def test_the_finalists_that_traces_pin_are_not_shown_as_a_persons_pins(tmp_path):
    write_run(tmp_path, [{"score": 0.1}, {"score": 0.2}, {"score": 0.3}])
    with Journal.writer(tmp_path) as journal:
        trace_best = {"shas": [History(journal).proposals[1].sha]}
        journal.record(Note(topic="trace finalists", name="2", data=trace_best), 0.0)
    own = inbox.send(tmp_path, "pin", "best")

    assert steering.status(tmp_path)["steering"]["pinned"] == [own[:12]]


def test_the_command_prints_an_address_that_works_and_ends_on_ctrl_c(finished_run):
    process = cli.start("ui", "--port", "0")
    try:
        url, _, token = process.stdout.readline().strip().partition("/?token=")
        assert url.startswith("http://127.0.0.1:")
        assert ask(url, "/runs", token=token) == (200, [])  # it waits for runs/ to be made
        shutil.copytree(finished_run, "runs/first")
        assert [run["name"] for run in ask(url, "/runs", token=token)[1]] == ["first"]
        with listen(url, f"token={token}") as socket:
            until_status(socket)
            process.send_signal(signal.SIGINT)
            process.wait(60)
    finally:
        process.kill()
    done = cli.finish(process)
    assert done.status == 130
    assert "Traceback" not in done.stderr
    assert token not in done.stderr
