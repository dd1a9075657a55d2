"""Streamed messages, in the `messages-tuple` mode and the legacy `messages` mode."""

from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import CallFragments, Usage, add_usage
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, integer, mappings, string
from agent_cockpit.core.sources.langgraph.messages import (
    read_message,
    read_text,
    read_thinking,
    read_usage,
    with_ids,
)
from agent_cockpit.core.sources.langgraph.namespaces import parse_namespace


@dataclass(slots=True)
class _ReplySoFar:
    """The parts of a streaming reply that mean nothing until it ends."""

    is_cumulative: bool = False
    """Whether it comes in the legacy mode, where each frame repeats all that came before."""
    fragments: CallFragments = field(default_factory=CallFragments)
    usage: Usage | None = None
    ended: bool = False
    text_sent: int = 0
    thinking_sent: int = 0


class StreamedReplies:
    """This turns the pieces of one run's replies into deltas.

    A run may ask for both modes, so each reply is read from the one that it first came in.
    """

    def __init__(self) -> None:
        self._replies: dict[str, _ReplySoFar] = {}

    def clear(self) -> None:
        self._replies.clear()

    def chunk(self, raw: JsonObject, metadata: JsonObject, origin: ev.Origin) -> Events:
        id = string(raw.get("id")) or string(metadata.get("langgraph_checkpoint_ns"))
        reply = self._replies.get(id)
        if reply is None:
            reply = _ReplySoFar()
            self._replies[id] = reply
        if reply.is_cumulative:
            return
        text = read_text(raw)
        thinking = read_thinking(raw)
        if raw.get("usage_metadata"):
            reply.usage = add_usage(reply.usage, read_usage(raw))
        call_pieces = raw.get("tool_call_chunks")
        if call_pieces:
            _add_call_pieces(reply.fragments, mappings(call_pieces))
        # Usage may trail the finish reason in an empty chunk, which reopens nothing.
        if text or thinking or call_pieces or not reply.ended:
            step = integer(metadata.get("langgraph_step"))
            yield ev.Delta(**origin, message_id=id, text=text, thinking=thinking, superstep=step)
            reply.ended = _has_finish_reason(raw)
        is_last = raw.get("chunk_position") == "last"
        if is_last or reply.ended:
            calls = reply.fragments.calls()
            yield ev.DeltasEnded(**origin, message_id=id, tool_calls=calls, usage=reply.usage)
        if is_last:
            self._replies[id] = _ReplySoFar(ended=True, usage=reply.usage)

    def partial(self, raw: JsonObject, metadata: JsonObject, origin: ev.Origin) -> Events:
        """A frame of the legacy mode, which holds the whole reply so far."""
        message = read_message(raw)
        if message is None:
            return
        reply = self._replies.setdefault(message.id, _ReplySoFar(is_cumulative=True))
        if not reply.is_cumulative:
            return
        text = message.text[reply.text_sent :]
        thinking = message.thinking[reply.thinking_sent :]
        reply.text_sent = len(message.text)
        reply.thinking_sent = len(message.thinking)
        if text or thinking or not reply.ended:
            step = integer(metadata.get("langgraph_step"))
            yield ev.Delta(
                **origin, message_id=message.id, text=text, thinking=thinking, superstep=step
            )
        if _has_finish_reason(raw) or raw.get("chunk_position") == "last":
            reply.ended = True
            yield ev.MessageDone(**origin, message=message)


def whole_message(raw: JsonObject, metadata: JsonObject, origin: ev.Origin) -> ev.Event:
    """A message that came in one piece. One that is not shown still proves its branch alive."""
    message = read_message(raw)
    if message is None:
        return ev.Progress(**origin)
    (message,) = with_ids([message])
    task = parse_namespace(string(metadata.get("langgraph_checkpoint_ns")))
    below_branch = task[len(origin["branch"]) :]
    invocation = below_branch[0].id if below_branch else None
    return ev.MessageDone(**origin, message=message, invocation=invocation)


def _add_call_pieces(fragments: CallFragments, pieces: list[JsonObject]) -> None:
    for piece in pieces:
        fragments.add(
            integer(piece.get("index")),
            string(piece.get("id")),
            string(piece.get("name")),
            string(piece.get("args")),
        )


def _has_finish_reason(raw: JsonObject) -> bool:
    metadata = raw.get("response_metadata")
    if not isinstance(metadata, dict):
        return False
    return bool(metadata.get("finish_reason") or metadata.get("stop_reason"))
