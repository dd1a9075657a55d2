"""Textual's own widgets. Usage: transcript MESSAGES | tree CHILDREN"""

import asyncio
import os
import sys

from textual.app import App
from textual.containers import VerticalScroll
from textual.widgets import Markdown, Tree

from benchmarks.measure import finish
from benchmarks.screen_rig import (
    SIZE,
    STREAMED_MESSAGES,
    Serialising,
    frame_cost,
    message,
    paced,
    settle,
    stalls,
)


class Stock(Serialising, App):
    pass


async def transcript(app, history):
    await app.mount(view := VerticalScroll())
    await view.mount_all(Markdown(message(number)) for number in range(history))
    view.anchor()
    await settle()
    async with stalls() as found:
        for number in range(history, history + STREAMED_MESSAGES):
            await view.mount(markdown := Markdown())
            stream = Markdown.get_stream(markdown)
            async for token in paced(message(number)):
                await stream.write(token)
            await stream.stop()
    finish(stall_ms=max(found))


async def tree(app, children):
    await app.mount(widget := Tree("root"))
    rows = [widget.root.add_leaf(f"child{number}") for number in range(children)]
    widget.root.expand()

    def change(tick):
        for number, row in enumerate(rows):
            row.set_label(f"child{number} running {tick}")

    frame_ms, change_ms = await frame_cost(app, change)
    finish(frame_ms=frame_ms, change_ms=change_ms)


async def main(case, size):
    async with (app := Stock()).run_test(size=SIZE):
        await {"transcript": transcript, "tree": tree}[case](app, int(size))
        os._exit(0)  # To take down so many widgets takes minutes.


asyncio.run(main(*sys.argv[1:]))
