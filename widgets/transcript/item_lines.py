"""One item of a transcript as lines."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache

from rich.style import Style
from textual.strip import Strip

from agent_cockpit.core.analysis.wording import call_label, call_status
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.transcript import Call, Entry, FanOut, Item, Notice
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import plain_lines

Fold = Call | Entry | Notice
"""A tool call, or an entry's thinking, or a tool result whose call is not here, or a traceback."""

_NOTICE = {"note": look.MUTED, "warning": look.WARNING, "error": look.ERROR}
_THINKING = look.MUTED + Style(italic=True)


def is_drawn_elsewhere(item: Item) -> bool:
    """A result is drawn under its call."""
    return isinstance(item, Entry) and item.answers is not None and not item.answers.entry.hidden


def folds_of(item: Item) -> list[Fold]:
    if isinstance(item, Notice) and item.traceback:
        return [item]
    if not isinstance(item, Entry) or is_drawn_elsewhere(item):
        return []
    return [item, *item.calls] if item.thinking.length or item.role == "tool" else [*item.calls]


def _markdown_lines(text: str, width: int) -> list[Strip]:
    from agent_cockpit.widgets.drawing.markdown import (
        markdown_lines,  # The first frame does without it.
    )

    return markdown_lines(text, width)


@lru_cache(maxsize=4096)  # A reply with a thousand calls is redrawn whenever one of them ends.
def _fitted(width: int, label: tuple[look.Piece, ...], status: tuple[look.Piece, ...]) -> Strip:
    """The status comes right after the label, which gives way to it."""
    return look.line(min(width, look.width_of([*label, *status])), [*label], [*status])


class ItemLines:
    def __init__(
        self,
        item: Item,
        previous: Item | None,
        width: int,
        is_open: Callable[[Fold], bool],
        cast: Mapping[str, int],
    ) -> None:
        self.lines = [Strip.blank(0)] if previous else []
        self.start = len(self.lines)
        """Its first line after the gap above it."""
        self.folds: dict[int, Fold] = {}
        """By the line that opens each."""
        self._width, self._is_open, self._cast = width, is_open, cast
        if isinstance(item, Notice):
            style = _NOTICE[item.level]
            self.lines += look.indented(("▌ ", style), plain_lines(item.text, width - 2, style))
            if item.traceback and self._fold(item, [("traceback", look.MUTED)]):
                self._inset(item.traceback, look.MUTED)
        elif isinstance(item, FanOut):
            self._fork(item)
        elif is_drawn_elsewhere(item):
            self.lines.clear()
        elif item.role != "tool":
            self._speech(item, previous)
        elif self._fold(item, [(f"result of {one_line(item.author or 'a tool')}", look.MUTED)]):
            self._inset(str(item.text), look.MUTED)
            self._traceback(item)

    def _speech(self, entry: Entry, previous: Item | None) -> None:
        speaker = entry.role, entry.author
        if not (isinstance(previous, Entry) and (previous.role, previous.author) == speaker):
            self._line(self._heading(entry))
        elif not entry.text.length:
            self.lines, self.start = [], 0
        if entry.thinking.length:
            self._thinking(entry)
        if entry.text.length:
            to_lines = plain_lines if entry.role == "user" else _markdown_lines
            self.lines += to_lines(str(entry.text), self._width)
        elif entry.phase == "whole" and not (entry.calls or entry.thinking.length):
            self._line([("(empty)", look.MUTED)])
        if entry.phase == "cut":
            self._line([("■ cut off here", look.WARNING)])
        for call in entry.calls:
            self._call(call)

    def _heading(self, entry: Entry) -> list[look.Piece]:
        if entry.role != "user":
            return [self._name(entry.author or "assistant")]
        if entry.author in ("user", None):
            return [("You", look.STRONG)]
        return [("From ", look.MUTED), self._name(entry.author)]

    def _thinking(self, entry: Entry) -> None:
        thinking = str(entry.thinking)
        if self._is_open(entry):
            gist = ""
        elif entry.phase == "streaming" and not entry.text.length:
            gist = look.clip_start(one_line(thinking[-200:]), self._width - 12)
        else:
            gist = one_line(thinking)
        if self._fold(entry, [("thinking  ", look.MUTED), (gist, _THINKING)]):
            self._inset(thinking, _THINKING)

    def _call(self, call: Call) -> None:
        word = call_status(call)
        glyph, style = look.STATUS[word]
        name, gap, rest = call_label(call).partition(" → " if call.children else " ")
        rest_style = self._name(call.children[0].name)[1] if call.children else look.MUTED
        label = [(name, look.PLAIN), (gap, look.MUTED), (rest, rest_style)]
        if not self._fold(call, label, [(f"  {glyph} {word}", style)]):
            return
        args = "\n".join(f"{key}: {as_text(value, 2)}" for key, value in call.request.args.items())
        self._inset(call.request.malformed or args or "no arguments", look.MUTED)
        if call.result:
            self._line([("  ├ ", look.GUIDE), ("result", look.MUTED)])
            self._inset(str(call.result.text), look.ERROR if call.result.failed else look.PLAIN)
            self._traceback(call.result)

    def _traceback(self, result: Entry) -> None:
        if result.traceback:
            self._line([("  ├ ", look.GUIDE), ("traceback, not sent to the model", look.MUTED)])
            self._inset(result.traceback, look.MUTED)

    def _fork(self, fork: FanOut) -> None:
        label, statuses = [("» ", look.MUTED), self._name(fork.node.name)], []
        for word, number in Counter(fork.statuses()).items():
            glyph, style = look.STATUS[word]
            count = f"{number} " if len(fork.endings) > 1 else ""
            statuses.append((f"  {glyph} {count}{word}", style))
        if look.width_of(label + statuses) <= self._width:
            self._line(label + statuses)
        else:
            for pieces in (label, *([status] for status in statuses)):
                self._line(pieces)

    def _name(self, name: str) -> look.Piece:
        return look.named(name, self._cast)

    def _fold(
        self, fold: Fold, label: list[look.Piece], status: list[look.Piece] | None = None
    ) -> bool:
        self.folds[len(self.lines)] = fold
        unfolded = self._is_open(fold)
        self._line([("▾ " if unfolded else "▸ ", look.MUTED), *label], status)
        return unfolded

    def _line(self, label: list[look.Piece], status: list[look.Piece] | None = None) -> None:
        self.lines.append(_fitted(self._width, tuple(label), tuple(status or ())))

    def _inset(self, text: str, style: Style) -> None:
        lines = plain_lines(text.rstrip("\n"), self._width - 4, style)
        self.lines += look.indented(("  │ ", look.GUIDE), lines)
