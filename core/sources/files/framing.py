"""Cuts a file or pipe into frames, however it was saved. Bytes in, frames out, with no I/O."""

import re
import zlib
from collections.abc import Iterator

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.encoding import encoding_of
from agent_cockpit.core.formats.sse import LARGEST_FRAME, Frame, Lines, SseFrames, frame_too_large

LARGEST_UNPACKED = 1 << 30
_MOST_LINES_PER_BYTE = 5
"""Of gzip data. Real streams have far under one; blank lines can pack a thousand."""
_FREE_LINES = 1_000_000
_GZIP = b"\x1f\x8b"
_PIECE = 1 << 16
_SSE_LINE = ("event:", "data:")
_STATUS_LINE = re.compile(r"HTTP/[\d.]+ +(\d{3}.*)")


class Framer:
    """Reads server-sent events, JSON lines or whole JSON documents, plain or gzipped."""

    def __init__(self) -> None:
        self.http_status = ""
        """From the headers that `curl -i` puts on top."""
        self._start = b""
        self._gzip: _Gunzip | None = None
        self._text_start = b""
        self._lines: Lines | None = None
        self._frames: SseFrames | _JsonFrames | None = None
        self._lines_skipped = 0

    def feed(self, chunk: bytes) -> Iterator[list[Frame]]:
        """Frames in batches, each from a bounded amount of text."""
        if len(self._start) < len(_GZIP):
            chunk = self._start = self._start + chunk
            if len(chunk) < len(_GZIP):
                return
            self._gzip = _Gunzip() if chunk.startswith(_GZIP) else None
        for piece in self._gzip.feed(chunk) if self._gzip else [chunk]:
            yield self._unpacked(piece)

    def finish(self) -> Frame | None:
        """The last frame, which nothing closed. It may be whole, or cut short."""
        frames = self._framed([self._lines.finish()] if self._lines else [])
        return frames[-1] if frames else self._frames.finish() if self._frames else None

    @property
    def is_cut_short(self) -> bool:
        return self._gzip is not None and not self._gzip.is_whole

    def _unpacked(self, piece: bytes) -> list[Frame]:
        if self._lines is None:
            piece = self._text_start = self._text_start + piece
            if len(piece) < 4:
                return []
            self._lines = Lines(encoding_of(piece))
        frames = self._framed(self._lines.feed(piece))
        if self._lines.held + (self._frames.held if self._frames else 0) > LARGEST_FRAME:
            raise frame_too_large((self._frames.line if self._frames else self._lines_skipped) + 1)
        return frames

    def _framed(self, lines: list[str]) -> list[Frame]:
        if self._frames:
            return self._frames.feed(lines)
        for number, line in enumerate(lines):
            if line.startswith(_SSE_LINE):
                self._frames = SseFrames(self._lines_skipped)
            elif line.lstrip().startswith(("{", "[")):
                self._frames = _JsonFrames(self._lines_skipped)
            else:
                self._lines_skipped += 1
                if status := _STATUS_LINE.match(line):
                    self.http_status = status[1].strip()
                continue
            return self._frames.feed(lines[number:])
        return []


class _JsonFrames:
    """A value starts on a line of its own, and its further lines are indented deeper.

    So a broken line costs only itself, and a finished value is passed on at once.
    """

    def __init__(self, lines_before: int) -> None:
        self.line = self._first_line = lines_before
        self.held = 0
        self._margin: int | None = None
        self._rows: list[str] = []

    def feed(self, lines: list[str]) -> list[Frame]:
        frames: list[Frame | None] = []
        for line in lines:
            self.line += 1
            row = line.strip()
            if not row:
                continue
            indent = line.index(row[0])
            self._margin = indent if self._margin is None else self._margin
            outermost = indent <= self._margin
            if outermost and row[0] in "{[" and self._rows:
                # An array with an item on each line is read as those lines.
                frames.append(None if self._rows == ["["] else self.finish())
                self._rows.clear()
            if not self._rows:
                self._first_line = self.line
                if row in ("]", ","):
                    continue
            self._rows.append(row)
            self.held += len(row)
            first = len(self._rows) == 1
            if (first and (row[0] not in "{[" or row.rstrip(",")[-1] in "}]")) or (
                outermost and row[0] in "}]"
            ):
                frames.append(self.finish())
        return [frame for frame in frames if frame]

    def finish(self) -> Frame | None:
        rows, self._rows, self.held = self._rows, [], 0
        return Frame("", "\n".join(rows).removesuffix(","), self._first_line) if rows else None


class _Gunzip:
    def __init__(self) -> None:
        self.is_whole = False
        self._member = zlib.decompressobj(wbits=31)
        self._size, self._lines_left = 0, _FREE_LINES

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._lines_left += len(chunk) * _MOST_LINES_PER_BYTE
        while True:
            try:
                piece = self._member.decompress(chunk, _PIECE)
            except zlib.error as error:
                raise InputError(f"Its gzip data is damaged ({error}). Save it again.") from error
            self._size += len(piece)
            self._lines_left -= max(piece.count(b"\n"), piece.count(b"\r"))
            if self._size > LARGEST_UNPACKED or self._lines_left < 0:
                raise InputError(
                    f"It unpacks to over the limit of {LARGEST_UNPACKED >> 30} GiB, or to "
                    "millions of like lines. If that is right: gzip -dc FILE | cockpit replay -"
                )
            yield piece
            self.is_whole, chunk = self._member.eof, self._member.unconsumed_tail
            if self._member.eof:
                chunk, self._member = self._member.unused_data, zlib.decompressobj(wbits=31)
            if not chunk and (self.is_whole or len(piece) < _PIECE):
                return
