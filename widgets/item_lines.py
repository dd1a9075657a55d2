"""One item of a transcript as lines."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from rich.style import Style
from textual.strip import Strip

from agent_cockpit.core.text import as_text, one_line
from agent_cockpit.core.view.summaries import call_label
from agent_cockpit.core.view.transcript import Call, Entry, Fork, Item, Notice
from agent_cockpit.widgets import look
from agent_cockpit.widgets.prose import markdown_lines, plain_lines

Fold = Call | Entry
"""A tool call, or an entry's thinking, or a tool result whose call is not here."""

_BLANK = Strip.blank(0)
_THINKING = look.MUTED + Style(italic=True)


@dataclass(slots=True)
class Drawn:
    lines: list[Strip] = field(default_factory=list)
    folds: dict[int, Fold] = field(default_factory=dict)
    """By the line that opens each."""


def is_drawn_elsewhere(item: Item) -> bool:
    """A result is drawn under its call."""
    return isinstance(item, Entry) and item.answers is not None and not item.answers.entry.hidden


def folds_of(item: Item) -> list[Fold]:
    if not isinstance(item, Entry) or is_drawn_elsewhere(item):
        return []
    return [item, *item.calls] if item.thinking.length or item.role == "tool" else [*item.calls]


def draw_item(
    item: Item, previous: Item | None, width: int, is_open: Callable[[Fold], bool]
) -> Drawn:
    drawn = Drawn([_BLANK] if previous else [])
    if isinstance(item, Notice):
        style = look.ERROR if item.level == "error" else look.WARNING
        drawn.lines += look.indented(("▌ ", style), plain_lines(item.text, width - 2, style))
    elif isinstance(item, Fork):
        drawn.lines.append(_fork_line(item, width))
    elif item.role == "tool":
        label = [(f"result of {one_line(item.author or 'a tool')}", look.MUTED)]
        if _fold(drawn, item, is_open(item), width, label):
            drawn.lines += _inset(str(item.text), width, look.MUTED)
    else:
        _draw_speech(drawn, item, previous, width, is_open)
    return drawn


def _draw_speech(
    drawn: Drawn, entry: Entry, previous: Item | None, width: int, is_open: Callable[[Fold], bool]
) -> None:
    speaker = entry.role, entry.author
    if not (isinstance(previous, Entry) and (previous.role, previous.author) == speaker):
        drawn.lines.append(look.line(width, _heading(entry)))
    elif not entry.text.length:
        drawn.lines.clear()
    if entry.thinking.length:
        thinking, unfolded = str(entry.thinking), is_open(entry)
        live = entry.phase == "streaming" and not entry.text.length
        gist = (
            look.clip_start(one_line(thinking[-200:]), width - 12) if live else one_line(thinking)
        )
        label = [("thinking", look.MUTED), ("" if unfolded else f"  {gist}", _THINKING)]
        if _fold(drawn, entry, unfolded, width, label):
            drawn.lines += _inset(thinking, width, _THINKING)
    if entry.text.length:
        to_lines = plain_lines if entry.role == "user" else markdown_lines
        drawn.lines += to_lines(str(entry.text), width)
    elif entry.phase == "whole" and not entry.calls:
        drawn.lines.append(look.line(width, [("(empty)", look.MUTED)]))
    if entry.phase == "cut":
        drawn.lines.append(look.line(width, [("■ cut off here", look.WARNING)]))
    for call in entry.calls:
        _draw_call(drawn, call, width, is_open(call))


def _heading(entry: Entry) -> list[look.Piece]:
    author = one_line(entry.author or "assistant")
    if entry.role != "user":
        return [(author, look.agent_style(author))]
    if author == "user":
        return [("You", look.STRONG)]
    return [("From ", look.MUTED), (author, look.agent_style(author))]


def _draw_call(drawn: Drawn, call: Call, width: int, unfolded: bool) -> None:
    if call.children:
        word: str = call.children[0].detail or call.children[0].status
    elif call.result:
        word = "failed" if call.result.failed else "complete"
    else:
        word = "lost" if call.abandoned else "running"
    glyph, style = look.STATUS[word]
    name, arrow, rest = call_label(call).partition(" → " if call.children else " ")
    rest_style = look.agent_style(call.children[0].name) if call.children else look.MUTED
    label = [(name, look.PLAIN), (arrow, look.MUTED), (rest, rest_style)]
    if not _fold(drawn, call, unfolded, width, label, (f"  {glyph} {word}", style)):
        return
    args = "\n".join(f"{key}: {as_text(value, 2)}" for key, value in call.request.args.items())
    drawn.lines += _inset(call.request.malformed or args or "no arguments", width, look.MUTED)
    if call.result:
        drawn.lines.append(look.line(width, [("  ├ result", look.GUIDE)]))
        style = look.ERROR if call.result.failed else look.PLAIN
        drawn.lines += _inset(str(call.result.text), width, style)


def _fold(
    drawn: Drawn,
    fold: Fold,
    unfolded: bool,
    width: int,
    label: list[look.Piece],
    status: look.Piece = ("", look.PLAIN),
) -> bool:
    drawn.folds[len(drawn.lines)] = fold
    left = [("▾ " if unfolded else "▸ ", look.MUTED), *label]
    drawn.lines.append(_with_status(width, left, [status]))
    return unfolded


def _with_status(width: int, left: list[look.Piece], status: list[look.Piece]) -> Strip:
    """The status right after the label, which gives way to it."""
    return look.line(min(width, look.width_of(left + status)), left, status)


def _inset(text: str, width: int, style: Style) -> list[Strip]:
    return look.indented(("  │ ", look.GUIDE), plain_lines(text.rstrip("\n"), width - 4, style))


def _fork_line(fork: Fork, width: int) -> Strip:
    name = one_line(fork.node.name)
    status = [
        (
            f"  {look.STATUS[word][0]} {f'{n} ' * (len(fork.endings) > 1)}{word}",
            look.STATUS[word][1],
        )
        for word, n in Counter(fork.statuses()).items()
    ]
    return _with_status(width, [("┬ ", look.MUTED), (name, look.agent_style(name))], status)
