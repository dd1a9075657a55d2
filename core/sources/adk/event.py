"""Reads ADK's events, whose keys are camelCase over HTTP and snake_case in a dump."""

import re
from dataclasses import dataclass
from functools import cache

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Cutoff, ToolCall, Usage
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    seconds,
    string,
    strings,
)

_FILTERS = (
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
)
"""The finish reasons by which a provider's filter stops a reply."""


@dataclass(frozen=True, slots=True)
class Speaker:
    """A speaker is one author on one branch. It has at most one reply under way."""

    branch: Branch
    author: str

    @classmethod
    def of(cls, origin: ev.Origin) -> "Speaker":
        return cls(origin["branch"], origin["author"] or "")


@dataclass(frozen=True, slots=True)
class FunctionResponse:
    call_id: str
    name: str
    value: Json


@dataclass(frozen=True, slots=True)
class Compaction:
    """A summary that takes the place of all events between two times."""

    start: float
    end: float
    text: str

    def covers(self, timestamp: float | None) -> bool:
        return timestamp is not None and self.start <= timestamp <= self.end


class AdkEvent:
    """This gives the fields of one event, each empty where the event has none."""

    def __init__(self, raw: JsonObject) -> None:
        self._raw = raw
        self._parts = mappings(pick(raw, "content", "parts"))
        self.id = string(raw.get("id"))
        self.author = string(raw.get("author"))
        self.branch_name = string(raw.get("branch"))
        self.invocation = string(pick(raw, "invocationId"))
        self.timestamp = seconds(raw.get("timestamp"))
        self.is_partial = bool(raw.get("partial"))
        self.has_content = bool(raw.get("content"))
        self.output = raw.get("output")
        """What a workflow's node returned, or None."""
        self.usage = _read_usage(raw)

    # What it says.

    @property
    def role(self) -> str:
        return string(pick(self._raw, "content", "role"))

    @property
    def text(self) -> str:
        return "".join(self.part_texts)

    @property
    def part_texts(self) -> list[str]:
        return [_text_of_part(part) for part in self._parts]

    @property
    def thinking(self) -> str:
        return "".join(string(part.get("text")) for part in self._parts if part.get("thought"))

    @property
    def calls(self) -> list[ToolCall]:
        return [read_call(call) for call in self._parts_of_kind("functionCall")]

    @property
    def responses(self) -> list[FunctionResponse]:
        return [_read_response(response) for response in self._parts_of_kind("functionResponse")]

    @property
    def long_running_calls(self) -> list[ToolCall]:
        ids = set(strings(pick(self._raw, "longRunningToolIds")))
        return [call for call in self.calls if call.id in ids]

    @property
    def is_last_word(self) -> bool:
        """Whether a reply with no call ends its turn. After code is run, the model goes on."""
        last = self._parts[-1] if self._parts else {}
        return not (pick(last, "executableCode") or pick(last, "codeExecutionResult"))

    @property
    def is_bookkeeping(self) -> bool:
        """Whether it only notes how far an app that can be resumed has come."""
        notes_progress = self._action("agentState") is not None or self._action("endOfAgent")
        return bool(notes_progress) and not (self.says_something or self.state_delta)

    @property
    def says_something(self) -> bool:
        """Rather than only writing state, or asking ADK for something."""
        has_result = self.output is not None or bool(self.error_code)
        return self.has_content or has_result or self.is_model_reply

    # How its model call went.

    @property
    def model(self) -> str | None:
        return string(pick(self._raw, "modelVersion")) or None

    @property
    def cutoff(self) -> Cutoff | None:
        reason = string(pick(self._raw, "finishReason")) or self.error_code
        if reason == "MAX_TOKENS":
            return "limit"
        return "filter" if reason in _FILTERS else None

    @property
    def is_failure(self) -> bool:
        """ADK gives an error code to a reply that was only cut short, and goes on with it."""
        if not self.error_code or self.calls:
            return False
        return not (self.cutoff and self.text)

    @property
    def is_model_reply(self) -> bool:
        """Rather than a message that code wrote."""
        has_usage = pick(self._raw, "usageMetadata") is not None
        return has_usage or pick(self._raw, "finishReason") is not None

    @property
    def error_code(self) -> str:
        return string(pick(self._raw, "errorCode"))

    @property
    def error(self) -> str:
        message = string(pick(self._raw, "errorMessage"))
        return f"{self.error_code}: {message}" if message else self.error_code

    # Where it was written.

    @property
    def scope(self) -> str:
        """Its isolation scope, which for a task agent is the id of the call that started it."""
        return string(pick(self._raw, "isolationScope"))

    @property
    def node_path(self) -> str:
        """Such as `flow@1/write@2`."""
        return string(pick(self._raw, "nodeInfo", "path"))

    @property
    def node_names(self) -> list[str]:
        """The names of the nodes that it came through, without their run numbers."""
        return [step.partition("@")[0] for step in self.node_path.split("/") if step]

    @property
    def writer(self) -> str:
        """Its author, except that a workflow signs for its functions, which the path names."""
        nodes = self.node_names
        if self.author in nodes[:-1] and not (self.is_model_reply or self.is_partial):
            return nodes[-1]
        return self.author

    @property
    def is_node_output(self) -> bool:
        return bool(pick(self._raw, "nodeInfo", "outputFor"))

    @property
    def message_is_output(self) -> bool:
        return bool(pick(self._raw, "nodeInfo", "messageAsOutput"))

    # What it asks ADK to do.

    @property
    def state_delta(self) -> JsonObject:
        return mapping(self._action("stateDelta"))

    @property
    def artifacts(self) -> dict[str, int | None]:
        """The version of each file that it saves."""
        saved = mapping(self._action("artifactDelta"))
        return {name: integer(version) for name, version in saved.items()}

    @property
    def compaction(self) -> Compaction | None:
        fields = self._action("compaction")
        if not fields:
            return None
        return Compaction(
            start=seconds(pick(fields, "startTimestamp")) or 0,
            end=seconds(pick(fields, "endTimestamp")) or 0,
            text=AdkEvent({"content": pick(fields, "compactedContent")}).text,
        )

    @property
    def escalates(self) -> bool:
        """Whether it ends the loop that it is in."""
        return bool(self._action("escalate"))

    @property
    def transfer_target(self) -> str:
        return string(self._action("transferToAgent"))

    @property
    def rewinds_to(self) -> str:
        """The invocation that is undone, with all after it."""
        return string(self._action("rewindBeforeInvocationId"))

    @property
    def ends_turn(self) -> bool:
        """Whether no model call follows this tool result."""
        return bool(self._action("skipSummarization")) or self.escalates

    @property
    def held_call_ids(self) -> set[str]:
        """The calls that wait for a confirmation or a credential. Their responses are stand-ins."""
        confirmations = mapping(self._action("requestedToolConfirmations"))
        credentials = mapping(self._action("requestedAuthConfigs"))
        return confirmations.keys() | credentials.keys()

    def _action(self, name: str) -> Json:
        return pick(self._raw, "actions", name)

    def _parts_of_kind(self, kind: str) -> list[Json]:
        found = [pick(part, kind) for part in self._parts]
        return [each for each in found if each]


