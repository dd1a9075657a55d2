"""Gathers the lines of JSON lines, or of whole JSON documents, into frames."""

from agent_cockpit.core.formats.sse import Frame

_OPENERS = ("{", "[")
_CLOSERS = ("}", "]")


class JsonFrames:
    """This takes a value to start on a line of its own, with its further lines indented deeper.

    So a broken line costs only itself, and a finished value is passed on at once.
    """

    def __init__(self, lines_before: int) -> None:
        self.line = lines_before
        """The number of the last line that was fed."""
        self.held = 0
        """The length of the value that has not ended yet."""
        self._first_line = lines_before
        self._margin: int | None = None
        """The indent of the first line, and so of every outermost value."""
        self._rows: list[str] = []
        self._blank_lines = 0
        """Since the last row. A value keeps them, so that a mistake in it has its true line."""

    def feed(self, lines: list[str]) -> list[Frame]:
        frames = []
        for line in lines:
            self.line += 1
            row = line.strip()
            if not row:
                self._blank_lines += 1
                continue
            indent = line.index(row[0])
            if self._margin is None:
                self._margin = indent
            is_outermost = indent <= self._margin
            if self._rows and is_outermost and row.startswith(_OPENERS):
                unclosed = self._take_value()
                if unclosed.data != "[":  # An array with an item on each line is read as those.
                    frames.append(unclosed)
            if not self._rows:
                self._first_line = self.line
                if row in ("]", ","):  # The rest of such an array.
                    continue
            self._add_row(row)
            if self._ends_value(row, is_outermost):
                frames.append(self._take_value())
        return frames

    def finish(self) -> Frame | None:
        """The value so far, which nothing closed."""
        return self._take_value() if self._rows else None

    def _add_row(self, row: str) -> None:
        if self._rows and self._blank_lines:
            row = "\n" * self._blank_lines + row
        self._blank_lines = 0
        self._rows.append(row)
        self.held += len(row)

    def _ends_value(self, row: str, is_outermost: bool) -> bool:
        if len(self._rows) > 1:
            return is_outermost and row.startswith(_CLOSERS)
        return not row.startswith(_OPENERS) or row.rstrip(",").endswith(_CLOSERS)

    def _take_value(self) -> Frame:
        text = "\n".join(self._rows).removesuffix(",")
        self._rows = []
        self.held = 0
        return Frame("", text, self._first_line)
