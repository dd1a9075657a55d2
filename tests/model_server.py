"""A loopback server that answers chat completions as each test tells it to."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    drop: bool = False
    """Close the connection before the body is whole."""


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def stream(*chunks, done=True, drop=False):
    frames = [json.dumps(chunk, ensure_ascii=False) for chunk in chunks] + ["[DONE]"] * done
    return Answer("".join(f"data: {frame}\n\n" for frame in frames).encode(), drop=drop)


def saying(text):
    return stream(delta(content=text), delta("stop"))


def refusing(status, message="no", **headers):
    body = json.dumps({"error": {"message": message}}).encode()
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer(body, status, {"Content-Type": "application/json"} | named)


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = []
        """Given in order; the last repeats."""
        self.requests = []
        self.headers = []
        self.paths = []

    def answer(self, body):
        return self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(body))
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        answer = self.server.answer(body)
        self.send_response(answer.status)
        for name, value in ({"Content-Type": "text/event-stream"} | answer.headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(answer.body) + answer.drop))
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_):
        pass