def pick(value: Json, *path: str) -> Json:
    """A field by its camelCase path. Never use it inside arguments or state, which are data."""
    for name in path:
        fields = mapping(value)
        value = fields.get(name, fields.get(_snake_case(name)))
    return value


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _read_usage(raw: JsonObject) -> Usage | None:
    counts = pick(raw, "usageMetadata")
    if not counts:
        return None
    prompt = integer(pick(counts, "promptTokenCount"))
    reply = integer(pick(counts, "candidatesTokenCount"))
    if prompt is None and reply is None:
        return None
    thoughts = integer(pick(counts, "thoughtsTokenCount")) or 0
    sent = (prompt or 0) + (integer(pick(counts, "toolUsePromptTokenCount")) or 0)
    written = reply or 0
    # Gemini counts thoughts apart from the reply. Other providers include them, as the total shows.
    includes_thoughts = written >= thoughts and pick(counts, "totalTokenCount") == sent + written
    return Usage(
        input_tokens=sent,
        output_tokens=written if includes_thoughts else written + thoughts,
        thinking_tokens=thoughts,
        cached_tokens=integer(pick(counts, "cachedContentTokenCount")) or 0,
        model=string(pick(raw, "modelVersion")) or None,
    )


def read_call(call: Json) -> ToolCall:
    name = string(pick(call, "name"))
    call_id = string(pick(call, "id")) or name
    return ToolCall(call_id, name, mapping(pick(call, "args")))


def _read_response(response: Json) -> FunctionResponse:
    name = string(pick(response, "name"))
    call_id = string(pick(response, "id")) or name
    return FunctionResponse(call_id, name, pick(response, "response"))


def result_text(value: Json) -> str:
    """ADK wraps a result that is no dictionary."""
    if mapping(value).keys() == {"result"}:
        value = value["result"]
    return "" if value is None else as_text(value)


def _text_of_part(part: JsonObject) -> str:
    text = "" if part.get("thought") else string(part.get("text"))
    media = pick(part, "inlineData") or pick(part, "fileData")
    if media:
        media_type = string(pick(media, "mimeType")) or "file"
        text += f"[{media_type}]"
    code = pick(part, "executableCode", "code") or pick(part, "codeExecutionResult", "output")
    if code:
        text += f"\n```\n{string(code)}\n```\n"
    return text
