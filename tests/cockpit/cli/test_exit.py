"""The command ends when its run does, whatever a tool has left behind."""

import pytest

from tests.commands import fresh_cockpit

TEAM = """
model: script:script.yaml
root: a
limits: {tool_seconds: 0.2}
agents:
  a: {instruction: Work., tools: ["tools.py:fetch"]}
"""
PRELUDE = """
import asyncio, atexit, pathlib, threading, time
atexit.register(pathlib.Path("cleaned up").touch)
"""
STUCK_TOOLS = {
    "the loop's executor": "async def fetch(): await asyncio.to_thread(time.sleep, 600)",
    "a thread of its own": """
def fetch():
    threading.Thread(target=time.sleep, args=(600,), daemon=False).start()
""",
    "a task that ignores cancellation": """
async def stubborn():
    while True:
        try:
            await asyncio.sleep(600)
        except asyncio.CancelledError:
            pass

async def fetch():
    fetch.task = asyncio.create_task(stubborn())
""",
}


@pytest.mark.parametrize("stuck_in", STUCK_TOOLS)
def test_the_command_exits_with_its_status_and_runs_exit_handlers(stuck_in, folder):
    (folder / "team.yaml").write_text(TEAM)
    (folder / "tools.py").write_text(PRELUDE + STUCK_TOOLS[stuck_in])
    (folder / "script.yaml").write_text("{pace: 0, replies: {a: [{call: fetch}, {error: No.}]}}")
    done = fresh_cockpit("run", "team.yaml", "go")
    assert done.returncode == 1
    assert "Run error" in done.stdout
    assert (folder / "cleaned up").exists()
