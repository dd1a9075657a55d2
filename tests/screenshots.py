"""Saves pictures of the real app. Usage: python -m tests.screenshots FOLDER"""

import asyncio
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.scenes import Approvals, Inbox, Replay, Settled, drawn, running
from tests.story import tell
from tests.support import DRIFT_EXAMPLE

SHOTS = {
    "child": (Settled, (120, 34), ["enter", "n", "n", "space"]),
    "approval": (Approvals, (120, 28), ["a"]),
    "retained": (Inbox, (120, 30), ["down", "enter"]),
    "saw": (partial(Replay, DRIFT_EXAMPLE), (120, 10), ["down", "v"]),
    "trace": (partial(Replay, DRIFT_EXAMPLE.with_name("pydantic-ai"), ".jsonl"), (120, 26), []),
    "timeline": (Settled, (120, 14), ["t", "f9"]),
}
FROM_THE_STORY = {"wall": (120, 30), "finding": (120, 8), "diff": (130, 30)}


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
    for name, size in FROM_THE_STORY.items():
        with tempfile.TemporaryDirectory() as home:
            os.environ["COCKPIT_HOME"] = home
            await tell(size, partial(_save_moment, folder / f"{name}.svg"))


def _save_moment(path, moment, app):
    if moment == path.stem:
        path.write_text(app.export_screenshot(simplify=True), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(save(Path(sys.argv[1])))
