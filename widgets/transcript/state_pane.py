"""The state of the parent or of one child, and what its children handed back."""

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
    def __init__(self, view: RunView, id: str) -> None:
        super().__init__(id)
        self.view, self.stream = view, view.parent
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

    def block_count(self) -> int:
        return len(self._rows)

    def block_lines(self, index: int, width: int) -> list[Strip]:
        row = self._rows[index]
        if (lines := self._drawn.get((row, width))) is None:
            lines = self._drawn[row, width] = self._draw(row, width)
        return lines

    def _reread(self) -> None:
        stream = self.stream
        itself = [stream] if isinstance(stream, Child) else []
        ended = [child for child in (*itself, *stream.children) if child.status != "running"]
        self._rows = [*stream.state, *ended]
        self._drawn.clear()
        self.relayout()

    def _draw(self, row: Row, width: int) -> list[Strip]:
        style = look.PLAIN
        if isinstance(row, str):
            heading = [(one_line(row), look.STRONG)]
            body = as_text(self.stream.state.get(row), indent=2)
        else:
            name, done = one_line(row.name), row.status == "complete"
            verb = " handed back" if done else f" — {row.detail}"
            heading = [(name, look.agent_style(row.name, self.view.cast)), (verb, look.MUTED)]
            body, style = row.result, style if done else look.ERROR
            if not body:
                body, style = "(nothing recorded)", look.MUTED
        lines = plain_lines(body, width - 2, style)
        return [look.line(width, heading), *look.indented(("  ", look.PLAIN), lines)]
