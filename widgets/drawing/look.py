"""Colours, glyphs and the drawing of one line."""

from collections.abc import Mapping
from typing import NamedTuple
from zlib import crc32

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import Child
from agent_cockpit.widgets.drawing.themes import AGENT_COLOURS, COLOURS

PLAIN = Style()
STRONG = Style(bold=True)
MUTED = Style(color=COLOURS["secondary"])
GUIDE = Style(color=COLOURS["guide"])
ACCENT = Style(color=COLOURS["primary"])
WARNING = Style(color=COLOURS["warning"])
ERROR = Style(color=COLOURS["error"])
SUCCESS = Style(color=COLOURS["success"])
CODE_GROUND = Style(bgcolor=COLOURS["surface"])
SELECTED = Style(bgcolor=COLOURS["selected"])
SELECTED_FOCUSED = Style(bgcolor=COLOURS["focused"])
NOTICE = {"note": MUTED, "warning": WARNING, "error": ERROR}

_AGENT_STYLES = [Style(color=colour, bold=True) for colour in AGENT_COLOURS]
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
SPINNER_SECONDS = 0.1


class Mark(NamedTuple):
    glyph: str
    style: Style


# A status always has a word and a glyph, never a colour alone.
STATUS: dict[str, Mark] = {
    "running": Mark("●", ACCENT),
    "queued": Mark("○", MUTED),
    "waiting": Mark("◆", WARNING),
    "paused": Mark("◆", WARNING),
    "complete": Mark("✓", SUCCESS),
    "error": Mark("✗", ERROR),
    "failed": Mark("✗", ERROR),
    "aborted": Mark("■", WARNING),
    "cancelled": Mark("■", WARNING),
    "lost": Mark("?", WARNING),
}

Piece = tuple[str, Style]
"""Some clean text and its style, as Rich's `Text.assemble` takes them."""


def agent_style(name: str, cast: Mapping[str, int]) -> Style:
    """One colour for an agent in every pane, and no two alike until the colours run out."""
    if name not in cast:
        name = name.partition(":")[0]  # A retained agent has the colour of its kind.
    number = cast[name] if name in cast else crc32(name.encode(errors="replace"))
    return _AGENT_STYLES[number % len(_AGENT_STYLES)]


def named(name: str, cast: Mapping[str, int]) -> Piece:
    return one_line(name), agent_style(name, cast)


def spinner_turn(now: float) -> int:
    return int(now / SPINNER_SECONDS)


def status_mark(child: Child, now: float | None = None) -> Mark:
    """Its glyph, which spins if it is running and the time is given."""
    mark = STATUS[child.exact_status]
    if child.exact_status != "running" or now is None:
        return mark
    return Mark(_SPINNER[spinner_turn(now) % len(_SPINNER)], mark.style)


def clip(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    if width <= 0:
        return ""
    return set_cell_size(text, width - 1) + "…"


def clip_start(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    text = text[-max(width, 1) :]
    while text and cell_len(text) >= width:
        text = text[1:]
    return "…" + text


def width_of(pieces: list[Piece]) -> int:
    return sum(cell_len(text) for text, _ in pieces)


def line(width: int, left: list[Piece], right: list[Piece] | None = None) -> Strip:
    """One line of clean text. `left` is clipped to leave room for `right`."""
    right = right or []
    room = width - width_of(right)
    segments = []
    for text, style in left:
        shown = clip(text, room)
        segments.append(Segment(shown, style))
        room -= cell_len(shown)
    segments.append(Segment(" " * room, PLAIN))
    for text, style in right:
        segments.append(Segment(text, style))
    if room >= 0:
        return Strip(segments, width)
    # Even `right` alone is too wide.
    return Strip(segments, width - room).crop(0, max(width, 0))


def prefixed(prefix: Piece, strip: Strip) -> Strip:
    text, style = prefix
    return Strip([Segment(text, style), *strip], cell_len(text) + strip.cell_length)


def indented(prefix: Piece, strips: list[Strip]) -> list[Strip]:
    return [prefixed(prefix, strip) for strip in strips]
