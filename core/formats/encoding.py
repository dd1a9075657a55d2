"""Turns the bytes of a file into text."""

_UNMARKED: dict[tuple[bool, ...], str] = {
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}
"""UTF-16 with no byte order mark, by which of its first bytes are zero."""


def encoding_of(start: bytes) -> str:
    """Of a file, from its first bytes. PowerShell's `>` writes UTF-16."""
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    zeros = tuple(byte == 0 for byte in start[:4])
    return _UNMARKED.get(zeros, "utf-8-sig")
