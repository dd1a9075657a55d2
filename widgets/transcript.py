"""The transcript of the parent, or of one child."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.strip import Strip

from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Call, Entry, Item
from agent_cockpit.widgets import look
from agent_cockpit.widgets.block_list import BlockList
from agent_cockpit.widgets.item_lines import Fold, ItemLines, folds_of, is_drawn_elsewhere
from agent_cockpit.widgets.messages import NodeOpened

_TYPICAL_LINE = 70


class TranscriptPane(BlockList):
    FOLLOWS_TAIL = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "move(1)", "next call"),
        Binding("p", "move(-1)", "previous call", show=False),
        Binding("space", "fold", "unfold"),
        Binding("o", "fold_all", "unfold all", show=False),
        Binding("enter", "open", "open", show=False),
        Binding("end", "follow", "follow", show=False),
    ]

    def __init__(self, view: RunView, id: str) -> None:
        super().__init__(id)
        self.view, self.stream = view, view.parent
        self._drawn: LRUCache[Item, tuple[int, Item | None, ItemLines]] = LRUCache(256)
        self._toggled: set[Fold] = set()
        self._all_open = False
        self._cursor: Fold | None = None

    @property
    def _items(self) -> list[Item]:
        return self.stream.transcript.items

    def show(self, stream: Stream) -> None:
        self.stream, self._cursor = stream, None
        self._drawn.clear()
        self.start_over()
        self.relayout()

    def take_in(self, changes: Changes) -> None:
        changed = [item for item, stream in changes.items.items() if stream is self.stream]
        for child in changes.children:
            if child.owner is self.stream and (
                mark := child.call.entry if child.call else child.fork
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
        return strip

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and offset.y < len(self.in_sight):
            self._cursor = self._fold_at(*self.in_sight[offset.y])
            if self._cursor:
                self.action_fold()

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
        items, width = self._items, self.text_width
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
