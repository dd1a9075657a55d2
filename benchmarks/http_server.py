"""A model server on loopback. `/N/v1` streams N tokens, at 50 a second and one to a chunk."""

import asyncio
import json
import random
import threading
from contextlib import contextmanager

TOKEN_SECONDS = 0.02
_HEAD = (
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
    b"transfer-encoding: chunked\r\nconnection: close\r\n\r\n"
)


def _chunk(data):
    frame = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(frame), frame)


def _completion(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    body = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    return _chunk(json.dumps(body | {"choices": [choice]}))


class Server:
    def __init__(self):
        self.port = None
        self.ended_at = None
        """When the last reply ended, by the monotonic clock."""
        self._phases = random.Random(0)

    def url(self, tokens):
        return f"http://127.0.0.1:{self.port}/{tokens}/v1"

    async def answer(self, reader, writer):
        loop = asyncio.get_running_loop()
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        if not head.startswith(b"post"):
            writer.close()
            return
        await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        writer.write(_HEAD + _completion({"role": "assistant"}))
        token = _completion({"content": "tok "})
        # Real replies do not keep step with each other.
        began = loop.time() + self._phases.uniform(0, TOKEN_SECONDS)
        for number in range(int(head.split(b"/")[1])):
            await asyncio.sleep(began + number * TOKEN_SECONDS - loop.time())
            writer.write(token)
        writer.write(_completion({}, "stop") + _chunk("[DONE]") + b"0\r\n\r\n")
        self.ended_at = loop.time()
        writer.close()


@contextmanager
def serving():
    server = Server()
    loop = asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(server.answer, "127.0.0.1", 0))
    server.port = listener.sockets[0].getsockname()[1]
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(listener.close)
