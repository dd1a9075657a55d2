"""Makes attachments of files and bytes, and gets them ready for a model."""

import mimetypes
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.encoding import decode
from agent_cockpit.core.messages import Attachment, Message
from agent_cockpit.core.text.secrets import without_secrets

LARGEST_ATTACHMENT = 20 << 20
"""In bytes. The providers' own caps on a request are close to it."""

_UNKNOWN = "application/octet-stream"
_FOR_MODELS = ("image/", "audio/", "video/", "application/pdf")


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


def as_sendable(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """With text files put into the text, so that only images and the like stay attached."""
    return tuple(_sendable(message) if message.attachments else message for message in messages)


def _sendable(message: Message) -> Message:
    texts = [message.text] if message.text else []
    kept = []
    for file in message.attachments:
        if not file.data:
            # What the user attached is sent as it is, like what they type.
            text = file.text if message.role == "user" else without_secrets(file.text)
            texts.append(f"<file name={file.name!r}>\n{text}\n</file>")
        elif message.role == "tool" and not file.media_type.startswith(_FOR_MODELS):
            texts.append(f"{file.label} is not of a kind that you can be shown.")
        else:
            kept.append(file)
    return replace(message, text="\n\n".join(texts), attachments=tuple(kept))


def without_earlier_files(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """With a note in the place of each file from before the user's latest message."""
    turns = [number for number, message in enumerate(messages) if message.author == "user"]
    latest = turns[-1] if turns else 0
    return (*map(_without_files, messages[:latest]), *messages[latest:])


def _without_files(message: Message) -> Message:
    notes = [f"\n{file.label} cannot be shown to you." for file in message.attachments]
    return replace(message, text=message.text + "".join(notes), attachments=())
