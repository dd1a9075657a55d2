"""Says what is wrong with a frame that cannot be read, and at which line of its file."""

from dataclasses import dataclass
from json import JSONDecodeError

from agent_cockpit.core.formats.sse import Frame

_CLOSERS = ("}", "]")
_LONGEST_CUT_TOKEN = len(r"\ud83d")


@dataclass(frozen=True, slots=True)
class FrameMistake:
    """This is why a frame was not read."""

    line: int
    cause: str
    is_in_json: bool = False
    """Rather than in what the JSON says."""
    may_be_cut: bool = False
    """Whether the JSON is right as far as it goes."""


def mistake_in(frame: Frame, error: ValueError) -> FrameMistake:
    if not isinstance(error, JSONDecodeError):
        return FrameMistake(frame.line, str(error))
    if comma := _trailing_comma(error):
        line = frame.line + error.doc.count("\n", 0, comma)
        return FrameMistake(line, "A comma stands before a closing bracket", is_in_json=True)
    return FrameMistake(
        line=frame.line + error.lineno - 1,
        cause=error.msg.removesuffix(" at").removesuffix(" starting"),
        is_in_json=True,
        may_be_cut=_stops_short(frame, error),
    )


def _trailing_comma(error: JSONDecodeError) -> int | None:
    """Its position. Before Python 3.13, the error blames the bracket that follows it."""
    if "trailing comma" in error.msg:
        return error.pos
    before = error.doc[: error.pos].rstrip()
    if before.endswith(",") and error.doc.startswith(_CLOSERS, error.pos):
        return len(before) - 1
    return None


def _stops_short(frame: Frame, error: JSONDecodeError) -> bool:
    if not frame.event and not frame.data.startswith(("{", "[")):
        return False
    if error.msg.startswith("Unterminated"):
        return True
    # The cut may fall inside a literal or an escape, whose start is then the error's place.
    rest = error.doc[error.pos :]
    return len(rest) <= _LONGEST_CUT_TOKEN and not rest.endswith(_CLOSERS)
