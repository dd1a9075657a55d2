"""A model that says what a script tells it to, for demos and tests."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from agent_cockpit.core.errors import AgentError, InputError
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.formats.yaml import ErrorAt, Where, YamlFile, read_shape, typed
from agent_cockpit.core.messages import Cutoff, ToolCall, Usage
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest

VERSION = 1
_WORD = re.compile(r"\s*\S+\s*|\s+")


@dataclass(frozen=True, slots=True)
class ScriptedReply:
    text: str = ""
    thinking: str = ""
    calls: tuple[ToolCall, ...] = ()
    error: str | None = None
    """Fail with this, after streaming the text."""
    cutoff: Cutoff | None = None


class ScriptedModel:
    """A ScriptedModel streams each agent's replies from a script, a word at a time."""

    name = "scripted model"

    def __init__(self, replies: Mapping[str, Sequence[ScriptedReply]], pace: float = 0) -> None:
        self.replies = replies
        self.pace = pace

    def script_for(self, agent: str) -> Sequence[ScriptedReply]:
        return self.replies.get(agent) or self.replies.get("*") or ()

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        replies = self.script_for(request.agent)
        if not replies:
            raise AgentError(
                f"The script has no reply for {request.agent!r}. "
                "Add it under 'replies', or add \"*\" for every other agent."
            )
        reply = replies[min(request.replies_so_far, len(replies) - 1)]
        thoughts = _WORD.findall(reply.thinking)
        words = _WORD.findall(reply.text)
        for thought in thoughts:
            await self.pause(request)
            listener.delta(thinking=thought)
        for word in words:
            await self.pause(request)
            listener.delta(word)
        if reply.calls or not words:
            await self.pause(request)
        if reply.error is not None:
            raise AgentError(reply.error)
        # A word stands for a token.
        heard = [request.instruction, *(message.text for message in request.messages)]
        usage = Usage(sum(len(text.split()) for text in heard), len(thoughts) + len(words))
        return ModelReply(reply.text, reply.thinking, reply.calls, usage, cutoff=reply.cutoff)

    async def pause(self, request: ModelRequest) -> None:
        await asyncio.sleep(self.pace)

    async def close(self) -> None:
        """A script holds nothing open."""


class _Script(BaseModel, extra="forbid"):
    version: int = VERSION
    pace: float = Field(0.02, ge=0, allow_inf_nan=False)
    replies: dict[str, Json]


class _Call(BaseModel, extra="forbid"):
    call: str
    args: dict[str, Json] = {}


class _Reply(BaseModel, extra="forbid"):
    text: str = ""
    thinking: str = ""
    call: str | None = None
    args: dict[str, Json] = {}
    calls: list[Json] = []
    error: str | None = None
    cutoff: Cutoff | None = None


def load_script(path: Path) -> ScriptedModel:
    file = YamlFile(path)
    file.check_version(VERSION)
    script = file.read(_Script, file.data)
    replies = {
        agent: _read_replies(file.error, listed, ("replies", agent))
        for agent, listed in script.replies.items()
    }
    return ScriptedModel(replies, script.pace)


def script_of(replies: Mapping[str, Json]) -> ScriptedModel:
    """The model for a script's `replies` that are given in Python. It does not pause."""
    try:
        plain = parse_json(json.dumps(dict(replies), allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"replies must hold only JSON values: {error}.") from None
    return ScriptedModel(
        {agent: _read_replies(_error_in_python, plain[agent], (agent,)) for agent in plain}
    )


def _error_in_python(where: Where, problem: str) -> InputError:
    place = "".join(f"[{part!r}]" for part in where)
    return InputError(f"replies{place}: {problem}")


def _read_replies(error_at: ErrorAt, raw: Json, where: Where) -> list[ScriptedReply]:
    listed = raw if isinstance(raw, list) else [raw]
    return [_read_reply(error_at, item, (*where, number)) for number, item in enumerate(listed)]


def _read_reply(error_at: ErrorAt, raw: Json, where: Where) -> ScriptedReply:
    if isinstance(raw, str):
        return ScriptedReply(str(raw))
    if isinstance(raw, list):
        return ScriptedReply(calls=_read_calls(error_at, raw, where))
    if not isinstance(raw, dict | None):
        raise error_at(where, f"a reply must be text or a mapping. Put {raw} in quotes.")
    reply = read_shape(_Reply, raw, where, error_at)
    calls = _read_calls(error_at, reply.calls, (*where, "calls"))
    if reply.call:
        calls = (ToolCall("", reply.call, typed(reply.args)), *calls)
    return ScriptedReply(reply.text, reply.thinking, calls, reply.error, reply.cutoff)


def _read_calls(error_at: ErrorAt, raw: list[Json], where: Where) -> tuple[ToolCall, ...]:
    calls = [read_shape(_Call, item, (*where, number), error_at) for number, item in enumerate(raw)]
    return tuple(ToolCall("", call.call, typed(call.args)) for call in calls)
