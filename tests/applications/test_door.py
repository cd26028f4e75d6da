"""What an application can reach, and what becomes of its calls."""

import dataclasses
import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import aiohttp
import pytest

from evolver.errors import BadInput, BudgetExhausted, RunInterrupted
from loaders.contract import Outcome
from loaders.door import Door
from loaders.visit import Visit
from sandbox import SandboxError, door, kernel
from tests.support import cli
from tests.support.applications import application, trials
from tests.support.endpoint import Raw, completion

confined = pytest.mark.skipif(bool(door.gap()), reason="this kernel cannot ensure it")


def echo(call):
    return f"re {call.text}"


def only(flags):
    [(trial, evidence, calls)] = trials(flags)
    return trial, evidence, calls


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as second:
        second.setblocking(False)
        yield second.getsockname()[1]
        with pytest.raises(BlockingIOError):
            second.accept()


PROBES = """
def works(attempt):
    try:
        attempt()
        return True
    except OSError:
        return False

def after_a_failure():
    with socket.socket() as line:
        works(lambda: line.connect(("127.0.0.1", SECOND)))
        line.sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", SECOND))

tried = {
    "model": lambda: ask("hi"),
    "second": lambda: socket.create_connection(("127.0.0.1", SECOND)),
    "fast open": after_a_failure,
    "datagram": lambda: socket.socket(type=socket.SOCK_DGRAM),
    "listen": lambda: socket.socket().listen(),
    **{path: lambda path=path: open(path).read() for path in FILES},
}
print(json.dumps([[name for name in tried if works(tried[name])], dict(os.environ)]))
"""


