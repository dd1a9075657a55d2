"""The real app, driven by keys. `make snapshots` accepts a change."""

from functools import partial

import pytest

from tests.scenes import (
    LARGE,
    SMALL,
    Approvals,
    Failure,
    Idle,
    Inbox,
    MidRun,
    Replay,
    Settled,
    drawn,
)

CASES = {
    "empty": (Idle, []),
    "mid_run": (MidRun, []),
    "mid_run_child": (MidRun, ["down", "enter"]),
    "settled": (Settled, ["tab", "end"]),
    "settled_child_unfolded": (Settled, ["enter", "o"]),
    "parent_state": (Settled, ["s"]),
    "failed_child": (Failure, ["down", "enter"]),
    "langgraph_paused": (partial(Replay, "interrupt-paused"), []),
    "waiting": (Approvals, []),
    "approval": (Approvals, ["a"]),
    "approval_edit": (Approvals, ["a", "e"]),
    "retained": (Inbox, ["down", "enter"]),
    "retained_delete": (Inbox, ["d"]),
    "help": (Idle, ["f1"]),
}


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "140x40"])
@pytest.mark.parametrize("case", CASES)
def test_screen(snap_compare, case, size):
    make, keys = CASES[case]
    scene = make()

    async def play(pilot):
        await scene.play(pilot)
        await pilot.press(*keys)
        await drawn(pilot)

    assert snap_compare(scene.app, terminal_size=size, run_before=play)
