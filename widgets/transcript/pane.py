"""The transcript of the parent, or of one child."""

from typing import ClassVar, TypeGuard

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.strip import Strip

from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Call, Entry, Item
from agent_cockpit.widgets.base.block_list import BlockList
from agent_cockpit.widgets.base.messages import NodeOpened
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.item_lines import (
    Fold,
    ItemLines,
    folds_of,
    is_drawn_elsewhere,
)

_TYPICAL_LINE = 70


class TranscriptPane(BlockList):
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
        self.view, self.stream = view, view.parent
        self._drawn: LRUCache[Item, tuple[int, Item | None, ItemLines]] = LRUCache(256)
        self._toggled: set[Fold] = set()
        self._all_open = False
        self._cursor: Fold | None = None
        self._marked: Entry | None = None

    @property
    def _items(self) -> list[Item]:
        return self.stream.transcript.items

    @property
    def current(self) -> Entry | None:
        """The message that a key acts on: the marked one if it is in sight, or else the last."""
        shown = self._entries_in_sight()
        return self._marked if self._marked in shown else shown[-1] if shown else None

    def reveal(self, entry: Entry, text: str = "") -> None:
        """Mark a message and scroll to it, or to this text in it, unfolding what hides that."""
        holder = entry.answers.entry if entry.answers and is_drawn_elsewhere(entry) else entry
        if holder not in self._items:
            return
        index, wanted = self._items.index(holder), text.casefold()
        if entry.role == "tool" or wanted not in str(entry.text).casefold():
            folds = [entry.answers] if holder is not entry else folds_of(entry)
            self._toggled ^= {fold for fold in folds if fold and not self._is_open(fold)}
            self._drawn.discard(holder)
        self._marked, self._cursor = holder, None
        lines = enumerate(self._draw(index).lines)
        self.show_line(index, next((n for n, row in lines if wanted in row.text.casefold()), 0))

    def show(self, stream: Stream) -> None:
        self.stream, self._cursor, self._marked = stream, None, None
        self._drawn.clear()
        self.start_over()
        self.relayout()

    def take_in(self, changes: Changes) -> None:
        changed = [item for item, stream in changes.items.items() if stream is self.stream]
        for child in changes.children:
            if child.owner is self.stream and (
                mark := child.call.entry if child.call else child.fan_out
            ):
                changed.append(mark)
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
        return 0 if item.role == "tool" else 3 + item.text.length // _TYPICAL_LINE

    def block_lines(self, index: int, width: int) -> list[Strip]:
        return self._draw(index).lines

    def decorate(self, strip: Strip, index: int, line: int) -> Strip:
        if self._cursor and self.has_focus and self._fold_at(index, line) is self._cursor:
            return strip.apply_style(look.SELECTED_FOCUSED)
        if self.has_focus and not self._cursor and self._items[index : index + 1] == [self._marked]:
            start = self._draw(index).start
            if line >= start:
                return strip.apply_style(look.SELECTED if line > start else look.SELECTED_FOCUSED)
        return strip

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        event.prevent_default()  # A double click would select the whole transcript.
        if offset is not None and offset.y < len(self.in_sight) and not self.text_selection:
            index, line = self.in_sight[offset.y]
            self._mark(index)
            self._cursor = self._fold_at(index, line)
            if self._cursor:
                self.action_fold()
            self.refresh()

    def action_mark(self, direction: int) -> None:
        """To the next or previous message, or at first to the last in sight."""
        if (entry := self.current) is None:
            return
        index = next(n for n, _ in self.in_sight if self._items[n] is entry)
        if entry is self._marked:
            onward = range(index + direction, len(self._items) if direction > 0 else -1, direction)
            index = next((n for n in onward if _is_message(self._items[n])), index)
        self._mark(index)
        self._cursor = None
        self.show_line(index, self._draw(index).start)

    def _mark(self, index: int) -> None:
        self._marked = next((i for i in self._items[index : index + 1] if _is_message(i)), None)

    def _entries_in_sight(self) -> list[Entry]:
        items = self._items[self.in_sight[0][0] : self.in_sight[-1][0] + 1] if self.in_sight else []
        return [item for item in items if _is_message(item)]

    def action_follow(self) -> None:
        self.following = True
        self.relayout()

    def action_move(self, direction: int) -> None:
        """To the next or previous fold: from the cursor, or else among those in sight."""
        folds = [(n, fold) for n, item in enumerate(self._items) for fold in folds_of(item)]
        if not (folds and self.in_sight):
            return
        in_sight = self._folds_in_sight()
        order = [fold for _, fold in folds]
        if self._cursor in in_sight:
            position = order.index(self._cursor) + direction
        elif in_sight:
            position = order.index(in_sight[0 if direction > 0 else -1])
        else:
            position = sum(n < self.in_sight[0][0] for n, _ in folds) - (direction < 0)
        index, self._cursor = folds[max(0, min(position, len(folds) - 1))]
        self._mark(index)
        lines = self._draw(index).folds
        self.show_line(index, next(line for line in lines if lines[line] is self._cursor))

    def action_fold(self) -> None:
        in_sight = self._folds_in_sight()
        if self._cursor not in in_sight:
            self._cursor = in_sight[-1] if in_sight else None
        if self._cursor:
            self._toggled ^= {self._cursor}
            self._redraw_in_place()

    def action_fold_all(self) -> None:
        self._all_open, self._toggled = not self._all_open, set()
        self._redraw_in_place()

    def action_open(self) -> None:
        if isinstance(self._cursor, Call) and self._cursor.children:
            self.post_message(NodeOpened(self._cursor.children[0].node))
        else:
            self.action_fold()

    def _redraw_in_place(self) -> None:
        """Keep the opened line in sight, and go on following only if the end still is too."""
        self._drawn.clear()
        was_following, self.following = self.following, False
        self.relayout()
        self.following = was_following and self.scroll_y >= self.max_scroll_y

    def _folds_in_sight(self) -> list[Fold]:
        return [fold for place in self.in_sight if (fold := self._fold_at(*place))]

    def _fold_at(self, index: int, line: int) -> Fold | None:
        # A retraction may have shortened the list since the last frame.
        return self._draw(index).folds.get(line) if index < len(self._items) else None

    def _is_open(self, fold: Fold) -> bool:
        return self._all_open != (fold in self._toggled)

    def _draw(self, index: int) -> ItemLines:
        items, width = self._items, max(self.text_width, 8)
        item = items[index]
        earlier = (items[n] for n in range(0 if is_drawn_elsewhere(item) else index)[::-1])
        previous = next((other for other in earlier if not is_drawn_elsewhere(other)), None)
        cached = self._drawn.get(item)
        if cached is None or cached[:2] != (width, previous):
            self._drawn.discard(item)
            cached = (
                width,
                previous,
                ItemLines(item, previous, width, self._is_open, self.view.cast),
            )
            self._drawn[item] = cached
        return cached[2]


def _is_message(item: Item) -> TypeGuard[Entry]:
    return isinstance(item, Entry) and not is_drawn_elsewhere(item)
