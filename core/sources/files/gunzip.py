"""Unpacks gzip data as it arrives, and refuses what would unpack without bound."""

import zlib
from collections.abc import Iterator

from agent_cockpit.core.errors import InputError

GZIP_START = b"\x1f\x8b"
LARGEST_UNPACKED = 1 << 30
_MOST_LINES_PER_BYTE = 5
"""Of gzip data. Real streams have far under one; blank lines can pack a thousand."""
_FREE_LINES = 1_000_000
_LARGEST_PIECE = 1 << 16
_GZIP_FORMAT = 16 + zlib.MAX_WBITS


class Gunzip:
    """This unpacks one gzip file, which may hold several members one after another."""

    def __init__(self) -> None:
        self.is_whole = False
        """Whether the data so far ends where a member does."""
        self._member = zlib.decompressobj(_GZIP_FORMAT)
        self._size = 0
        self._lines_allowed = _FREE_LINES

    def feed(self, packed: bytes) -> Iterator[bytes]:
        self._lines_allowed += len(packed) * _MOST_LINES_PER_BYTE
        while True:
            try:
                piece = self._member.decompress(packed, _LARGEST_PIECE)
            except zlib.error as error:
                raise InputError(f"Its gzip data is damaged ({error}). Save it again.") from error
            self._count(piece)
            yield piece
            self.is_whole = self._member.eof
            if self.is_whole:
                packed = self._member.unused_data
                self._member = zlib.decompressobj(_GZIP_FORMAT)
            else:
                packed = self._member.unconsumed_tail
            may_hold_more = not self.is_whole and len(piece) == _LARGEST_PIECE
            if not packed and not may_hold_more:
                return

    def _count(self, piece: bytes) -> None:
        self._size += len(piece)
        self._lines_allowed -= max(piece.count(b"\n"), piece.count(b"\r"))
        if self._size > LARGEST_UNPACKED or self._lines_allowed < 0:
            raise InputError(
                f"It unpacks to over the limit of {LARGEST_UNPACKED >> 30} GiB, or to "
                "millions of like lines. If that is right: gzip -dc FILE | cockpit replay -"
            )
