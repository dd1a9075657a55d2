"""Stands between Cockpit and a server, and saves each stream as a recording."""

import itertools
import threading
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def recording(url, folder):
    """Gives a URL to use in place of the server's. Streams go to stream.1.sse and so on."""
    with (
        httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), _Relay) as server,
    ):
        server.client = client
        server.paths = (folder / f"stream.{number}.sse" for number in itertools.count(1))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        asking = self.server.client.stream(self.command, self.path, content=body, headers=headers)
        with asking as response:
            self.send_response(response.status_code)
            for name, value in response.headers.items():
                if name not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            is_stream = "event-stream" in response.headers.get("content-type", "")
            with next(self.server.paths).open("wb") if is_stream else nullcontext() as file:
                for chunk in response.iter_raw():
                    self.wfile.write(chunk)
                    if file:
                        file.write(chunk)

    do_GET = do_POST = do_OPTIONS = do_HEAD = relay

    def log_message(self, *_):
        pass
