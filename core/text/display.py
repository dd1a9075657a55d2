"""The one place that makes untrusted text safe for a terminal. Text is stored raw."""

import re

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
_CONTROL_PICTURES = 0x2400
"""Where Unicode's signs for the C0 controls begin."""


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x20:
        return chr(_CONTROL_PICTURES + code)
    return f"<U+{code:04X}>"


def clean(text: str) -> str:
    """The text with each control character replaced by a visible sign. Tabs and lines stay."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(_visible, _LINE_BREAK.sub("\n", text))


def revealed(text: str) -> str:
    """For what the user approves: also shows what is invisible, or passes for a space."""
    return _NOT_PLAIN.sub(_visible_if_blank, text)


def _visible_if_blank(match: re.Match[str]) -> str:
    character = match[0]
    if character.isprintable() and not _BLANK.match(character):
        return character
    return _visible(match)


def one_line(text: str, limit: int = 400) -> str:
    """The start of the text, clean and on one line."""
    line = " ".join(clean(text[:limit]).split())
    return f"{line}…" if len(text) > limit else line


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"
