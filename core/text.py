"""The one place that makes untrusted text safe for a terminal. Text is stored raw."""

import json
import re

from agent_cockpit.core.messages import Json

_LINE_BREAK = re.compile("\r\n|[\u2028\u2029]")
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f"  # C0 and C1 controls, which start terminal escapes
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # bidi controls, which reorder text
    "\ud800-\udfff\ufffe\uffff]"  # what UTF-8 or XML cannot hold
)

_NOT_PLAIN = re.compile("[^\n -~]")
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
"""Printable by Unicode's categories, yet drawn as nothing."""
_UNMARKED: dict[tuple[bool, ...], str] = {
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}
"""UTF-16 with no byte order mark, by which of its first bytes are zero."""


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"


def clean(text: str) -> str:
    """The text with each control character replaced by a visible sign. Tabs and lines stay."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(_visible, _LINE_BREAK.sub("\n", text))


def revealed(text: str) -> str:
    """For what the user approves: also shows what is invisible, or passes for a space."""
    return _NOT_PLAIN.sub(
        lambda m: m[0] if m[0].isprintable() and not _BLANK.match(m[0]) else _visible(m), text
    )


def one_line(text: str, limit: int = 400) -> str:
    """The start of the text, clean and on one line."""
    return " ".join(clean(text[:limit]).split()) + ("…" if len(text) > limit else "")


def as_text(value: Json, indent: int | None = None) -> str:
    """A string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def encoding_of(start: bytes) -> str:
    """Of a file, from its first bytes. PowerShell's `>` writes UTF-16."""
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    zeros = tuple(byte == 0 for byte in start[:4])
    return _UNMARKED.get(zeros, "utf-8-sig")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
