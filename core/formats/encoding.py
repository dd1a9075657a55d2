"""The one place where the bytes of a file become text: UTF-8, UTF-16 or UTF-32, marked or not."""

import codecs
import json


def encoding_of(start: bytes) -> str:
    """Of a file, from its first four bytes. PowerShell's `>` writes UTF-16."""
    return json.detect_encoding(start)


def decode(data: bytes, errors: str = "strict") -> str:
    return data.decode(encoding_of(data), errors)


def incremental_decoder(encoding: str) -> codecs.IncrementalDecoder:
    """For bytes that come in pieces. One that it cannot read becomes U+FFFD."""
    return codecs.getincrementaldecoder(encoding)("replace")
