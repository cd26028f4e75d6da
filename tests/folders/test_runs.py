"""Whole runs on folders, with a scripted architect."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import evolver
from evolver.runs import session
from tests.support import cli, programs, world
from tests.support.folders import PYTHON, architect, contents, edit, flags, write

SUM = {
    "src/a.txt": "# first\n1\n",
    "src/b.txt": "# second\n2\n",
    "score.sh": "grep -h bug src/* && exit 3\ncat src/* | awk '{ n += $1 } END { print n }'\n",
    "notes.md": "A sum.\n",
}


def on_the_sum(settings, **more):
    write("project", SUM)
    return world.start(flags("sh score.sh", files=["src/*"], **settings | more))


@pytest.mark.parametrize(
    "reply",
    [
        edit("src/a.txt", 1, 5) + edit("src/b.txt", 2, 7),
        f"```\n{edit('src/a.txt', 1, 5)}```\n**File: `./src/b.txt`**\n\n```text\n# second\n7\n```",
        f"First this:\n{edit('', 1, 5)}\nAnd, in the other file:\n{edit('', 2, 7)}",
        "```diff\ndiff --git a/src/a.txt b/src/a.txt\n--- a/src/a.txt\n+++ b/src/a.txt\n"
        "@@ -1,2 +1,2 @@\n # first\n-1\n+5\n"
        "--- a/src/b.txt\n+++ b/src/b.txt\n@@ -2 +2 @@\n-2\n+7\n```",
        "--- /dev/null\n+++ b/src/c.txt\n@@ -0,0 +1 @@\n+9\n",
        "Such as:\n```\n100\n```\n### src/c.txt\n```\n9\n```",
    ],
)
def test_each_way_to_write_an_edit(endpoint, reply):
    settings, _ = architect(endpoint, reply)
    assert on_the_sum(settings, repairs=0).best_accuracy == 12


def test_what_may_not_change_is_sent_back(endpoint):
    replies = [edit("score.sh", "exit 3", "echo 99"), "../out.txt\n```\n9\n```"]
    replies += ["score.sh\n```\necho 99\n```", edit("src/a.txt", 1, 2)]
    settings, asked = architect(endpoint, *replies)
    assert on_the_sum(settings, population_size=1, repairs=3).best_accuracy == 4
    causes = ("score.sh is not among the files", "not a plain path", "score.sh is frozen")
    assert all(cause in request for cause, request in zip(causes, asked[1:], strict=True))
    assert not list(Path().rglob("out.txt"))


def test_a_run_repairs_resumes_and_explains_itself(endpoint):
    failing = edit("src/a.txt", 1, "10\nbug here") + "src/c.txt\n```\n100\n```"
    replies = (failing, edit("src/a.txt", "bug here", "0"), edit("src/b.txt", 2, 20))
    settings, asked = architect(endpoint, *replies)
    result = on_the_sum(settings, population_size=1)
    assert "* src/a.txt" in asked[0] and "awk" in asked[0]  # the map, and the frozen script
    assert "exited with status 3\nbug here" in asked[1]
    assert (result.best_accuracy, result.candidates, result.best_path.name) == (112, 2, "best")
    assert contents("project") == {path: text.encode() for path, text in SUM.items()}

    # The user takes the patch and moves on, and the run goes on from its own copy.
    subprocess.run(["git", "apply", "../run/best.patch"], cwd="project", check=True)
    assert contents("project") == contents("run/best")
    write(".", {"project/notes.md": "Changed.", "run/best/mine": "kept"})
    told = []
    resumed = asyncio.run(session.resume(Path("run"), {"generations": 2}, told.append))
    assert resumed.best_accuracy == 130 and "notes.md changed meanwhile" in str(told)
    assert Path("run/best/notes.md").read_text() == "A sum.\n" and Path("run/best/mine").exists()

    with evolver.open_run("run") as run:
        authors = {(row["file"], row["text"]): row["intent"] for row in run.blame()}
        assert run.diff()["diff"] == Path("run/best.patch").read_text()
    assert (authors["src/c.txt", "100"], authors["src/b.txt", "20"]) == ("step 1", "step 3")
    shutil.rmtree("project")
    found = cli.evolver("explain", "run", "--json").json
    assert [row["worth"] for row in found["edits"]] == [109, 18]
    assert Path("run/minimal.patch").read_text() == Path("run/best.patch").read_text()
    asyncio.run(session.replay(Path("run")))


def test_a_mended_benchmark_scores_the_candidates_again(endpoint):
    settings, _ = architect(endpoint, edit("src/a.txt", 1, 5), edit("src/b.txt", 2, 3))
    on_the_sum(settings, population_size=1)
    write("project", {"score.sh": SUM["score.sh"].replace("print n", "print 10 * n")})
    assert world.resume(generations=2).best_accuracy == 80


def test_siblings_that_change_different_files_are_joined(endpoint):
    settings, _ = architect(endpoint, edit("src/a.txt", 1, 5), edit("src/b.txt", 2, 6))
    assert on_the_sum(settings, lookahead=2).best_accuracy == 11


def test_the_offline_architect_tunes_a_folder_under_grants(monkeypatch):
    monkeypatch.setenv("TARGET", "9")
    score = "import a, b, os; print(-abs(a.X + b.Y - int(os.environ['TARGET'])))"
    write("project", {"a.py": "X = 1.5\n", "b.py": "Y = 2.5\n", "score.py": score})
    given = ("--files", "?.py", "--evaluate", f"{PYTHON} score.py", "--allow-env", "TARGET")
    done = cli.evolver(
        "program", "project", *given, "--generations", 2, "--run-dir", "run", "--json"
    )
    assert done.json["best_accuracy"] > -5 and "Grants: --allow-env TARGET" in done.stderr
    assert "--allow-env TARGET" in Path("run/report.html").read_text()


def test_one_file_with_a_command_and_held_out_instances(endpoint):
    write("project", {"factor.txt": "1\n", "i.jsonl": "".join(f"{n}\n" for n in range(1, 31))})
    settings, _ = architect(endpoint, "```\n2\n```")
    more = {"initial": "project/factor.txt", "instances": "project/i.jsonl"}
    result = world.start(flags("echo $(( $(cat) * $(cat factor.txt) ))", **settings | more))
    assert result.holdout.verdict == "improved" and result.holdout.tasks > 1
    assert result.best_path.read_text() == Path("run/best/factor.txt").read_text() == "2\n"


def test_a_folder_is_scored_on_a_cluster(endpoint):
    pytest.importorskip("distributed")
    from tests.support.dask_cluster import DaskCluster

    settings, _ = architect(endpoint, edit("src/a.txt", 1, 5))
    with DaskCluster(1) as cluster:
        assert on_the_sum(settings, cluster=cluster.address).best_accuracy == 7


WARM = """
    def score(program, best_answer):
        found = (best_answer or []) + [program.value()]
        return {"score": sum(found), "answer": found}
