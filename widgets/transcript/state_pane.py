"""The state of the parent or of one child, and what its children handed back."""

from rich.style import Style
from textual.cache import LRUCache
from textual.strip import Strip

from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.widgets.base.block_list import BlockList
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import plain_lines

Row = str | Child
"""A state key, or a child that has ended."""


class StatePane(BlockList):
    """A StatePane lists a stream's state keys, and then how it and its children ended."""

    def __init__(self, view: RunView, id: str) -> None:
        super().__init__(id)
        self.view = view
        self.stream = view.parent
        self.empty_text = "Nothing yet. State keys, and what each child hands back, appear here."
        self._rows: list[Row] = []
        self._drawn: LRUCache[tuple[Row, int], list[Strip]] = LRUCache(128)

    def show(self, stream: Stream) -> None:
        self.stream = stream
        self.start_over()
        self._reread()

    def take_in(self, changes: Changes) -> None:
        if self.display and (self.stream in changes.states or changes.children):
            self._reread()

    def reveal(self, key: str) -> None:
        if key in self._rows:
            self.show_line(self._rows.index(key), 0)

    def block_count(self) -> int:
        return len(self._rows)

    def block_lines(self, index: int, width: int) -> list[Strip]:
        row = self._rows[index]
        lines = self._drawn.get((row, width))
        if lines is None:
            if isinstance(row, str):
                lines = self._draw_key(row, width)
            else:
                lines = self._draw_end(row, width)
            self._drawn[row, width] = lines
        return lines

    def _reread(self) -> None:
        stream = self.stream
        itself = [stream] if isinstance(stream, Child) else []
        ended = [child for child in (*itself, *stream.children) if child.status != "running"]
        self._rows = [*stream.state, *ended]
        self._drawn.clear()
        self.relayout()

    def _draw_key(self, key: str, width: int) -> list[Strip]:
        value = as_text(self.stream.state.get(key), indent=2)
        heading = [(one_line(key), look.STRONG)]
        write = self.stream.last_writes.get(key)
        if write and write.writer:
            heading += [
                ("  last written by ", look.MUTED),
                look.named(write.writer, self.view.cast),
            ]
        return _block(heading, value, look.PLAIN, width)

    def _draw_end(self, child: Child, width: int) -> list[Strip]:
        is_complete = child.status == "complete"
        how = " handed back" if is_complete else f" — {child.detail}"
        heading = [look.named(child.name, self.view.cast), (how, look.MUTED)]
        if not child.answer:
            return _block(heading, "(nothing recorded)", look.MUTED, width)
        return _block(heading, child.answer, look.PLAIN if is_complete else look.ERROR, width)


def _block(heading: list[look.Piece], body: str, style: Style, width: int) -> list[Strip]:
    lines = plain_lines(body, width - 2, style)
    return [look.line(width, heading), *look.indented(("  ", look.PLAIN), lines)]
