"""A real HTTP server on loopback, driven by a function.

    with FakeServer(lambda request: {"answer": request.json["question"]}) as server:
        call(f"{server.url}/ask")
    assert server.requests[0].path == "/ask"

The function returns JSON-ready data, a `Reply`, `events(...)`, or a fault: `hang`, `drip`, `reset`,
`cut_short`, `html`, `endless`, `redirect(...)` or `rate_limited(...)`. It runs on the connection's
own thread, so it may sleep. `refused_url()` is an address where nothing listens.
"""

import atexit
import json
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat


@dataclass
class Request:
    """What arrived. `number` counts from 1, and `headers` ignores case."""

    number: int
    method: str
    path: str
    query: str
    headers: Message
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """A whole reply. Text and bytes are sent as they are, and anything else as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)

    def __call__(self, connection):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body), **self.headers}
        connection.wfile.write(_head(self.status, headers) + body)


def _head(status, headers):
    lines = [f"HTTP/1.1 {status} -", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def pieces(chunks, pause_s=0.0, content_type="application/json"):
    """Send bytes piece by piece, then close the connection."""

    def act(connection):
        connection.close_connection = True
        connection.wfile.write(_head(200, {"Content-Type": content_type, "Connection": "close"}))
        for chunk in chunks:
            if connection.server.stopping.wait(pause_s):
                return
            connection.wfile.write(chunk)

    return act


def events(items, done=True, pause_s=0.0):
    """Stream JSON-ready items as server-sent events."""
    lines = [json.dumps(item) for item in items] + ["[DONE]"] * done
    return pieces([f"data: {line}\n\n".encode() for line in lines], pause_s, "text/event-stream")


def hang(connection):
    connection.close_connection = True
    connection.server.stopping.wait()


def reset(connection):
    connection.close_connection = True
    connection.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.request.close()


def cut_short(connection):
    connection.close_connection = True
    connection.wfile.write(_head(200, {"Content-Length": 1000}) + b'{"answer": "ha')


def redirect(location):
    return Reply(status=307, headers={"Location": location})


def rate_limited(retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return Reply({"error": {"message": "Rate limit reached"}}, 429, headers)


drip = pieces(repeat(b" "), pause_s=0.02)
endless = pieces(repeat(b'data: {"text": "' + b"x" * 65_000 + b'"}\n\n'))
html = Reply("<html><body>Please sign in</body></html>", headers={"Content-Type": "text/html"})

_unlistening = socket.socket()
atexit.register(_unlistening.close)


def refused_url():
    """Return an address that refuses connections. Its port stays ours, so nothing else gets it."""
    if not _unlistening.getsockname()[1]:
        _unlistening.bind(("127.0.0.1", 0))
    return f"http://127.0.0.1:{_unlistening.getsockname()[1]}"


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.request)
        with suppress(OSError):  # the client went away
            super().handle()

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        server = self.server
        with server.lock:
            number = len(server.requests) + 1
            request = Request(number, self.command, path, query, self.headers, body, time.time())
            server.requests.append(request)
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        try:
            action = server.handler(request)
        finally:
            with server.lock:
                server.active -= 1
        (action if callable(action) else Reply(action))(self)

    do_HEAD = do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass


class FakeServer(ThreadingHTTPServer):
    """Serves inside a `with` block. `most_active` is the most requests handled at once."""

    request_queue_size = 1024

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.handler = handler
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.connections = [], set()
        self.active = self.most_active = 0
        self.lock, self.stopping = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