"""


def test_a_warm_start_goes_on_from_the_best_answer(endpoint):
    replies = (f"```python\n{programs.program(f'return {n}')}```" for n in (2, -9, 3))
    settings, _ = architect(endpoint, *replies)
    result = world.start(programs.task(WARM, programs.program("return 1"), **settings))
    assert result.best_accuracy == 6
    assert json.loads(Path("run/best_answer.json").read_text()) == [1, 2, 3]
    asyncio.run(session.replay(Path("run")))


def test_a_command_asks_for_a_warm_start_by_naming_it(endpoint):
    write("project", {"src/step": "1\n"})
    command = 'n=$(( $(cat "$EVOLVER_BEST_ANSWER") + $(cat src/step) )); '
    command += """echo '{"score": '$n', "answer": '$n'}'"""
    settings, _ = architect(endpoint, "```\n10\n```", "```\n5\n```")
    assert world.start(flags(command, files=["src"], **settings)).best_accuracy == 16


def test_a_mean_score_is_warned_of():
    evaluator = "def evaluate(path): return {'accuracy': 1, 'size': 9, 'eval_time': 3}"
    told = []
    world.start(programs.task(evaluator, generations=0), told.append)
    assert "the score is the mean of accuracy, size." in str(told)


def test_the_architects_prompt_keeps_its_bound_on_a_large_project(endpoint):
    files = {f"src/m{n}.txt": f"# line of {n}\n" * 300 for n in range(60)}
    write("project", files | {f"tests/test_{n}.sh": "true\n" * 9000 for n in range(20)})
    settings, asked = architect(endpoint, edit("src/a.txt", 1, 5))
    assert on_the_sum(settings, prompt_chars=30_000).best_accuracy == 7
    assert len(asked[0]) <= 30_000 and "* src/m59.txt" in asked[0] and "# line of" in asked[0]
