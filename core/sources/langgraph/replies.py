"""Models' replies: their pieces, in whichever mode they come, and the ones that never ended."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import CallFragments, Cutoff, Message, Usage, add_usage
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, integer, mappings, string
from agent_cockpit.core.sources.langgraph.graphs import Speaker, Task
from agent_cockpit.core.sources.langgraph.messages import (
    cutoff_of,
    read_finish_reason,
    read_model,
    read_text,
    read_thinking,
    read_usage,
)
from agent_cockpit.core.sources.langgraph.outbox import Outbox
from agent_cockpit.core.sources.langgraph.tool_calls import ToolCalls

Mode = Literal["messages-tuple", "messages", "events"]
"""A run may have all three, so each reply is read from the one that it first came in."""

BROKE_OFF = "The reply broke off before its end."
_RUN_ID_PREFIXES = ("lc_run-", "run-")


@dataclass(slots=True, eq=False)
class Reply:
    """A Reply is what one model call has said so far."""

    id: str
    speaker: Speaker
    mode: Mode | None = None
    """None until a piece of it has been shown."""
    step: int | None = None
    model: str | None = None
    provider: str | None = None
    pieces: list[str] = field(default_factory=list)
    thinking_length: int = 0
    fragments: CallFragments = field(default_factory=CallFragments)
    usage: Usage | None = None
    cutoff: Cutoff | None = None
    is_blank: bool = True
    will_mark_end: bool = False
    """Whether its chunks are of the kind whose last one always says so."""
    ended: bool = False
    is_dead: bool = False
    # The `events` mode runs ahead of the others. What it has said waits here for them.
    request_id: str = ""
    whole: Message | None = None
    error: str | None = None


@dataclass(slots=True)
class _Named:
    """A message, and its copy that names the model of the known usage."""

    original: Message
    known: Usage
    named: Message


class Replies:
    """This turns the pieces of one run's replies into deltas."""

    def __init__(self, outbox: Outbox, calls: ToolCalls) -> None:
        self._outbox = outbox
        self._calls = calls
        self._by_key: dict[tuple[str, str], Reply] = {}
        """By the namespace of its task, and its id."""
        self._of_task: defaultdict[Task | None, list[Reply]] = defaultdict(list)
        self._failing: defaultdict[Task | None, list[Reply]] = defaultdict(list)
        self._usage: dict[str, Usage] = {}
        self._last_named: dict[str, _Named] = {}
        """By reply id. It names the model, which the copy of a reply in a state may not."""

    def begin_run(self) -> None:
        self._by_key.clear()
        self._of_task.clear()
        self._failing.clear()

    def find(self, namespace: str, id: str) -> Reply | None:
        return self._by_key.get((namespace, id))

    def has_any(self) -> bool:
        return bool(self._by_key)

    def of_task(self, task: Task) -> list[Reply]:
        return self._of_task.get(task, [])

    def begin(self, namespace: str, id: str, speaker: Speaker, metadata: JsonObject) -> Reply:
        reply = self._blank_start_of(id, speaker)
        if reply is None:
            reply = self.expect(id, speaker, metadata)
        self._by_key[namespace, id] = reply
        return reply

    def _blank_start_of(self, id: str, speaker: Speaker) -> Reply | None:
        """Some models give an empty first chunk the reply's id, and the rest that of their run."""
        earlier = self._of_task[speaker.task]
        if not earlier or not id.startswith(_RUN_ID_PREFIXES):
            return None
        last = earlier[-1]
        if last.id.startswith(_RUN_ID_PREFIXES) or last.speaker != speaker:
            return None
        return last if last.is_blank and not last.ended else None

    def expect(self, id: str, speaker: Speaker, metadata: JsonObject) -> Reply:
        reply = Reply(
            id=id,
            speaker=speaker,
            step=integer(metadata.get("langgraph_step")),
            model=string(metadata.get("ls_model_name")) or None,
            provider=string(metadata.get("ls_provider")) or None,
        )
        self._of_task[speaker.task].append(reply)
        return reply

    def name(self, reply: Reply, namespace: str, id: str) -> None:
        """Note an id under which an expected reply comes. The first is that of the whole."""
        if id and (namespace, id) not in self._by_key:
            self._by_key[namespace, id] = reply

    def origin(self, reply: Reply) -> ev.Origin:
        speaker = reply.speaker
        return self._outbox.origin(speaker.branch, speaker.node, speaker.author)

    # Pieces

    def chunk(self, reply: Reply, raw: JsonObject, mode: Mode) -> None:
        if reply.mode is not mode and not self._takes_up(reply, mode):
            return
        text = read_text(raw)
        thinking = read_thinking(raw)
        call_pieces = raw.get("tool_call_chunks")
        if call_pieces:
            _add_call_pieces(reply.fragments, mappings(call_pieces))
        finish_reason = ""
        if raw.get("response_metadata") or raw.get("additional_kwargs"):
            finish_reason = read_finish_reason(raw)
            reply.model = read_model(raw) or reply.model
            reply.cutoff = cutoff_of(finish_reason) or reply.cutoff
        if raw.get("usage_metadata"):
            self.count(reply, add_usage(reply.usage, read_usage(raw)))
        has_content = bool(text or thinking or call_pieces)
        if has_content:
            reply.is_blank = False
            reply.will_mark_end = "chunk_position" in raw
        # Usage may trail the finish reason in an empty chunk, which reopens nothing.
        if has_content or not reply.ended:
            self._say(reply, text, thinking)
            reply.ended = bool(finish_reason)
        if raw.get("chunk_position") == "last":
            reply.ended = True
        if reply.ended:
            self._end_deltas(reply)

    def so_far(self, reply: Reply, message: Message, raw: JsonObject) -> None:
        """A frame of the `messages` mode, which holds the whole reply so far."""
        if reply.mode != "messages" and not self._takes_up(reply, "messages"):
            return
        said = "".join(reply.pieces)
        reply.pieces = [said]
        text = message.text[len(said) :]
        thinking = message.thinking[reply.thinking_length :]
        reply.thinking_length = len(message.thinking)
        reply.is_blank = False
        if text or thinking or not reply.ended:
            self._say(reply, text, thinking)
        if read_finish_reason(raw) or raw.get("chunk_position") == "last":
            self.show_whole(reply, message)

    def show_whole(self, reply: Reply, message: Message) -> None:
        reply.mode = reply.mode or "messages"
        reply.ended = True
        reply.pieces = [message.text]
        if message.usage:
            reply.model = reply.model or message.usage.model
            self.count(reply, message.usage)
        shown = replace(message, id=reply.id, usage=reply.usage)
        self._calls.replied(reply.speaker.branch, reply.id, reply.speaker.author, shown.tool_calls)
        self._outbox.add(ev.MessageDone(**self.origin(reply), message=shown))

    def _takes_up(self, reply: Reply, mode: Mode) -> bool:
        if reply.mode is not None or reply.is_dead:
            return False
        reply.mode = mode
        # A model that takes over from one that failed must not speak before the failure shows.
        for earlier in self._failing.get(reply.speaker.task, []):
            if earlier is not reply and earlier.error and earlier.mode:
                self.fail(earlier, earlier.error)
        return True

    def _say(self, reply: Reply, text: str, thinking: str) -> None:
        if reply.is_dead:
            return
        reply.pieces.append(text)
        origin = self.origin(reply)
        self._outbox.add(
            ev.Delta(
                **origin, message_id=reply.id, text=text, thinking=thinking, superstep=reply.step
            )
        )

    def _end_deltas(self, reply: Reply) -> None:
        if reply.is_dead:
            return
        calls = tuple(call for call in reply.fragments.calls() if call.id or call.name)
        self._calls.replied(reply.speaker.branch, reply.id, reply.speaker.author, calls)
        self._outbox.add(
            ev.DeltasEnded(
                **self.origin(reply),
                message_id=reply.id,
                tool_calls=calls,
                usage=reply.usage,
                cutoff=reply.cutoff,
            )
        )

    # Usage

    def count(self, reply: Reply, usage: Usage | None) -> None:
        if usage is None:
            return
        reply.provider = reply.provider or usage.provider
        reply.usage = replace(usage, model=reply.model or usage.model, provider=reply.provider)
        self.note_usage(reply.id, reply.usage)

    def note_usage(self, reply_id: str, usage: Usage | None) -> None:
        if usage:
            self._usage[reply_id] = usage

    def with_known_model(self, message: Message) -> Message:
        known = self._usage.get(message.id)
        if known is None or message.usage is None or message.usage == known:
            return message
        # Each later state repeats the message, and the view passes over the very same object.
        last = self._last_named.get(message.id)
        if last and last.original is message and last.known is known:
            return last.named
        usage = replace(message.usage, model=known.model, provider=known.provider)
        named = replace(message, usage=usage)
        self._last_named[message.id] = _Named(message, known, named)
        return named

    # Ends

    def fail(self, reply: Reply, error: str) -> None:
        if reply.is_dead:
            return
        reply.is_dead = True
        ended = ev.ModelEnded(
            **self.origin(reply),
            message_id=reply.request_id or reply.id,
            reply_id=reply.id,
            usage=reply.usage,
            error=error,
        )
        self._outbox.add(ended)

    def will_fail(self, reply: Reply, error: str) -> None:
        """For one whose last words are still on their way."""
        reply.error = error
        self._failing[reply.speaker.task].append(reply)

    def settle(self, task: Task, written_ids: set[str], error: str | None = None) -> None:
        """The task is over, so each of its replies is whole or has failed."""
        replies = self.of_task(task)
        marks_ends = any(reply.ended and reply.mode for reply in replies)
        for reply in replies:
            if reply.error:
                self.fail(reply, reply.error)
            elif reply.whole and not reply.ended:
                self.show_whole(reply, reply.whole)
            elif reply.mode is None or reply.ended or reply.id in written_ids:
                continue
            elif error or reply.will_mark_end or marks_ends:
                self.fail(reply, error or BROKE_OFF)

    def tell_failures(self) -> None:
        """The run is over, whether its tasks are or not."""
        for replies in self._failing.values():
            for reply in replies:
                if reply.error:
                    self.fail(reply, reply.error)


def _add_call_pieces(fragments: CallFragments, pieces: list[JsonObject]) -> None:
    for piece in pieces:
        fragments.add(
            integer(piece.get("index")),
            string(piece.get("id")),
            string(piece.get("name")),
            string(piece.get("args")),
        )
