"""Makes attachments of files and bytes."""

import mimetypes
from base64 import b64encode
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.encoding import decode
from agent_cockpit.core.messages import Attachment

LARGEST_ATTACHMENT = 20 << 20
"""In bytes. The providers' own caps on a request are close to it."""

_UNKNOWN = "application/octet-stream"


def read_attachment(path: str | Path) -> Attachment:
    """Raises InputError for a file that cannot be read, or is too large."""
    file = Path(path).expanduser()
    try:
        if file.is_dir():
            raise InputError(f"{path} is a folder. Attach the files in it one by one.")
        with file.open("rb") as opened:
            content = opened.read(LARGEST_ATTACHMENT + 1)
    except OSError as error:
        raise InputError(f"Cannot attach {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"Cannot attach {str(path)!r}: {error}. Check the path.") from None
    return attachment_of(content, file.name)


def attachment_of(content: bytes, name: str = "", media_type: str | None = None) -> Attachment:
    """Unless its type is given, the content decides it. Raises InputError if it is too large."""
    import filetype  # type: ignore[import-untyped]

    if len(content) > LARGEST_ATTACHMENT:
        raise InputError(
            f"{name or 'The file'} is larger than {LARGEST_ATTACHMENT >> 20} MiB, the most that "
            "a model is sent. Attach a smaller file."
        )
    kind = media_type or filetype.guess_mime(content)
    # Some text begins like a binary format, as "BMW" does like a bitmap.
    text = None if kind == "application/pdf" else _text_of(content)
    if text is not None and (media_type is None or _is_textual(media_type)):
        return Attachment(name or "text", media_type or "text/plain", text=text)
    kind = kind or _UNKNOWN
    name = name or "file" + (mimetypes.guess_extension(kind) or "")
    return Attachment(name, kind, data=b64encode(content).decode("ascii"))


def _text_of(content: bytes) -> str | None:
    try:
        text = decode(content)
    except UnicodeError:
        return None
    return None if "\0" in text else text


def _is_textual(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("json", "xml", "yaml"))