@confined
def test_it_reaches_the_gateway_and_nothing_else(endpoint, listener, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", secret := "sk-real-0123456789")
    model = endpoint(echo)
    Path("app/run").mkdir(parents=True)
    Path("app/run/best.patch").write_text("x")
    Path("app/.env").write_text(f"OPENAI_API_KEY={secret}")
    inside = ["tasks.jsonl", "run/best.patch", ".env"]
    files = [*inside, *(str(Path("app", name).absolute()) for name in inside)]
    code = f"SECOND, FILES = {listener}, {files}\n{PROBES}"
    _, evidence, _ = only(application(model.url, code, run_dir="app/run"))
    assert json.loads(evidence.answer)[0] == ["model"]
    assert secret not in evidence.answer
    assert model.calls[0].headers["authorization"] == f"Bearer {secret}"


IN_A_CONTAINER = """
import json, sys
from sandbox import door, kernel, seccomp
from tests.support.applications import trials

kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
seccomp.Filter(seccomp.allowing_all()).enforce_with_listener()
[(_, evidence, _)] = trials(json.loads(sys.argv[1]))
print(json.dumps([door.gap(), json.loads(evidence.answer)[0]]))
"""


@confined
@pytest.mark.skipif(kernel.layers().landlock < 4, reason="needs Landlock's rules for TCP")
def test_where_the_seccomp_listener_is_taken_only_the_port_is_ensured(endpoint, listener):
    flags = application(endpoint(echo).url, f"SECOND, FILES = {listener}, []\n{PROBES}")
    command = [sys.executable, "-c", IN_A_CONTAINER, json.dumps(flags)]
    said, worked = json.loads(subprocess.check_output(command, env=cli.environment()))
    assert "the gateway's port on other hosts" in said
    assert worked == ["model"]


def test_full_isolation_may_be_required(endpoint, monkeypatch):
    layers = dataclasses.replace(kernel.layers(), landlock=3, seccomp=True)
    monkeypatch.setattr(kernel, "layers", lambda: layers)
    monkeypatch.setattr(door, "_can_supervise", lambda: False)
    with pytest.raises(SandboxError, match="the whole network"):
        trials(application(endpoint(echo).url, "", require_isolation=True))


def test_a_key_is_good_for_its_own_trial_alone(endpoint):
    model = endpoint(echo)
    code = 'print(json.dumps([KEY, post(chat("a"), key="sk-other")[0], ask("b")]))'
    answers = [json.loads(e.answer) for _, e, _ in trials(application(model.url, code, tasks=2))]
    assert [rest for _, *rest in answers] == [[401, "re b"]] * 2
    assert answers[0][0] != answers[1][0]
    assert [call.text for call in model.calls] == ["b", "b"]


@pytest.mark.anyio
async def test_a_key_opens_nothing_after_its_trial():
    class Host:
        async def forward(self, api, body):
            return {"status": 200, "type": "application/json", "text": "{}"}

    async def knock(at, key):
        headers = {"Authorization": f"Bearer {key}"}
        async with aiohttp.request(
            "POST", f"{at.url}/responses", json={}, headers=headers
        ) as reply:
            return Outcome(status="answered", answer=str(reply.status))

    async with Door() as first, Door() as second:
        key = first.key
        during = await first.admit(Visit(Host(), "it", 60), lambda at: knock(at, key))
        after = await knock(first, key)
        in_the_next = await second.admit(Visit(Host(), "it", 60), lambda at: knock(at, key))
    assert [outcome.answer for outcome in (during, after, in_the_next)] == ["200", "401", "401"]


@pytest.mark.parametrize("how", ["map", "ThreadPoolExecutor(8).map"])
def test_it_cannot_pass_max_calls(endpoint, how):
    model = endpoint(echo)
    code = f"from concurrent.futures import *\nprint(list({how}(ask, 'abcdefgh')))"
    trial, evidence, _ = only(application(model.url, code, max_calls=3))
    assert (trial.status, len(model.calls), trial.cost.calls) == ("limit", 3, 3)
    assert "--max-calls" in evidence.feedback


def test_it_may_ask_only_what_the_user_allows(endpoint):
    model = endpoint(echo)
    code = """
    file = [{"type": "file", "file": {"file_id": "f"}}]
    bodies = [
        chat("a"), chat("b", "other"), chat("c", "gpt"), chat("d", "dear"), chat("e", ["worker"]),
        chat("f", tools=[{"type": "web_search"}]), chat("g", models=["dear"]), chat(file), {}, [],
        chat("h", temperature=float("nan")), chat("h", temperature=10**400),
        chat("j", service_tier="priority"),
    ]
    print([post(body)[0] for body in bodies], post(chat("i"), "files")[0])
    """
    _, evidence, _ = only(application(model.url, code, allow_model=["other", "gpt=worker"]))
    assert evidence.answer == f"{[200] * 3 + [400] * 10} 404"
    assert [call.model for call in model.calls] == ["worker", "other", "worker"]
    assert "dear is not among those allowed" in dict(evidence.steps)["the gateway refused"]


def test_a_refusal_that_it_swallows_is_still_named(endpoint):
    trial, evidence, _ = only(
        application(endpoint(echo).url, 'post(chat("a", "x")); print("Sorry")')
    )
    assert trial.status == "refused"
    assert "--allow-model" in evidence.feedback


def test_every_api_passes_whole(endpoint):
    image = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]
    chat = {
        "model": "worker",
        "messages": [{"role": "user", "content": image}],
        "tools": [{"type": "function", "function": {"name": "f"}}],
        "response_format": {"type": "json_object"},
    }
    part = {"type": "output_text", "text": "Hello", "annotations": []}
    output = [{"type": "message", "id": "m", "role": "assistant", "content": [part]}]
    replies = {
        "/v1/chat/completions": completion("{}"),
        "/v1/responses": {"output": output, "usage": {"input_tokens": 1, "output_tokens": 1}},
        "/v1/embeddings": {
            "data": [{"index": 0, "embedding": [0.5]}],
            "usage": {"prompt_tokens": 1},
        },
    }
    model = endpoint(lambda call: replies[call.path])
    code = f"""
    from openai import OpenAI
    client = OpenAI()
    chunks = client.chat.completions.create(**{chat}, stream=True)
    events = client.responses.create(model="worker", input="Hi", stream=True)
    print(
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks),
        "".join(event.delta for event in events if event.type == "response.output_text.delta"),
        client.embeddings.create(model="small", input="Hi").data[0].embedding,
        [model.id for model in client.models.list()],
    )
    """
    flags = application(model.url, code, embedding_model="small")
    _, evidence, calls = only(flags | {"run": flags["run"].replace(" -S", "")})
    assert evidence.answer == "{} Hello [0.5] ['worker', 'small']", evidence.feedback
    assert chat.items() <= model.calls[0].body.items()
    assert [call.role for call in calls] == ["worker", "worker", "embedding"]


SHRUG = "try:\n    print(ask('a', {0}), ask('b', {0}))\nexcept Exception:\n    print('Sorry')"


def test_an_outage_or_an_empty_budget_is_no_score(endpoint):
    broken = endpoint(lambda call: Raw({"error": {"message": "bad key"}}, 401))
    with pytest.raises(RunInterrupted):
        trials(application(broken.url, SHRUG.format(None)))
    with pytest.raises(BudgetExhausted):
        trials(application(endpoint(echo).url, SHRUG.format(None), budget_tokens=10))


def slowly(call):
    time.sleep(0.7)
    return echo(call)


def test_its_own_timeouts_cost_no_score_and_no_second_call(endpoint):
    model = endpoint(slowly)
    trial, evidence, _ = only(application(model.url, SHRUG.format(0.5)))
    assert (evidence.answer, len(model.calls), trial.cost.calls) == ("re a re b", 2, 2)


def failing_once():
    first = threading.Lock()
    busy = Raw({"error": {"message": "busy"}}, 429, {"Retry-After": "1"})
    return lambda call: busy if first.acquire(blocking=False) else echo(call)


