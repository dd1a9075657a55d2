"""The transcript of the parent, or of one child."""

from typing import ClassVar, NamedTuple, TypeGuard

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.strip import Strip

from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Call, Entry, Item
from agent_cockpit.widgets.base.block_list import BlockList
from agent_cockpit.widgets.base.messages import Marked, NodeOpened
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.item_lines import (
    Fold,
    ItemLines,
    folds_of,
    is_drawn_elsewhere,
)

_TYPICAL_LINE = 70


class _Drawing(NamedTuple):
    """An item's lines, which hold for as long as the width and the item above it stay the same."""

    width: int
    previous: Item | None
    lines: ItemLines


class _ListedFold(NamedTuple):
    block: int
    fold: Fold


class TranscriptPane(BlockList):
    """A TranscriptPane shows one stream's items, with a marked message and a cursor on a fold."""

    FOLLOWS_TAIL = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "mark(1)"),
        Binding("k", "mark(-1)"),
        Binding("n", "move(1)"),
        Binding("p", "move(-1)"),
        Binding("space", "fold"),
        Binding("o", "fold_all"),
        Binding("enter", "open"),
        Binding("end", "follow"),
    ]

    def __init__(self, view: RunView, id: str) -> None:
        super().__init__(id)
        self.view = view
        self.stream = view.parent
        self._drawn: LRUCache[Item, _Drawing] = LRUCache(256)
        self._all_open = False
        self._toggled: set[Fold] = set()
        """The folds that are the other way from `_all_open`."""
        self._cursor: Fold | None = None
        self._marked: Entry | None = None

    @property
    def _items(self) -> list[Item]:
        return self.stream.transcript.items

    @property
    def current(self) -> Entry | None:
        """The message that a key acts on: the marked one if it is in sight, or else the last."""
        shown = self._messages_in_sight()
        if self._marked in shown:
            return self._marked
        return shown[-1] if shown else None

    def reveal(self, entry: Entry, text: str = "") -> None:
        """Mark a message and scroll to it, or to this text in it, unfolding what hides that."""
        holder = entry
        folds = folds_of(entry)
        if entry.answers and is_drawn_elsewhere(entry):
            holder = entry.answers.entry
            folds = [entry.answers]
        if holder not in self._items:
            return
        wanted = text.casefold()
        if entry.role == "tool" or wanted not in str(entry.text).casefold():
            for fold in folds:
                if not self._is_open(fold):
                    self._toggle(fold)
            self._drawn.discard(holder)
        self._marked = holder
        self._cursor = None
        index = self._items.index(holder)
        self.show_line(index, _first_line_with(wanted, self._draw(index).lines))

    def show(self, stream: Stream) -> None:
        self.stream = stream
        self._cursor = None
        self._marked = None
        self._drawn.clear()
        self.start_over()
        self.relayout()

    def take_in(self, changes: Changes) -> None:
        changed = [item for item, stream in changes.items.items() if stream is self.stream]
        for child in changes.children:
            # A child's status is shown where it began.
            began_at = child.call.entry if child.call else child.fan_out
            if began_at and child.owner is self.stream:
                changed.append(began_at)
        for item in changed:
            self._drawn.discard(item)
        if changed:
            self.relayout()

    def block_count(self) -> int:
        return len(self._items)

    def estimate_height(self, index: int) -> int:
        item = self._items[index]
        if not isinstance(item, Entry):
            return 2
        if item.role == "tool":
            return 0
        return 3 + item.text.length // _TYPICAL_LINE

    def block_lines(self, index: int, width: int) -> list[Strip]:
        return self._draw(index).lines

    def decorate(self, strip: Strip, index: int, line: int) -> Strip:
        if not self.has_focus:
            return strip
        if self._cursor:
            is_at_cursor = self._fold_at(index, line) is self._cursor
            return strip.apply_style(look.SELECTED_FOCUSED) if is_at_cursor else strip
        if self._marked is None or self._message_at(index) is not self._marked:
            return strip
        start = self._draw(index).start
        if line < start:
            return strip
        return strip.apply_style(look.SELECTED_FOCUSED if line == start else look.SELECTED)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # A double click would select the whole transcript.
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self.in_sight) or self.text_selection:
            return
        place = self.in_sight[offset.y]
        self._marked = self._message_at(place.block)
        self._cursor = self._fold_at(place.block, place.line)
        if self._cursor:
            self.action_fold()
        self.refresh()
        self.post_message(Marked())

    def action_mark(self, direction: int) -> None:
        """To the next or previous message, or at first to the last in sight."""
        entry = self.current
        if entry is None:
            return
        index = self._items.index(entry, self.in_sight[0].block)
        if entry is self._marked:
            index = self._next_message(index, direction)
        self._marked = self._message_at(index)
        self._cursor = None
        self.show_line(index, self._draw(index).start)
        self.post_message(Marked())

    def action_follow(self) -> None:
        self.following = True
        self.relayout()

    def action_move(self, direction: int) -> None:
        """To the next or previous fold."""
        listed = []
        for index, item in enumerate(self._items):
            for fold in folds_of(item):
                listed.append(_ListedFold(index, fold))
        if not listed or not self.in_sight:
            return
        position = self._next_fold(listed, direction)
        chosen = listed[max(0, min(position, len(listed) - 1))]
        self._cursor = chosen.fold
        self._marked = self._message_at(chosen.block)
        for line, fold in self._draw(chosen.block).folds.items():
            if fold is chosen.fold:
                self.show_line(chosen.block, line)

    def action_fold(self) -> None:
        in_sight = self._folds_in_sight()
        if self._cursor not in in_sight:
            self._cursor = in_sight[-1] if in_sight else None
        if self._cursor:
            self._toggle(self._cursor)
            self._redraw_in_place()

    def action_fold_all(self) -> None:
        self._all_open = not self._all_open
        self._toggled.clear()
        self._redraw_in_place()

    def action_open(self) -> None:
        if isinstance(self._cursor, Call) and self._cursor.children:
            self.post_message(NodeOpened(self._cursor.children[0].node))
        else:
            self.action_fold()

    def _redraw_in_place(self) -> None:
        """Keep the opened line in sight, and go on following only if the end still is too."""
        self._drawn.clear()
        was_following = self.following
        self.following = False
        self.relayout()
        self.following = was_following and self.scroll_y >= self.max_scroll_y

    def _next_message(self, index: int, direction: int) -> int:
        """The same index, if there is none that way."""
        end = len(self._items) if direction > 0 else -1
        for other in range(index + direction, end, direction):
            if _is_message(self._items[other]):
                return other
        return index

    def _next_fold(self, listed: list[_ListedFold], direction: int) -> int:
        """Its position in the list: next to the cursor, else in sight, else the nearest."""
        in_sight = self._folds_in_sight()
        folds = [each.fold for each in listed]
        if self._cursor in in_sight:
            return folds.index(self._cursor) + direction
        if in_sight:
            return folds.index(in_sight[0] if direction > 0 else in_sight[-1])
        above = [each for each in listed if each.block < self.in_sight[0].block]
        return len(above) if direction > 0 else len(above) - 1

    def _messages_in_sight(self) -> list[Entry]:
        if not self.in_sight:
            return []
        items = self._items[self.in_sight[0].block : self.in_sight[-1].block + 1]
        return [item for item in items if _is_message(item)]

    def _folds_in_sight(self) -> list[Fold]:
        folds = [self._fold_at(place.block, place.line) for place in self.in_sight]
        return [fold for fold in folds if fold]

    def _message_at(self, index: int) -> Entry | None:
        if index >= len(self._items):
            return None  # A retraction has shortened the list since the last frame.
        item = self._items[index]
        return item if _is_message(item) else None

    def _fold_at(self, index: int, line: int) -> Fold | None:
        if index >= len(self._items):
            return None  # Likewise.
        return self._draw(index).folds.get(line)

    def _is_open(self, fold: Fold) -> bool:
        if fold in self._toggled:
            return not self._all_open
        return self._all_open

    def _toggle(self, fold: Fold) -> None:
        if fold in self._toggled:
            self._toggled.remove(fold)
        else:
            self._toggled.add(fold)

    def _draw(self, index: int) -> ItemLines:
        item = self._items[index]
        width = max(self.text_width, 8)
        previous = self._drawn_above(index)
        kept = self._drawn.get(item)
        if kept and kept.width == width and kept.previous is previous:
            return kept.lines
        lines = ItemLines(item, previous, width, self._is_open, self.view.cast)
        self._drawn.discard(item)  # The cache does not replace what it holds.
        self._drawn[item] = _Drawing(width, previous, lines)
        return lines

    def _drawn_above(self, index: int) -> Item | None:
        items = self._items
        if is_drawn_elsewhere(items[index]):
            return None
        for earlier in reversed(range(index)):
            if not is_drawn_elsewhere(items[earlier]):
                return items[earlier]
        return None


def _first_line_with(wanted: str, lines: list[Strip]) -> int:
    for number, strip in enumerate(lines):
        if wanted in strip.text.casefold():
            return number
    return 0


def _is_message(item: Item) -> TypeGuard[Entry]:
    return isinstance(item, Entry) and not is_drawn_elsewhere(item)
