"""Saves pictures of the real app. Usage: python -m tests.screenshots FOLDER"""

import asyncio
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.scenes import LARGE, SMALL, Approvals, Inbox, MidRun, Replay, Settled, drawn, running
from tests.support import DRIFT_EXAMPLE

SHOTS = {
    "running": (MidRun, (120, 28), []),
    "settled": (Settled, LARGE, []),
    "child": (Settled, (120, 34), ["enter", "n", "n", "space"]),
    "approval": (Approvals, (120, 28), ["a"]),
    "retained": (Inbox, (120, 30), ["down", "enter"]),
    "small": (MidRun, SMALL, []),
    "saw": (partial(Replay, DRIFT_EXAMPLE), (120, 10), ["down", "v"]),
    "timeline": (Settled, (120, 14), ["t", "f9"]),
    "langgraph": (partial(Replay, "task-nested"), (120, 28), ["s"]),
}


async def save(folder):
    folder.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    for name, (scene, size, keys) in SHOTS.items():
        with tempfile.TemporaryDirectory() as home:
            os.environ["COCKPIT_HOME"] = home
            async with running(scene(), size) as pilot:
                await pilot.press(*keys)
                await drawn(pilot)
                picture = pilot.app.export_screenshot(simplify=True)
        (folder / f"{name}.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(save(Path(sys.argv[1])))
