"""Turns the frames of a LangGraph run stream into events, with no I/O and no clock."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import blake2s

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.messages import CallFragments, Json, Message, Usage, add_usage
from agent_cockpit.core.sources.langchain_messages import (
    integer,
    mapping,
    mappings,
    read_content,
    read_message,
    read_usage,
    split_state,
    string,
)
from agent_cockpit.core.sse import Frame
from agent_cockpit.core.text import as_text

MODES = ("metadata", "messages", "values", "updates", "custom", "error")
_TOOL_NODE = "tools"


@lru_cache(maxsize=4096)
def parse_namespace(namespace: str) -> Branch:
    """`a:1|b:2` as a branch. A bare integer marks a sibling started by the same task."""
    segments: list[Segment] = []
    for label in filter(None, namespace.split("|")):
        if label.isdecimal() and segments:
            segments[-1] = segments[-1]._replace(part=int(label))
        else:
            name, _, task = label.partition(":")
            segments.append(Segment("tool" if name == _TOOL_NODE else "subgraph", name, task))
    return tuple(segments)


@dataclass(slots=True)
class _Reply:
    """The parts of a streaming reply that mean nothing until it ends."""

    fragments: CallFragments = field(default_factory=CallFragments)
    usage: Usage | None = None
    ended: bool = False


class LangGraphDecoder:
    def __init__(self) -> None:
        self.thread: str | None = None
        self.graph: str | None = None
        self.skipped: Counter[str] = Counter()
        """Frames of modes that are not read, by mode."""
        self._run_id: str | None = None
        self._in_run = False
        self._seq = 0
        self._replies: dict[str, _Reply] = {}
        self._announced: set[Branch] = set()
        self._sends_values = False

    def decode(self, frame: Frame) -> list[ev.Event]:
        """The frame's events. Raises ValueError if it is broken."""
        mode, _, namespace = frame.event.partition("|")
        if mode not in MODES:
            self.skipped[mode or "message"] += 1
            return []
        data = json.loads(frame.data)
        if isinstance(data, dict) and {"method", "params", "seq"} <= data.keys():
            raise InputError(
                "This is LangGraph's v2 protocol, which Cockpit does not read. "
                "Save the body of POST /threads/{id}/runs/stream instead."
            )
        self._seq += 1
        origin = ev.Origin(branch=parse_namespace(namespace), seq=self._seq, frame=frame.line)
        if mode == "metadata" and not namespace:
            return self._metadata(mapping(data), origin)
        if mode == "messages":
            events = list(self._message(data, origin))
        elif mode == "values":
            events = list(self._values(data, origin))
        elif mode == "updates":
            events = list(self._updates(mapping(data), origin))
        elif mode == "error":
            events = [_failure(data, origin)]
        else:
            events = [ev.Progress(**origin, note=_note(data) if mode == "custom" else "")]
        if not self._in_run:
            events.insert(0, ev.RunStarted(seq=self._seq))
        self._in_run = not isinstance(events[-1], ev.RunEnded)
        return events

    def finish(self, cut: str | None = None) -> list[ev.Event]:
        """The stream has closed; `cut` says why, if that is known to be too early."""
        was_open, self._in_run = self._in_run, False
        ended = ev.RunEnded(seq=self._seq, outcome="aborted" if cut else None, error=cut)
        return [ended] if was_open else []

    def _metadata(self, data: dict[str, Json], origin: ev.Origin) -> list[ev.Event]:
        run_id = string(data.get("run_id"))
        if data.get("status") == "run_done":
            return self.finish()
        if self._in_run and run_id == self._run_id:
            return []
        events = [*self.finish(), ev.RunStarted(**origin)]
        self._run_id, self._in_run = run_id, True
        return events

    def _message(self, data: Json, origin: ev.Origin) -> Iterator[ev.Event]:
        if not (isinstance(data, list) and len(data) == 2 and isinstance(data[0], dict)):
            raise ValueError("it is not a [message, metadata] pair")
        raw, metadata = data[0], mapping(data[1])
        self.thread = self.thread or string(metadata.get("thread_id"))
        self.graph = self.graph or string(metadata.get("graph_id"))
        node = origin["node"] = string(metadata.get("langgraph_node")) or None
        origin["author"] = string(metadata.get("lc_agent_name")) or node
        yield from self._announce(metadata, origin)
        task = string(metadata.get("langgraph_checkpoint_ns"))
        if raw.get("type") == "AIMessageChunk":
            yield from self._chunk(raw, string(raw.get("id")) or task, metadata, origin)
        elif message := read_message(raw):
            ran_in = parse_namespace(task)[len(origin["branch"]) :]
            yield ev.MessageDone(
                **origin,
                message=message if message.id else _with_content_id(message, Counter()),
                invocation=ran_in[0].id if ran_in else None,
            )
        else:
            yield ev.Progress(**origin)

    def _announce(self, metadata: dict[str, Json], origin: ev.Origin) -> Iterator[ev.Event]:
        """Pass on, once, what a chunk says about the innermost tool child that it is in."""
        branch = origin["branch"]
        # Inside a tool of its own, a child's chunks name that inner call instead.
        if branch in self._announced or origin["node"] == _TOOL_NODE:
            return
        name = string(metadata.get("lc_agent_name")) or None
        call_id = string(metadata.get("lc_tool_call_id")) or None
        self._announced.add(branch)
        depth = max((n for n, segment in enumerate(branch, 1) if segment.kind == "tool"), default=0)
        if depth and (name or call_id):
            yield ev.ChildStarted(
                branch=branch[:depth],
                seq=origin["seq"],
                frame=origin["frame"],
                name=name if depth == len(branch) else None,
                call_id=call_id,
            )

    def _chunk(
        self, raw: dict[str, Json], id: str, metadata: dict[str, Json], origin: ev.Origin
    ) -> Iterator[ev.Event]:
        text, thinking = read_content(raw)
        pieces = mappings(raw.get("tool_call_chunks"))
        reply = self._replies.get(id) or self._replies.setdefault(id, _Reply())
        reply.usage = add_usage(reply.usage, read_usage(raw))
        for piece in pieces:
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
            reasons = mapping(raw.get("response_metadata"))
            reply.ended = bool(reasons.get("finish_reason") or reasons.get("stop_reason"))
        last = raw.get("chunk_position") == "last"
        if last or reply.ended:
            calls = reply.fragments.calls()
            yield ev.DeltasEnded(**origin, message_id=id, tool_calls=calls, usage=reply.usage)
        if last:
            del self._replies[id]

    def _values(self, data: Json, origin: ev.Origin) -> Iterator[ev.Event]:
        self._sends_values = True
        if not isinstance(data, dict):
            data = {"messages" if isinstance(data, list) else "value": data}
        # An interrupt may come alone, which does not mean that the state was emptied.
        if data.keys() != {"__interrupt__"}:
            values, messages = split_state(data)
            seen: Counter[str] = Counter()
            named = tuple(m if m.id else _with_content_id(m, seen) for m in messages)
            yield ev.StateSynced(**origin, values=values, messages=named)
        yield from _questions(data, origin)

    def _updates(self, data: dict[str, Json], origin: ev.Origin) -> Iterator[ev.Event]:
        nodes = [node for node in data if node not in ("__interrupt__", "__metadata__")]
        for node in nodes:
            values: dict[str, Json] = {}
            messages: list[Message] = []
            # A node that returns several commands reports a list of updates.
            for update in mappings(data[node]) or [mapping(data[node])]:
                more_values, more_messages = split_state(update)
                values |= more_values
                messages += more_messages
            # A message with no id gets one on entering the state, so `values` brings it.
            named = tuple(
                message if message.id else replace(message, id=f"{self._seq}-{node}-{number}")
                for number, message in enumerate(messages)
                if message.id or not self._sends_values
            )
            by_node = origin | ev.Origin(node=node, author=node)
            yield ev.StateUpdated(**by_node, values=values, messages=named)
        if "__interrupt__" in data:
            yield from _questions(data, origin)
        elif not nodes:
            yield ev.Progress(**origin)


