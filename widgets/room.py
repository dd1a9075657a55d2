"""Decides which panes a terminal has room for, and how tall the wall is."""

from dataclasses import dataclass

from textual.geometry import Size

from agent_cockpit.widgets.children.wall import LEAST_HEIGHT

WIDE = 180
"""From so many columns there is one more pane, which follows the selection."""
_NARROW = 110
"""Below so many columns, a pane with nothing of its own to show is left out."""
_TRANSCRIPT_FRAME = 2
_STEP = 3
"""The wall gives way by so many lines at a time, so that its tiles seldom change."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Needs:
    """All that the sharing of room depends on."""

    size: Size
    transcript_lines: int
    has_tiles: bool
    parent_waits: bool
    has_children: bool
    tree_says_more: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Room:
    wall_height: int
    """0 if there is no wall."""
    shows_sidebar: bool
    shows_tree: bool
    shows_details: bool


def share_room(needs: Needs) -> Room:
    is_narrow = needs.size.width < _NARROW
    return Room(
        wall_height=_wall_height(needs),
        shows_sidebar=needs.has_children or not is_narrow,
        shows_tree=needs.tree_says_more or not is_narrow,
        shows_details=needs.size.width >= WIDE,
    )


def _wall_height(needs: Needs) -> int:
    """What the transcript leaves over. While the parent waits, it keeps at most a third."""
    if not needs.has_tiles:
        return 0
    height = needs.size.height
    transcript = max(needs.transcript_lines, 1) + _TRANSCRIPT_FRAME
    if needs.parent_waits:
        transcript = min(transcript, max(height // 3, LEAST_HEIGHT))
    wall = (height - transcript) // _STEP * _STEP
    return wall if wall >= LEAST_HEIGHT else 0
