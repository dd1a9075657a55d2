"""Runs an app with no terminal, and makes it pay for each frame as a terminal would."""

import asyncio
import re
import time
from contextlib import asynccontextmanager

from textual._compositor import CompositorUpdate

SIZE = (160, 48)
STREAMED_MESSAGES = 10
_TOKENS_PER_SECOND = 200
_HEARTBEAT = 0.005


class Serialising:
    frames_drawn = 0

    def _display(self, screen, renderable):
        if isinstance(renderable, CompositorUpdate) and not self._batch_count:
            renderable.render_segments(self.console)
            self.frames_drawn += 1
            self.on_frame()
        super()._display(screen, renderable)

    def on_frame(self):
        pass


def message(number):
    """About 90 tokens. Every fourth ends in a code block."""
    text = (
        f"Step {number}: I read **the parser** and found that `load_{number}` retries on every "
        "error, so one bad record holds up the whole batch. The safest change is to "
        "retry on timeouts only and to report the rest, as the "
        "[design note](https://example.invalid/note) suggests. Two children will check "
        "this in parallel while I go through the remaining call sites and their tests.\n\n"
        f"- child {number}a reads the callers and lists each one that relies on a retry\n"
        f"- child {number}b writes a failing test for the bad record\n\n"
    )
    code = f"```python\ndef load_{number}(path):\n    return parse(path, retries=0)\n```\n"
    return text + code if number % 4 == 0 else text


async def paced(text):
    """On a fixed schedule, so that a slow screen gets a backlog, as it would from a socket."""
    due = time.monotonic()
    for token in re.findall(r"\S+\s*", text):
        due += 1 / _TOKENS_PER_SECOND
        if (wait := due - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        yield token


@asynccontextmanager
async def stalls():
    """The milliseconds of CPU between heartbeats, which leaves out other processes."""
    found = []

    async def heartbeat():
        while True:
            before = time.process_time()
            await asyncio.sleep(_HEARTBEAT)
            found.append((time.process_time() - before) * 1000)

    task = asyncio.create_task(heartbeat())
    yield found
    await asyncio.sleep(0.2)
    task.cancel()


async def settle():
    while True:
        before = time.process_time()
        await asyncio.sleep(0.15)
        if time.process_time() - before < 0.04:
            return


async def frame_cost(app, change, seconds=3):
    """CPU milliseconds a frame, while `change` is called ten times a second."""
    await settle()
    start = time.process_time()
    changing = 0
    ticks = seconds * 10
    drawn_before = app.frames_drawn
    for tick in range(ticks):
        before = time.process_time()
        change(tick)
        changing += time.process_time() - before
        await asyncio.sleep(0.1)
    total = time.process_time() - start
    frames = app.frames_drawn - drawn_before
    return (total - changing) * 1000 / frames, changing * 1000 / ticks
