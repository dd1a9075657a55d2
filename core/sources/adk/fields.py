"""Reads ADK's events, whose keys are camelCase over HTTP and snake_case in a dump."""

import re
from collections.abc import Iterator
from functools import cache

from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import ToolCall, Usage
from agent_cockpit.core.sources.decoding.loose_json import integer, mapping, mappings, string


@cache
def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def pick(value: Json, *path: str) -> Json:
    """A field by its camelCase path. Never use it inside arguments or state, which are data."""
    for name in path:
        fields = mapping(value)
        value = fields.get(name, fields.get(_snake(name)))
    return value


def parts_of(event: Json) -> list[dict[str, Json]]:
    return mappings(pick(event, "content", "parts"))


def read_text(event: Json) -> tuple[str, str]:
    """Its text and its thoughts."""
    said: list[str] = []
    thought: list[str] = []
    for part in parts_of(event):
        (thought if part.get("thought") else said).append(string(part.get("text")))
        if media := pick(part, "inlineData") or pick(part, "fileData"):
            said.append(f"[{string(pick(media, 'mimeType')) or 'file'}]")
        if code := pick(part, "executableCode", "code") or pick(
            part, "codeExecutionResult", "output"
        ):
            said.append(f"\n```\n{string(code)}\n```\n")
    return "".join(said), "".join(thought)


def read_call(call: Json) -> ToolCall:
    name = string(pick(call, "name"))
    return ToolCall(string(pick(call, "id")) or name, name, mapping(pick(call, "args")))


def read_calls(event: Json) -> list[ToolCall]:
    return [read_call(call) for part in parts_of(event) if (call := pick(part, "functionCall"))]


def read_responses(event: Json) -> Iterator[tuple[str, str, Json]]:
    """Each response's call id, tool name and value."""
    for part in parts_of(event):
        if response := pick(part, "functionResponse"):
            name = string(pick(response, "name"))
            yield string(pick(response, "id")) or name, name, pick(response, "response")


def result_text(value: Json) -> str:
    """ADK wraps a result that is no dictionary."""
    if mapping(value).keys() == {"result"}:
        value = value["result"]
    return "" if value is None else as_text(value)


def read_usage(event: Json) -> Usage | None:
    read, written, thought = (
        integer(pick(event, "usageMetadata", f"{kind}TokenCount"))
        for kind in ("prompt", "candidates", "thoughts")
    )
    if read is None and written is None:
        return None
    return Usage(read or 0, (written or 0) + (thought or 0))


def node_path(event: Json) -> list[str]:
    """The names of the nodes that it came through, without their run numbers."""
    steps = string(pick(event, "nodeInfo", "path")).split("/")
    return [step.partition("@")[0] for step in steps if step]


def is_model_reply(event: Json) -> bool:
    return pick(event, "usageMetadata") is not None or pick(event, "finishReason") is not None
