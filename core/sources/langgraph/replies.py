"""Streamed messages, in the `messages-tuple` mode and the legacy `messages` mode."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import CallFragments, Usage, add_usage
from agent_cockpit.core.sources.decoding.loose_json import integer, mappings, string
from agent_cockpit.core.sources.langgraph.messages import (
    read_content,
    read_message,
    read_usage,
    with_content_id,
)
from agent_cockpit.core.sources.langgraph.namespaces import parse_namespace


@dataclass(slots=True)
class _Reply:
    """The parts of a streaming reply that mean nothing until it ends."""

    is_cumulative: bool = False
    fragments: CallFragments = field(default_factory=CallFragments)
    usage: Usage | None = None
    ended: bool = False
    text_sent: int = 0
    thinking_sent: int = 0


class Replies:
    """A run may ask for both modes, so each reply is read from the one that it first came in."""

    def __init__(self) -> None:
        self._replies: dict[str, _Reply] = {}

    def clear(self) -> None:
        self._replies.clear()

    def chunk(
        self, raw: dict[str, Json], metadata: dict[str, Json], origin: ev.Origin
    ) -> Iterator[ev.Event]:
        id = string(raw.get("id")) or string(metadata.get("langgraph_checkpoint_ns"))
        reply = self._replies.get(id) or self._replies.setdefault(id, _Reply())
        if reply.is_cumulative:
            return
        text, thinking = read_content(raw)
        if raw.get("usage_metadata"):
            reply.usage = add_usage(reply.usage, read_usage(raw))
        pieces = raw.get("tool_call_chunks")
        for piece in mappings(pieces) if pieces else ():
            reply.fragments.add(
                integer(piece.get("index")),
                string(piece.get("id")),
                string(piece.get("name")),
                string(piece.get("args")),
            )
        # Usage may trail the finish reason in an empty chunk, which reopens nothing.
        if text or thinking or pieces or not reply.ended:
            step = integer(metadata.get("langgraph_step"))
            yield ev.Delta(**origin, message_id=id, text=text, thinking=thinking, superstep=step)
            reply.ended = _has_ended(raw)
        last = raw.get("chunk_position") == "last"
        if last or reply.ended:
            calls = reply.fragments.calls()
            yield ev.DeltasEnded(**origin, message_id=id, tool_calls=calls, usage=reply.usage)
        if last:
            self._replies[id] = _Reply(ended=True, usage=reply.usage)

    def so_far(
        self, raw: dict[str, Json], metadata: dict[str, Json], origin: ev.Origin
    ) -> Iterator[ev.Event]:
        """A legacy partial, which repeats all that came before it."""
        message = read_message(raw)
        if message is None:
            return
        reply = self._replies.setdefault(message.id, _Reply(is_cumulative=True))
        if not reply.is_cumulative:
            return
        text, thinking = message.text[reply.text_sent :], message.thinking[reply.thinking_sent :]
        reply.text_sent, reply.thinking_sent = len(message.text), len(message.thinking)
        if text or thinking or not reply.ended:
            step = integer(metadata.get("langgraph_step"))
            yield ev.Delta(
                **origin, message_id=message.id, text=text, thinking=thinking, superstep=step
            )
        if _has_ended(raw) or raw.get("chunk_position") == "last":
            reply.ended = True
            yield ev.MessageDone(**origin, message=message)


def whole(raw: dict[str, Json], metadata: dict[str, Json], origin: ev.Origin) -> ev.Event:
    message = read_message(raw)
    if message is None:
        return ev.Progress(**origin)
    task = parse_namespace(string(metadata.get("langgraph_checkpoint_ns")))
    ran_in = task[len(origin["branch"]) :]
    return ev.MessageDone(
        **origin,
        message=message if message.id else with_content_id(message, {}),
        invocation=ran_in[0].id if ran_in else None,
    )


def _has_ended(raw: dict[str, Json]) -> bool:
    reasons = raw.get("response_metadata")
    return isinstance(reasons, dict) and bool(
        reasons.get("finish_reason") or reasons.get("stop_reason")
    )
