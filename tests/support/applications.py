"""Small applications on the standard library, which start in milliseconds."""

import asyncio
import json
import shlex
import sys
import textwrap
from pathlib import Path

from archive.journal import Journal
from evolver.problems import load_problem
from evolver.runs.services import open_services
from evolver.settings.merge import resolve

PYTHON = shlex.quote(sys.executable)

CLIENT = """\
import json, os, socket, sys

URL, KEY = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
PORT = int(URL.rpartition(":")[2].partition("/")[0])


def post(body, path="chat/completions", key=KEY, port=PORT, timeout=None):
    data = json.dumps(body).encode()
    head = f"POST /v1/{path} HTTP/1.0\\r\\nAuthorization: Bearer {key}\\r\\n"
    with socket.create_connection(("127.0.0.1", port), timeout) as line:
        line.sendall(f"{head}Content-Length: {len(data)}\\r\\n\\r\\n".encode() + data)
        head, _, text = line.makefile("rb").read().decode().partition("\\r\\n\\r\\n")
    return int(head.split()[1]), text


def chat(text, model="worker", **more):
    return {"model": model, "messages": [{"role": "user", "content": text}], **more}


def ask(text, timeout=None, **more):
    reply = json.loads(post(chat(text, **more), timeout=timeout)[1])
    return reply["choices"][0]["message"]["content"]


"""


def application(url, code, tasks=1, **more):
    """Write the folder `app`, with its tasks inside, and give the settings."""
    Path("app").mkdir(exist_ok=True)
    Path("app/main.py").write_text(CLIENT + textwrap.dedent(code))
    records = ({"question": f"Word {n}?", "answer": f"word{n}x"} for n in range(tasks))
    Path("app/tasks.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return {
        "initial": "app",
        "run": f"{PYTHON} -S main.py",
        "tasks": "app/tasks.jsonl",
        "base_url": url,
        "worker_model": "worker",
        **more,
    }


def trials(flags):
    """The seed's trial of each task, each with its evidence and its calls."""

    async def run():
        settings = resolve(flags)
        problem = load_problem(settings)
        with Journal.in_memory() as journal:
            async with open_services(settings, problem, journal) as services:
                seed = journal.database.put_text(problem.seed)
                done = await services.trials.run(seed, problem.splits.all)
            return [
                (t, journal.trials.evidence(t.key), [journal.calls.get(key) for key, _ in t.bills])
                for t in done
            ]

    return asyncio.run(run())
