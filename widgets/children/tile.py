"""One child as a tile of the wall: a frame around the end of its transcript."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agent_cockpit.core.analysis.wording import (
    activity,
    call_label,
    call_status,
    in_words,
    marks,
    tokens,
)
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import one_line, revealed
from agent_cockpit.core.view.streams import Child
from agent_cockpit.core.view.transcript import Call, Entry, FanOut, GrowingText, Item, Notice
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import plain_lines, without_bold_marks

_CUT_EVERY = 500
"""A long text is cut at multiples of this, so that its lines are not wrapped anew at each word."""
_THINKING = look.MUTED + Style(italic=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Tile:
    """A Tile is all that one child's frame is drawn from."""

    child: Child
    name: look.Piece
    mark: look.Mark
    context: str
    """How full its context is, if that is known."""
    is_selected: bool
    is_pinned: bool
    width: int
    height: int

    def lines(self) -> list[Strip]:
        frame = look.ACCENT if self.is_selected else look.GUIDE
        if self.child.detail == "waiting":
            frame = look.WARNING
        inner_width = self.width - 4
        left = Strip([Segment("│ ", frame)], 2)
        right = Strip([Segment(" │", frame)], 2)
        lines = [self._top(frame)]
        for line in self._body(inner_width, self.height - 2):
            lines.append(
                Strip.join([left, line.adjust_cell_length(inner_width, look.PLAIN), right])
            )
        lines.append(self._bottom(frame))
        return lines

    def _top(self, frame: Style) -> Strip:
        status = f" {self.child.exact_status}"
        if self.is_pinned:
            status += " · pinned"
        name, name_style = self.name
        if self.is_selected:
            name_style += look.SELECTED_FOCUSED
        spent = tokens(self.child)
        name = look.clip(name, max(self.width - len(status) - len(spent) - 11, 8))
        label = [(f"{self.mark.glyph} ", self.mark.style), (name, name_style)]
        return self._edge("╭", [*label, (status, self.mark.style)], spent, "╮", frame)

    def _bottom(self, frame: Style) -> Strip:
        label = []
        if self.child.detail == "waiting":
            label = [("a to read it whole and answer", look.WARNING)]
        elif self.child.status == "running" and not self.child.transcript.streaming:
            label = [(activity(self.child), look.MUTED)]
        return self._edge("╰", label, self.context, "╯", frame)

    def _edge(
        self, start: str, label: list[look.Piece], note: str, end: str, frame: Style
    ) -> Strip:
        right = [(f" {note} ", look.MUTED), (end, frame)] if note else [(f"─{end}", frame)]
        left = [(start, frame)]
        if label:
            left += [(" ", frame), *label, (" ", frame)]
        rule = "─" * max(self.width - look.width_of(left + right), 0)
        return look.line(self.width, [*left, (rule, frame)], right)

    def _body(self, width: int, height: int) -> list[Strip]:
        brief = one_line(self.child.brief, width)
        heading = [look.line(width, [(brief, _THINKING)])] if brief and height > 2 else []
        room = height - len(heading)
        said: list[Strip] = []
        for item in self._latest_items():
            said[:0] = _item_lines(item, width, room)
            if len(said) >= room:
                break
        if not said and self.child.status != "running":
            said = plain_lines(activity(self.child), width, look.MUTED)[:room]
        said = said[max(len(said) - room, 0) :]
        return heading + said + [Strip.blank(0)] * (room - len(said))

    def _latest_items(self) -> Iterator[Item]:
        items = self.child.transcript.items
        for index in reversed(range(len(items))):
            item = items[index]
            is_brief = index == 0 and isinstance(item, Entry) and item.role == "user"
            if not is_brief:
                yield item


def _item_lines(item: Item, width: int, most: int) -> list[Strip]:
    if isinstance(item, Notice):
        return plain_lines(item.text[: width * most], width, look.NOTICE[item.level])
    if isinstance(item, FanOut):
        return [look.line(width, [(f"» {one_line(item.node.name)}", look.MUTED)])]
    if item.role == "tool":
        return []
    lines = []
    if item.text.length:
        style = look.PLAIN if item.role == "assistant" and not item.removed else look.MUTED
        lines = _last_lines(_words_of(item), width, most, style)
    elif item.phase == "streaming":
        lines = _last_lines(item.thinking, width, most, _THINKING)
    remarks = marks(item)
    if remarks:
        lines.append(look.line(width, [(" · ".join(remarks), look.WARNING)]))
    for call in item.calls[-most:]:
        lines += _call_lines(call, width, most)
    return lines


def _words_of(entry: Entry) -> GrowingText:
    if entry.phase != "whole" or entry.role != "assistant":
        return entry.text
    return GrowingText(in_words(str(entry.text)))


def _last_lines(text: GrowingText, width: int, most: int, style: Style) -> list[Strip]:
    start = max(text.length - width * most, 0) // _CUT_EVERY * _CUT_EVERY
    ending = without_bold_marks(text.tail(text.length - start) if text.length else "")
    return plain_lines(ending.strip("\n"), width, style)


def _call_lines(call: Call, width: int, most: int) -> list[Strip]:
    mark = look.STATUS[call_status(call)]
    if not call.waiting:
        return [look.line(width, [(f"{mark.glyph} ", mark.style), (call_label(call), look.MUTED)])]
    asked = revealed(f"{call.request.name} {as_text(call.request.args)}"[: width * most])
    return plain_lines(f"{mark.glyph} {asked}", width)
