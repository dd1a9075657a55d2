"""The real app, driven by keys. `make snapshots` accepts a change."""

import asyncio
from functools import partial

import pytest

from agent_cockpit.app.comparison import ComparisonApp
from agent_cockpit.app.picker import Choice, Picker
from agent_cockpit.app.preferences import save_preference
from agent_cockpit.core.analysis.diff.comparison import compare
from tests.cockpit.app.piloting import QuickPilot
from tests.core.sources.replaying import recording, view_of
from tests.scenes import (
    LARGE,
    SMALL,
    WIDE,
    Approvals,
    Failure,
    Idle,
    Inbox,
    MidRun,
    PingPong,
    Replay,
    Settled,
    Stuck,
    drawn,
)
from tests.support import DRIFT_EXAMPLE

DRIFTED = partial(Replay, DRIFT_EXAMPLE)
NESTED = partial(Replay, "task-nested")
CASES = {
    "empty": (Idle, []),
    "prompt": (Idle, [*"Two", "ctrl+j", *"lines"]),
    "mid_run": (MidRun, []),
    "wall_off": (MidRun, ["W"]),
    "crowded_wall": (Stuck, []),
    "ping_pong": (PingPong, []),
    "mid_run_child": (MidRun, ["down", "enter"]),
    "settled": (Settled, ["tab", "end"]),
    "settled_child_unfolded": (Settled, ["enter", "o"]),
    "parent_state": (Settled, ["s"]),
    "maximised": (Settled, ["shift+tab", "k", "z"]),
    "failed_child": (Failure, ["down", "enter"]),
    "langgraph_paused": (partial(Replay, "interrupt-paused"), []),
    "waiting": (Approvals, []),
    "approval": (Approvals, ["a"]),
    "approval_edit": (Approvals, ["a", "ctrl+e"]),
    "approval_deny": (Approvals, ["a", "ctrl+n"]),
    "retained": (Inbox, ["down", "enter"]),
    "retained_delete": (Inbox, ["ctrl+d"]),
    "quiet_filter": (Stuck, ["f", "f"]),
    "timeline": (MidRun, ["t"]),
    "timeline_untimed": (NESTED, ["t"]),
    "saw": (Failure, ["shift+tab", "v"]),
    "saw_adk": (DRIFTED, ["down", "v"]),
    "saw_brief": (NESTED, ["v"]),
    "why_child": (NESTED, ["down", "w"]),
    "why_message": (Settled, ["shift+tab", *"kkkw"]),
    "visits": (Settled, ["V"]),
    "cost": (Settled, ["$"]),
    "findings": (DRIFTED, ["!"]),
    "findings_none": (Idle, ["f4"]),
    "search": (Settled, ["/", *"moon"]),
    "past": (NESTED, [*"<<<<<<<<"]),
    "first_error": (partial(Replay, "child-raises"), ["e"]),
    "palette": (Idle, ["ctrl+p"]),
    "help": (Idle, ["f1"]),
}
LOOKS = pytest.mark.parametrize(
    ("size", "theme"), [(SMALL, "dark"), (LARGE, "light")], ids=["80x24-dark", "140x40-light"]
)


def picker():
    rows = [
        ("tides-4f2a1c", "success", "2026-03-02 09:14"),
        ("notices", "interrupted", "2026-03-01 17:40"),
    ]
    return Picker(
        "threads", [*(Choice(row[0], *row) for row in rows), Choice("", "demo tides", "new")]
    )


@LOOKS
@pytest.mark.parametrize("case", CASES)
def test_screen(snap_compare, case, size, theme):
    save_preference("theme", theme)
    assert matches(snap_compare, *CASES[case], size)


def matches(snap_compare, make, keys, size):
    scene = make()
    scene.app.NOTIFICATION_TIMEOUT = 600  # A busy machine must still catch a toast.
    # A tile keeps the place that it first got, so frames on the way would leave a trace.
    scene.app.frames.note_event = lambda event: None

    async def play(_):
        pilot = QuickPilot(scene.app)
        await scene.play(pilot)
        await pilot.press(*keys)
        await drawn(pilot)

    return snap_compare(scene.app, terminal_size=size, run_before=play)


@LOOKS
def test_picker(snap_compare, size, theme):
    save_preference("theme", theme)
    assert snap_compare(picker(), terminal_size=size, press=["down"])


@LOOKS
def test_comparison(snap_compare, size, theme):
    save_preference("theme", theme)
    views = [asyncio.run(view_of(recording(name))) for name in ("adk/seed-workflow", DRIFT_EXAMPLE)]
    assert snap_compare(ComparisonApp(compare(*views), "fixed", "drifted"), terminal_size=size)


WIDE_CASES = {
    "request": (MidRun, []),
    "visit": (Settled, ["]"]),
    "state": (Settled, ["]", "]"]),
    "timeline": (MidRun, ["]", "]", "]"]),
    "pinned": (Stuck, ["end", "up", "up", "P"]),
}


@pytest.mark.parametrize("case", WIDE_CASES)
def test_wide_screen(snap_compare, case):
    save_preference("theme", "light" if case == "visit" else "dark")
    assert matches(snap_compare, *WIDE_CASES[case], WIDE)
