"""Server-sent events: bytes in, frames out, with no I/O. Files and model servers share it."""

import codecs
import re
from typing import NamedTuple

# Not str.splitlines(): JSON may hold a raw U+2028.
_LINE_END = re.compile(r"\r\n|\r|\n")


class Frame(NamedTuple):
    event: str
    data: str
    line: int


class SseParser:
    def __init__(self, encoding: str = "utf-8-sig") -> None:
        self._decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        self._unfinished: list[str] = []
        self._after_cr = False
        self._line = self._first_line = 0
        self._event = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[Frame]:
        text = self._decoder.decode(chunk)
        if not text:
            return []
        split_crlf, self._after_cr = self._after_cr and text[0] == "\n", text[-1] == "\r"
        *lines, rest = _LINE_END.split(text[1:] if split_crlf else text)
        if lines:
            lines[0] = "".join(self._unfinished) + lines[0]
            self._unfinished.clear()
        self._unfinished.append(rest)
        return [frame for line in lines if (frame := self._read(line))]

    def finish(self) -> Frame | None:
        """The frame that no blank line closed. It may be whole, or cut short."""
        if line := "".join(self._unfinished):
            self._unfinished.clear()
            self._read(line)
        return self._read("")

    def _read(self, line: str) -> Frame | None:
        self._line += 1
        if not line:
            event, data = self._event, self._data
            self._event, self._data = "", []
            return Frame(event, "\n".join(data), self._first_line) if event or data else None
        if not (self._event or self._data):
            self._first_line = self._line
        name, _, value = line.partition(":")
        if name == "data":
            self._data.append(value.removeprefix(" "))
        elif name == "event":
            self._event = value.strip()
        return None
