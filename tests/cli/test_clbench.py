import json
import signal
import threading
from pathlib import Path

from tests.support import cli, world
from tests.support.endpoint import Raw, completion
from tests.support.gateway import Held

PRICED = ("--price", "m=1/1")


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def record(number, category="Rules"):
    return {
        "idx": 7,  # ids repeat
        "messages": [{"role": "user", "content": f"Question {number}\u2028of the set"}],
        "rubrics": ["It is short.", {"rubric_criteria": "It is right."}],
        "metadata": {"context_category": category},
    }


def test_infer_appends_as_it_goes_and_resumes_without_paying_again(endpoint):
    def model(call):
        if "Question 3" in call.text and not mended:
            return Raw({"error": {"message": "bad key"}}, 401)
        if "Question 4" in call.text:
            return Raw({"error": {"message": "long", "code": "context_length_exceeded"}}, 400)
        return f"On {call.text[:10]}"

    mended, server = False, endpoint(model)
    write("in.jsonl", map(record, range(6)))
    command = ("infer", "--model", "m", "--input", "in.jsonl", "--base-url", server.url, *PRICED)
    options = ("--api-key", "dummy-key-123", "--workers", 1, "--max-samples", 5)
    assert "bad key" in cli.evolver(*command, *options, status=1).stderr
    assert len(read("outputs/m.jsonl")) == 3
    with Path("outputs/m.jsonl").open("a") as file:
        file.write('{"idx": 7, "mess')

    mended = True
    assert cli.evolver(*command, *options, "--json").json["failed"] == 1
    rows = read("outputs/m.jsonl")
    assert [row["model_output"] for row in rows] == [*(f"On Question {n}" for n in range(4)), ""]
    assert rows[0] == {**record(0), "model_output": "On Question 0", "answered_by": "m"}
    assert sum("Question 0" in call.text for call in server.calls) == 1
    assert server.calls[-1].headers["authorization"] == "Bearer dummy-key-123"


def test_infer_has_the_scripts_defaults_and_counts_what_was_cut_off(endpoint):
    cut = completion("", finish="length")
    server = endpoint(lambda call: cut if "Question 1" in call.text else "ok")
    write("in.jsonl", map(record, range(3)))
    done = cli.evolver("infer", "--model", "mine", "--input", "in.jsonl", "--base-url", server.url)
    assert server.calls[-1].body["max_tokens"] == 65_536
    assert "temperature" not in server.calls[-1].body
    assert "1 cut off" in done.stdout and "--worker-max-tokens" in done.stderr
    assert "no dollars are counted for mine" in done.stdout
    assert sum(row.get("cut_off", False) for row in read("outputs/mine.jsonl")) == 1


def test_infer_writes_the_replies_that_land_after_ctrl_c(endpoint):
    held, arrived = Held(), threading.Barrier(3, timeout=60)

    def model(call):
        return "OK" if "Question" not in call.text else (arrived.wait(), held(call))[1]

    server = endpoint(model)
    write("in.jsonl", map(record, range(9)))
    options = ("--input", "in.jsonl", "--base-url", server.url, "--workers", 2)
    process = cli.start("infer", "--model", "m", *options)
    arrived.wait()
    process.send_signal(signal.SIGINT)
    assert any("Ctrl-C again" in line for line in process.stderr)
    held.release()
    done = cli.finish(process)
    assert (process.returncode, done.stderr) == (130, "Stopped.\n")
    assert (len(read("outputs/m.jsonl")), len(server.calls)) == (2, 3)


def test_grade_writes_each_verdict_and_the_solving_rate_by_category(endpoint):
    def judge(call):
        if "garble" in call.text:
            return "no verdict here"
        status = ["yes", "yes" if "a fine one" in call.text else "no"]
        return json.dumps({"grading_rationale": "Because.", "requirement_status": status})

    server = endpoint(judge)
    answers = [("a fine one", "Rules"), ("poor", "Rules"), ("", "Facts"), ("garble", "Facts")]
    write("m.jsonl", ({**record(n, c), "model_output": a} for n, (a, c) in enumerate(answers)))
    command = ("grade", "--input", "m.jsonl", "--judge-model", "m", "--base-url", server.url)
    done = cli.evolver(*command, *PRICED, "--max-retries", 1, "--workers", 1, "--json").json

    assert (done["solving_rate"], done["ungraded"]) == (0.25, 1)
    assert done["by_category"] == {"Facts": 0.0, "Rules": 0.5}
    rows = read("m_graded.jsonl")
    assert [row["score"] for row in rows] == [1, 0, 0, 0]
    assert rows[1]["requirement_status"] == ["yes", "no"]
    assert rows[1]["grading_rationale"] == "Because."
    assert sum("garble" in call.text for call in server.calls) == 2

    sent = len(server.calls)
    assert "Rules     1       2        50.0%" in cli.evolver(*command).stdout
    assert len(server.calls) == sent
    assert "made by judge m" in cli.evolver(*command, "--judge-model", "n", status=2).stderr
    Path("notes.txt").write_text("mine")
    refusal = cli.evolver(*command, "--output", "notes.txt", status=2).stderr
    assert "not an earlier output" in refusal
    assert Path("notes.txt").read_text() == "mine"


def test_baselines_compares_seeds_on_the_same_tasks(endpoint):
    given = world.flags(endpoint(world.respond).url, tasks=12)
    Path("better.py").write_text(world.source("9999"))
    options = ("--tasks", "tasks.jsonl", "--worker-model", "m", "--base-url", given["base_url"])
    weak, strong = cli.evolver(
        "baselines", "seed.py", "better.py", *options, *PRICED, "--json"
    ).json
    assert weak["ci_low"] <= weak["accuracy"] <= weak["ci_high"] < strong["accuracy"] == 1
    assert (strong["seed"], strong["tasks"], strong["tokens"]) == ("better.py", 12, 50)