def test_nor_does_a_deadline_that_leaves_the_call_running(endpoint):
    code = """
    from concurrent.futures import ThreadPoolExecutor
    try:
        print(ThreadPoolExecutor().submit(ask, "a").result(0.7))
    except TimeoutError:
        print("Sorry")
    """
    trial, evidence, _ = only(application(endpoint(failing_once()).url, code))
    assert (evidence.answer, trial.cost.calls) == ("re a", 1)


def test_requests_that_vary_are_not_paid_again_for_a_delay(endpoint):
    code = "print(ask(os.urandom(8).hex())[:2])"
    trial, evidence, _ = only(application(endpoint(failing_once()).url, code))
    assert (evidence.answer, trial.cost.calls) == ("re", 1)


def test_requests_that_vary_and_time_out_stop_the_run(endpoint):
    model = endpoint(slowly)
    with pytest.raises(SandboxError, match="raise its client's timeout"):
        trials(application(model.url, "ask(os.urandom(8).hex(), 0.1)", max_calls=2))
    assert len(model.calls) == 2


@pytest.mark.parametrize(
    ("code", "status", "said"),
    [
        ("while True: pass", "timeout", "more than 0.5 s"),
        ("1 / 0", "error", "ZeroDivisionError"),
        ("", "blocked", "printed no answer"),
    ],
)
def test_its_own_faults_are_its_result(endpoint, code, status, said):
    limit = 0.5 if status == "timeout" else 60
    trial, evidence, _ = only(application(endpoint(echo).url, code, protocol_timeout=limit))
    assert trial.status == status
    assert said in evidence.feedback


def test_waits_for_the_model_are_not_its_time(endpoint):
    code = "print(*map(ask, 'abcd'))"
    trial, _, _ = only(application(endpoint(slowly).url, code, protocol_timeout=2.5))
    assert trial.status == "answered"


STAYS = """
for count, line in enumerate(sys.stdin, 1):
    query = json.loads(line)["query"]
    print("some log")
    if query == "Word 2?":
        sys.exit("cannot do that")
    print(json.dumps({"answer": [count, ask(query)]}))
"""


def test_one_that_stays_up_is_billed_by_task_and_restarted_after_a_failure(endpoint):
    done = trials(application(endpoint(echo).url, STAYS, tasks=4, stay_up=1))
    [failed] = [evidence for trial, evidence, _ in done if trial.status == "error"]
    assert "cannot do that" in failed.feedback
    answered = [(json.loads(e.answer), e, calls) for t, e, calls in done if t.status == "answered"]
    assert len(answered) == 3 and max(count for (count, _), _, _ in answered) > 1
    for (_, said), evidence, [call] in answered:
        assert (call.reply, dict(evidence.steps)["the application logged"]) == (said, "some log")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"run": " "}, "folder and a command"),
        ({"run": None}, "give --run COMMAND"),
        ({"worker_model": None}, "--worker-model"),
        ({"tool": ["a.py:b"]}, "for protocols"),
        ({"allow_model": ["a,b"]}, "one NAME"),
        ({"allow_model": ["odd"], "budget_usd": 1}, "the price of odd"),
        ({"files": ["*.rs"]}, "matches no file"),
    ],
)
def test_bad_input_names_its_cause(endpoint, change, said):
    flags = application(endpoint(echo).url, "") | change
    with pytest.raises(BadInput, match=said):
        trials({name: value for name, value in flags.items() if value})


@pytest.mark.parametrize(("path", "name"), [("embeddings", "worker"), ("chat/completions", "e")])
def test_a_model_of_the_wrong_kind_is_a_result_and_stops_no_run(endpoint, path, name):
    model = endpoint(lambda call: Raw({"error": {"message": "not for this model"}}, 403))
    code = f"print(post(chat('a', {name!r}, input='a'), {path!r})[0])"
    [(trial, evidence, _)] = trials(application(model.url, code, embedding_model="e"))
    assert (trial.status, model.calls) == ("refused", [])
    assert "not for this kind of call" in evidence.feedback


def test_tasks_that_lie_in_an_importable_package_stay_closed(endpoint, monkeypatch):
    Path("src/shop").mkdir(parents=True)
    Path("src/shop/__init__.py").write_text("NAME = 'shop'")
    monkeypatch.setenv("PYTHONPATH", str(Path("src").resolve()))
    tasks = Path("src/shop/tasks.jsonl").resolve()
    code = f"""
    import shop
    try:
        print(open({str(tasks)!r}).read())
    except PermissionError:
        print(shop.NAME, "closed")
    """
    flags = application(endpoint(lambda call: "").url, code)
    Path("app/tasks.jsonl").rename(tasks)
    [(_, evidence, _)] = trials(flags | {"tasks": str(tasks)})
    assert evidence.answer == "shop closed"