def _with_content_id(message: Message, seen: Counter[str]) -> Message:
    """An id for a message that has none, which is the same in every later state."""
    content = f"{message.role} {message.tool_call_id} {message.text}"
    digest = blake2s(content.encode(errors="surrogatepass"), digest_size=6).hexdigest()
    seen[digest] += 1
    return replace(message, id=f"{digest}-{seen[digest]}")


def _questions(data: dict[str, Json], origin: ev.Origin) -> Iterator[ev.Event]:
    if "__interrupt__" not in data:
        return
    breakpoint_ = {"id": "breakpoint", "value": "The graph is paused at a breakpoint."}
    for interrupt in mappings(data["__interrupt__"]) or [breakpoint_]:
        value = interrupt.get("value")
        question = string(mapping(value).get("question")) or as_text(value)
        question_id = string(interrupt.get("id")) or as_text(interrupt.get("ns") or question)
        yield ev.Asked(**origin, question_id=question_id, question=question)


def _failure(data: Json, origin: ev.Origin) -> ev.Event:
    kind, message = string(mapping(data).get("error")), string(mapping(data).get("message"))
    error = ": ".join(filter(None, (kind, message))) or as_text(data)
    if origin["branch"]:
        return ev.ChildEnded(**origin, ending="failed", result=error)
    if kind == "UserInterrupt":
        return ev.RunEnded(**origin, outcome="aborted", error="The run was cancelled.")
    return ev.RunEnded(**origin, outcome="error", error=error)


def _note(data: Json) -> str:
    fields = mapping(data)
    if fields.keys() == {"name", "data"}:
        return f"{as_text(fields['name'])} {as_text(fields['data'])}"
    return as_text(data)
