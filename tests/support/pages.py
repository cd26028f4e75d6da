"""What tests of the report and the live page share."""

import json
import re
import socket
import threading
from contextlib import contextmanager

from tests.support import world
from tests.support.endpoint import completion

MARKUP = '</script><!--<script><img src=x onerror="alert(1)">'
TOKEN = "a-test-token"


def respond_with_markup(call):
    """The world's models, but a wrong answer is markup, and an architect's edit always helps."""
    reply = world.respond(call)
    text = reply["choices"][0]["message"]["content"]
    if text == "unsure":
        return completion(MARKUP, prompt_tokens=40, completion_tokens=10)
    if call.model == "architect" and world.DIAL.search(text):
        digits = world.DIAL.search(text)[1].replace("0", "9", 2)
        source = f"{world.source(digits)}# {MARKUP}\n"
        return completion(f"{MARKUP}\n```python\n{source}```", prompt_tokens=400)
    return reply


def embedded(report):
    """The data in a report's file."""
    return json.loads(re.search(r'id="data">(.*?)</script>', report.read_text("utf-8"))[1])


@contextmanager
def serving(root):
    """The live server in a thread. Gives its address."""
    from evolver.ui.server import server

    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = server(root, TOKEN)
        thread = threading.Thread(target=running.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            running.should_exit = True
            thread.join()
