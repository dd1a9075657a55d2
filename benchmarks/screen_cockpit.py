"""The whole app. Usage: transcript MESSAGES | tree CHILDREN | code LINES"""

import asyncio
import inspect
import sys
import time
from pathlib import Path

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.driver import About, Recording
from agent_cockpit.core.messages import Message
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.process import tune_process
from benchmarks.measure import expect, finish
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


class Fed(Recording):
    about = About("cockpit", "bench", "root")

    async def open(self, sink, attended):
        sink(ev.RunStarted(time=time.time()))


class Measured(Serialising, CockpitApp):
    CSS_PATH = Path(inspect.getfile(CockpitApp)).with_name("app.tcss")


def shows(pane, text):
    return any(text in pane.render_line(y).text for y in range(pane.size.height))


async def transcript(app, history):
    for number in range(history):
        said = Message(str(number), "assistant", "root", message(number))
        app.take_event(ev.MessageDone(message=said))
    await settle()
    async with stalls() as found:
        for number in range(history, history + STREAMED_MESSAGES):
            async for token in paced(message(number)):
                app.take_event(ev.Delta(author="root", message_id=str(number), text=token))
            app.take_event(ev.DeltasEnded(message_id=str(number)))
    expect("last messages", shows(app.panes.reader.parent_pane, f"child {number}b"), True)
    finish(stall_ms=max(found))


async def tree(app, children):
    branches = [(Segment("group", "arms"), Segment("branch", f"child{n}")) for n in range(children)]

    def change(tick):
        now = time.time()
        for number, branch in enumerate(branches):
            app.take_event(
                ev.Delta(branch=branch, time=now, message_id=str(number), text=f"w{tick} ")
            )

    change("")
    frame_ms, change_ms = await frame_cost(app, change)
    expect("last words", shows(app.panes.sidebar, "w29"), True)
    finish(frame_ms=frame_ms, change_ms=change_ms)


async def code(app, lines):
    """Each frame adds a line, over one whole cycle of the lines that are drawn together."""

    def add(text):
        app.take_event(ev.Delta(author="root", message_id="code", text=text))

    def line(number):
        return f"    total_{number} = compute(values[{number}], 'label') + {number}  # running\n"

    add("```python\n" + "".join(map(line, range(lines - 40))))
    frame_ms, _ = await frame_cost(app, lambda tick: add(line(lines - 40 + tick)), seconds=4)
    expect("last lines", shows(app.panes.reader.parent_pane, f"total_{lines - 1}"), True)
    finish(frame_ms=frame_ms)


async def main(case, size):
    async with (app := Measured(Fed(), RunView())).run_test(size=SIZE):
        await settle()
        await {"transcript": transcript, "tree": tree, "code": code}[case](app, int(size))


if __name__ == "__main__":
    tune_process()
    asyncio.run(main(*sys.argv[1:]))
