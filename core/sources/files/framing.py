"""Cuts a file or pipe into frames, however it was saved. Bytes in, frames out, with no I/O."""

import re
from collections.abc import Iterator

from agent_cockpit.core.formats.encoding import encoding_of
from agent_cockpit.core.formats.sse import LARGEST_FRAME, Frame, Lines, SseFrames, frame_too_large
from agent_cockpit.core.sources.files.gunzip import GZIP_START, Gunzip
from agent_cockpit.core.sources.files.json_frames import JsonFrames

_BYTES_THAT_SHOW_ENCODING = 4
_STATUS_LINE = re.compile(r"HTTP/[\d.]+ +(\d{3}.*)")


class Framer:
    """A framer reads server-sent events, JSON lines or whole JSON documents, plain or gzipped.

    Bytes are unpacked, cut into lines and gathered into frames. Each of these stages is set up
    once enough has come to show which kind it must be.
    """

    def __init__(self) -> None:
        self.http_status = ""
        """From the headers that `curl -i` puts on top."""
        self._first_bytes = b""
        self._gunzip: Gunzip | None = None
        self._first_unpacked = b""
        self._lines: Lines | None = None
        self._lines_skipped = 0
        self._frames: SseFrames | JsonFrames | None = None

    def feed(self, chunk: bytes) -> Iterator[list[Frame]]:
        """Frames in batches, each from a bounded amount of text."""
        for piece in self._unpack(chunk):
            frames = self._gather(self._split(piece))
            self._check_size()
            yield frames

    def finish(self) -> Frame | None:
        """The last frame, which nothing closed. It may be whole, or cut short."""
        if self._lines is None:
            return None
        frames = self._gather([self._lines.finish()])
        if frames:
            return frames[-1]
        return self._frames.finish() if self._frames else None

    @property
    def is_cut_short(self) -> bool:
        return self._gunzip is not None and not self._gunzip.is_whole

    def _unpack(self, chunk: bytes) -> Iterator[bytes]:
        if len(self._first_bytes) < len(GZIP_START):
            self._first_bytes += chunk
            if len(self._first_bytes) < len(GZIP_START):
                return
            chunk = self._first_bytes
            if chunk.startswith(GZIP_START):
                self._gunzip = Gunzip()
        if self._gunzip:
            yield from self._gunzip.feed(chunk)
        else:
            yield chunk

    def _split(self, piece: bytes) -> list[str]:
        if self._lines is None:
            self._first_unpacked += piece
            if len(self._first_unpacked) < _BYTES_THAT_SHOW_ENCODING:
                return []
            piece = self._first_unpacked
            self._lines = Lines(encoding_of(piece))
        return self._lines.feed(piece)

    def _gather(self, lines: list[str]) -> list[Frame]:
        if self._frames:
            return self._frames.feed(lines)
        for index, line in enumerate(lines):
            self._frames = self._frames_starting_with(line)
            if self._frames:
                return self._frames.feed(lines[index:])
            self._lines_skipped += 1
            if status := _STATUS_LINE.match(line):
                self.http_status = status[1].strip()
        return []

    def _frames_starting_with(self, line: str) -> SseFrames | JsonFrames | None:
        if line.startswith(("event:", "data:")):
            return SseFrames(self._lines_skipped)
        if line.lstrip().startswith(("{", "[")):
            return JsonFrames(self._lines_skipped)
        return None

    def _check_size(self) -> None:
        held = self._lines.held if self._lines else 0
        last_line = self._lines_skipped
        if self._frames:
            held += self._frames.held
            last_line = self._frames.line
        if held > LARGEST_FRAME:
            raise frame_too_large(last_line + 1)
