"""Reads a team file, a script or a run's JSON, however it was saved."""

import gzip
import re
import zlib
from io import BytesIO
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.encoding import decode

LARGEST = 4 << 20
_GZIP = b"\x1f\x8b"
_HTTP_HEADERS = re.compile(r"(HTTP/[\d.]+ +\d{3}.*\n(.+\n)*\n)+")


def read_text(path: Path) -> str:
    """The file's text, with LF at the end of each line. Lines keep their numbers."""
    data = _read_bytes(path)
    try:
        text = decode(data).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from error
    return _without_http_headers(text)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST + 1)
        if len(data) <= LARGEST and data.startswith(_GZIP):
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(LARGEST + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: its gzip data is damaged. Save it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > LARGEST:
        raise InputError(
            f"{path} is larger than {LARGEST >> 20} MiB, the most that Cockpit reads of a team "
            "file, script or input. Check the path. A larger team can be built in Python."
        )
    return data


def _without_http_headers(text: str) -> str:
    """Blank the lines that `curl -i` puts on top."""
    headers = _HTTP_HEADERS.match(text)
    if headers is None:
        return text
    return "\n" * headers[0].count("\n") + text[headers.end() :]
