"""A loopback server that plays LangGraph, ADK or AG-UI as badly as a test asks."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DETECTION = {
    "langgraph": {
        "GET /info": {"flags": {}},
        "POST /assistants/search": [{"assistant_id": "1", "name": "lead"}],
        "POST /threads": {},
    },
    "adk": {"GET /list-apps": ["lead"], "POST /apps/lead/users/user/sessions": {}},
    "ag-ui": {},
}


class FakeServer(ThreadingHTTPServer):
    """It is found out as `source`, and gives every run the reply that was set."""

    def __init__(self, source):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.source = source
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.headers = []
        self.bodies = []
        self.closing = threading.Event()
        self.reply(200, b"")

    def reply(self, status, body, kind="text/event-stream", then="close", **headers):
        """`then` it may `close` in good order, `die`, `hang`, or `repeat` the body for ever."""
        self.to_run = status, body, {"Content-Type": kind} | headers, then

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.bodies.append(json.loads(body or "null"))
        self.server.headers.append(self.headers)
        known = DETECTION[self.server.source]
        route = f"{self.command} {self.path.partition('?')[0]}"
        if route in known:
            self._send(200, json.dumps(known[route]).encode(), {}, "close")
        elif self.command == "POST":
            self._send(*self.server.to_run)
        else:
            self._send(405 if route == "GET /" and not known else 404, b"", {}, "close")

    do_GET = do_OPTIONS = do_POST

    def _send(self, status, body, headers, then):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if then == "repeat":
            self.end_headers()
            with suppress(ConnectionError):
                while not self.server.closing.is_set():
                    self.wfile.write(body)
            return
        self.send_header("Content-Length", str(len(body) + (then != "close")))
        self.end_headers()
        self.wfile.write(body)
        if then == "hang":
            self.server.closing.wait()

    def log_message(self, *_):
        pass
