"""The one fake of the tests: a remote model, over loopback HTTP."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body.get("model")

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def text(self):
        return "\n".join(str(message["content"]) for message in self.messages)


@dataclass
class Raw:
    """A reply given byte for byte. `body` is JSON data, bytes, or an iterator of chunks."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, *, prompt_tokens=10, completion_tokens=5, finish="stop"):
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {**usage, "total_tokens": prompt_tokens + completion_tokens},
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        data = self.rfile.read(length)
        if len(data) < length:  # the client was killed while it sent
            self.close_connection = True
            return
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(data))
        self.server.calls.append(call)
        reply = self.server.respond(call)
        if isinstance(reply, str):
            reply = completion(reply)
        self._send(reply if isinstance(reply, Raw) else Raw(reply))

    def _send(self, reply):
        body = reply.body
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        if isinstance(body, bytes):
            self.send_header("Content-Length", str(len(body)))
            body = [body]
        else:
            self.send_header("Connection", "close")
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass


class Endpoint(ThreadingHTTPServer):
    """`respond(call)` returns the reply's text, a whole JSON body, or a `Raw`."""

    request_queue_size = 256

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.calls = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()
