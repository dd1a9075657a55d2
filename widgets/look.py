"""Colours, glyphs and the drawing of one line."""

from collections.abc import Mapping
from zlib import crc32

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.theme import Theme

from agent_cockpit.core.view.streams import Child

THEME = Theme(
    name="cockpit",
    primary="#7aa2f7",
    secondary="#8b93ad",
    accent="#7aa2f7",
    foreground="#d5daea",
    background="#14161f",
    surface="#1c1f2b",
    panel="#3a4058",
    success="#9ece6a",
    warning="#e0af68",
    error="#f7768e",
    dark=True,
)
CODE_THEME = "github-dark"

PLAIN = Style()
STRONG = Style(bold=True)
MUTED = Style(color=THEME.secondary)
GUIDE = Style(color="#555d7d")
ACCENT = Style(color=THEME.primary)
WARNING = Style(color=THEME.warning)
ERROR = Style(color=THEME.error)
SUCCESS = Style(color=THEME.success)
CODE_GROUND = Style(bgcolor=THEME.surface)
SELECTED = Style(bgcolor="#222637")
SELECTED_FOCUSED = Style(bgcolor="#2a3354")

_AGENT_COLOURS = (
    "#89b4fa", "#73daca", "#bb9af7", "#7dcfff", "#f5a9d0", "#ff9e64",
    "#c3e88d", "#e39ff6", "#d7af87", "#5fd7af", "#ffd580",
)  # fmt: skip
_AGENT_STYLES = [Style(color=colour, bold=True) for colour in _AGENT_COLOURS]
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
SPINNER_SECONDS = 0.1

# A status always has a word and a glyph, never a colour alone.
STATUS: dict[str, tuple[str, Style]] = {
    "running": ("●", ACCENT),
    "queued": ("○", MUTED),
    "waiting": ("◆", WARNING),
    "paused": ("◆", WARNING),
    "complete": ("✓", SUCCESS),
    "error": ("✗", ERROR),
    "failed": ("✗", ERROR),
    "aborted": ("■", WARNING),
    "cancelled": ("■", WARNING),
    "lost": ("?", WARNING),
}

Piece = tuple[str, Style]


def agent_style(name: str, cast: Mapping[str, int]) -> Style:
    """One colour for an agent in every pane, and no two alike until the colours run out."""
    name = name if name in cast else name.partition(":")[0]  # A retained agent's is its kind's.
    number = cast[name] if name in cast else crc32(name.encode(errors="replace"))
    return _AGENT_STYLES[number % len(_AGENT_STYLES)]


def status_mark(child: Child, now: float | None = None) -> Piece:
    """Its glyph, which spins if it is running and the time is given."""
    word = child.detail or child.status
    glyph, style = STATUS[word]
    if word == "running" and now is not None:
        glyph = _SPINNER[int(now / SPINNER_SECONDS) % len(_SPINNER)]
    return glyph, style


def clip(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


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
    room, segments = width - width_of(right), []
    for text, style in left:
        shown = clip(text, room)
        segments.append(Segment(shown, style))
        room -= cell_len(shown)
    segments.append(Segment(" " * room, PLAIN))
    return Strip([*segments, *(Segment(*piece) for piece in right)]).adjust_cell_length(width)


def indented(prefix: Piece, strips: list[Strip]) -> list[Strip]:
    return [Strip([Segment(*prefix), *strip]) for strip in strips]
