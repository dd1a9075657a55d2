"""Server-sent events: bytes in, frames out, with no I/O. Files and servers share it."""

import io
from dataclasses import dataclass

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.encoding import incremental_decoder

LARGEST_FRAME = 128 << 20
"""In characters. State can hold images."""


@dataclass(slots=True)
class Frame:
    """A frame is one event as the wire holds it, with the line at which it starts."""

    event: str
    data: str
    line: int
    id: str = ""


def frame_too_large(line: int) -> InputError:
    return InputError(
        f"The frame at line {line} is larger than {LARGEST_FRAME >> 20} MiB, the most that "
        "Cockpit reads. Keep large files out of the state, or leave out the 'values' mode."
    )


class Lines:
    """Splits at CR, LF and CRLF only: JSON may hold a raw U+2028, at which `splitlines` splits."""

    def __init__(self, encoding: str = "utf-8-sig") -> None:
        self.held = 0
        """The length of the line that has not ended yet."""
        self._decoder = incremental_decoder(encoding)
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._unfinished: list[str] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[str]:
        """The lines that this chunk ends."""
        text = self._decoder.decode(chunk)
        if not text:
            return []
        # A CR ends its line at once, as a server may say no more for a long time.
        if self._after_cr:
            text = text.removeprefix("\n")
        self._after_cr = text.endswith("\r")
        lines = self._newlines.decode(text, final=True).split("\n")
        rest = lines.pop()
        if lines:
            lines[0] = self.finish() + lines[0]
        self._unfinished.append(rest)
        self.held += len(rest)
        return lines

    def finish(self) -> str:
        """The last line, which nothing ended."""
        rest = "".join(self._unfinished)
        self._unfinished = []
        self.held = 0
        return rest


class SseFrames:
    """Gathers lines into frames."""

    def __init__(self, lines_before: int = 0) -> None:
        self.line = lines_before
        """The number of the last line that was fed."""
        self.held = 0
        """The length of the frame that has not ended yet."""
        self._first_line = lines_before
        self._event = ""
        self._id = ""
        self._data: list[str] = []

    def feed(self, lines: list[str]) -> list[Frame]:
        """The frames that these lines end."""
        frames = []
        data = self._data
        for number, line in enumerate(lines, self.line + 1):
            if not line or line.isspace():
                if self._event or data:
                    frames.append(Frame(self._event, "\n".join(data), self._first_line, self._id))
                    data.clear()
                self._event = ""
                self._id = ""
                self.held = 0
                continue
            if not (self._event or data):
                self._first_line = number
            field, _, value = line.partition(":")
            if field == "data":
                data.append(value.removeprefix(" "))
                self.held += len(line)
            elif field == "event":
                self._event = value.strip()
            elif field == "id":
                self._id = value.strip()
        self.line += len(lines)
        return frames

    def finish(self) -> Frame | None:
        """The frame so far. Unless a blank line closed it, it may have been cut short."""
        frames = self.feed([""])
        return frames[0] if frames else None


class SseParser:
    """Turns a response body, which is always UTF-8, into frames."""

    def __init__(self) -> None:
        self._lines = Lines()
        self._frames = SseFrames()

    def feed(self, chunk: bytes) -> list[Frame]:
        frames = self._frames.feed(self._lines.feed(chunk))
        if self._lines.held + self._frames.held > LARGEST_FRAME:
            raise frame_too_large(self._frames.line + 1)
        return frames

    def finish(self) -> Frame | None:
        closed = self._frames.feed([self._lines.finish()])
        return closed[0] if closed else self._frames.finish()
