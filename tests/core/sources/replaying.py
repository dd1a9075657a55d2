"""Replays recordings, and streams that a test makes up."""

import json

from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.transcript import Notice
from tests.support import RECORDINGS, report_of, texts


def recording(name):
    path = RECORDINGS / name
    return path if path.exists() else RECORDINGS / f"{name}.sse"


async def view_of(*paths, nodes=()):
    view = RunView(nodes)
    await FileDriver(paths).open(view.apply)
    return view


async def replay(name, nodes=()):
    return report_of(await view_of(recording(name), nodes=nodes))


def data_frames(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def markers(messages, role=None):
    return [text.split()[0] for text in texts(messages, role) if text]


def notices(view):
    return [item.text for item in view.parent.transcript.items if isinstance(item, Notice)]
