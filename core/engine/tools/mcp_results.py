"""Turns the result of an MCP tool into text and attachments."""

from base64 import b64decode
from typing import Any

from agent_cockpit.core.engine.tools.running_call import running_call
from agent_cockpit.core.formats.json import Json, as_text, parse_json
from agent_cockpit.core.models.attachments import attachment_of


def value_of(result: Any) -> Json:
    """What the model is told. Each file in it is attached to the running call."""
    texts = [_text_of(block) for block in result.content]
    data = result.structured_content
    if data is None:
        return "\n".join(texts)
    if not any(texts):
        return data
    if not _is_repeated_in(texts, data):
        texts.append(as_text(running_call().hide_in_value(data)))
    return "\n".join(texts)


def _text_of(block: Any) -> str:
    if block.type == "text":
        return str(block.text)
    if block.type == "resource_link":
        about = [block.title or block.name, block.mime_type, block.description]
        return f"[Link: {block.uri} ({'; '.join(filter(None, about))})]"
    if block.type == "resource":
        return _text_of_resource(block.resource)
    return _attach(block.data, "", block.mime_type)


def _text_of_resource(resource: Any) -> str:
    text = getattr(resource, "text", None)
    if text is None:
        name = str(resource.uri).rpartition("/")[2]
        text = _attach(resource.blob, name, resource.mime_type)
    return f"[Resource: {resource.uri}]\n{text}"


def _attach(data: str, name: str, media_type: str | None) -> str:
    return running_call().attach(attachment_of(b64decode(data), name, media_type))


def _is_repeated_in(texts: list[str], data: Json) -> bool:
    """Servers are asked to give their data as text too. SDKs wrap a plain value as `result`."""
    if isinstance(data, dict) and list(data) == ["result"]:
        plain = data["result"]
        items = plain if isinstance(plain, list) else [plain]
        if len(items) == len(texts) and all(map(_says, texts, items)):
            return True
    return any(_says(text, data) for text in texts)


def _says(text: str, data: Json) -> bool:
    try:
        return bool(text == data or parse_json(text) == data)
    except ValueError:
        return False
