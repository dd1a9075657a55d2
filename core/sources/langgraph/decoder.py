"""Turns what LangGraph streams into events: any mode, either protocol, from a server or not."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, seconds, string
from agent_cockpit.core.sources.langgraph.interrupts import questions
from agent_cockpit.core.sources.langgraph.messages import (
    Remembering,
    split_update,
    unwrapped,
    whole_state,
)
from agent_cockpit.core.sources.langgraph.namespaces import namespace_of_task, parse_namespace
from agent_cockpit.core.sources.langgraph.protocol_v2 import ContentBlocks, tool_results
from agent_cockpit.core.sources.langgraph.replies import Replies, whole
from agent_cockpit.core.sources.langgraph.shapes import MODES, Part, part_of
from agent_cockpit.core.sources.langgraph.tasks import Tasks, error_text, written

Events = Iterator[ev.Event]
_V2_CHANNELS = ("lifecycle", "messages", "tools", "input", "input.requested")


class LangGraphDecoder(Decoder):
    SOURCE = "langgraph"

    def __init__(self) -> None:
        super().__init__()
        self.run_id = ""
        self.paused = False
        """Whether this run, or else the last, was interrupted."""
        self._replies, self._tasks, self._blocks = Replies(), Tasks(), ContentBlocks()
        self._legacy_metadata: dict[str, dict[str, Json]] = {}
        self._modes: set[str] = set()
        self._last_state: tuple[Message, ...] = ()
        self.has_synced = self._announces_end = False
        self._nameless, self._read = 0, Remembering()

    @staticmethod
    def recognises(packet: Packet) -> bool:
        part = part_of(packet)
        return part is not None and (part.is_v2 or part.mode in MODES)

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        part = part_of(packet)
        if part is None or not (part.mode in MODES or (part.is_v2 and part.mode in _V2_CHANNELS)):
            self.skipped[part.mode if part else "unknown"] += 1
            return ()
        time = packet.time or (seconds(part.timestamp, 1000) if part.is_v2 else None)
        branch = parse_namespace(part.namespace)
        origin: ev.Origin = {
            "branch": branch,
            "frame": packet.line,
            "time": time,
            "raw": packet.text,
        }
        if not part.namespace and part.mode in ("metadata", "end", "lifecycle"):
            return list(self._boundary(part, origin))
        events = self.read(part, origin)
        if events and not self.in_run:
            events.insert(0, self._begin("", origin))
        if events and isinstance(events[-1], ev.RunEnded):
            self.in_run = False
        return events

    def begin(self, run_id: str, time: float | None) -> Events:
        if self.in_run and run_id and not (self.run_id or self._modes):
            self.run_id = run_id  # A client began it, and the server had not yet named it.
        elif not (self.in_run and run_id == self.run_id):
            yield from self.finish()
            yield self._begin(run_id, ev.Origin(time=time))

    def finish(self, cut: str | None = None) -> Events:
        if not (cut or self.paused):
            for node in self._tasks.unfinished.values():
                cut = f"The stream stopped before {node!r} had finished."
            if self._announces_end:
                cut = cut or "The stream stopped before the run had ended."
        # The v2 protocol has said by now whether it paused. Otherwise the view must judge.
        told: ev.Outcome | None = "success" if self._announces_end else None
        yield from self.end("aborted" if cut else told, cut, None, is_final=False)

    def end(
        self,
        outcome: ev.Outcome | None,
        error: str | None,
        time: float | None,
        is_final: bool = True,
    ) -> Events:
        """`is_final` if the server itself has said that the run is over."""
        if self.in_run:
            self.in_run = False
            outcome = "interrupted" if self.paused and outcome == "success" else outcome
            mark = self.run_id if is_final else None
            yield ev.RunEnded(outcome=outcome, error=error, time=time, mark=mark)

    def read(self, part: Part, origin: ev.Origin) -> list[ev.Event]:
        """The events of a part, whatever run it is in."""
        mode, data = part.mode, part.data
        if part.is_v2 and mode in _V2_CHANNELS:
            return list(self._channel(part, origin))
        is_new = origin["branch"] not in self._tasks.seen
        events = list(self._tasks.first_seen(origin)) if is_new else []
        if mode == "messages":
            if not (isinstance(data, list) and len(data) == 2 and isinstance(data[0], dict)):
                raise ValueError("it is not a [message, metadata] pair")
            raw, metadata = unwrapped(data[0]), mapping(data[1])
            events += self._attribute(metadata, origin)
            if raw.get("type") == "AIMessageChunk":
                events += self._replies.chunk(raw, metadata, origin)
            else:
                events.append(whole(raw, metadata, origin))
        elif mode == "values":
            self._modes.add(mode)
            events += self._values(data, origin)
        elif mode == "updates":
            self._modes.add(mode)
            if part.is_v2 and "values" in mapping(data):
                data = {string(data.get("node")): data["values"]}
            events += self._updates(mapping(data), origin)
        elif mode in ("tasks", "checkpoints", "debug"):
            events += self._debug(mode, mapping(data), origin)
        elif mode.startswith("messages/"):
            events += self._legacy(part, origin)
        elif mode == "error":
            events.append(self._failure(data, origin))
        else:
            events.append(ev.Progress(**origin, note=_note(data) if mode == "custom" else ""))
        return events

    def _begin(self, run_id: str, origin: ev.Origin) -> ev.RunStarted:
        started = ev.RunStarted(time=origin["time"], resumed=self.paused)
        self.run_id, self.in_run, self.paused, self.has_synced = run_id, True, False, False
        self._tasks.unfinished.clear()
        self._replies.clear()
        self._legacy_metadata.clear()
        self._read = Remembering()
        return started

    def _boundary(self, part: Part, origin: ev.Origin) -> Events:
        data, time = mapping(part.data), origin["time"]
        event = data.get("event")
        if part.mode == "end":
            yield from self.end("success", None, time)
        elif data.get("status") == "run_done":
            yield from self.finish()
        elif part.mode == "metadata":
            yield from self.begin(string(data.get("run_id")), time)
        elif event in ("started", "running"):
            self.root, self._announces_end = self.root or string(data.get("graph_name")), True
            if self.paused:
                yield from self.end("success", None, time)
            yield from self.begin(self.run_id, time)
        elif event == "interrupted":
            # It may be said early, while other nodes go on. With no question, it is a cancel.
            yield from () if self.paused else self.end("aborted", ev.CANCELLED, time)
        elif event == "failed":
            yield from self.end("error", as_text(data.get("error") or "The run failed."), time)
        elif event == "completed":
            yield from self.end("success", None, time)

    def _attribute(self, metadata: dict[str, Json], origin: ev.Origin) -> tuple[ev.Event, ...]:
        if not self.thread:
            self.thread = string(metadata.get("thread_id"))
            self.root = self.root or string(metadata.get("graph_id"))
        node = origin["node"] = string(metadata.get("langgraph_node")) or None
        origin["author"] = string(metadata.get("lc_agent_name")) or node
        announced = self._tasks.announce(metadata, origin)
        return (announced,) if announced else ()

    def _legacy(self, part: Part, origin: ev.Origin) -> Events:
        """These name no namespace, even for a child. Only a message's metadata tells its owner."""
        if part.mode == "messages/metadata":
            for id, about in mapping(part.data).items():
                self._legacy_metadata[id] = mapping(mapping(about).get("metadata"))
            return
        for raw in mappings(part.data):
            metadata = self._legacy_metadata.get(string(raw.get("id")))
            if metadata is None and self._legacy_metadata and not part.namespace:
                self.skipped["a message with no metadata"] += 1
                continue
            metadata = metadata or {}
            namespace = namespace_of_task(string(metadata.get("langgraph_checkpoint_ns")))
            owned = origin | ev.Origin(branch=parse_namespace(part.namespace or namespace))
            yield from self._tasks.first_seen(owned)
            yield from self._attribute(metadata, owned)
            if part.mode == "messages/partial":
                yield from self._replies.so_far(raw, metadata, owned)
            else:
                yield whole(raw, metadata, owned)

    def _channel(self, part: Part, origin: ev.Origin) -> Events:
        data = mapping(part.data)
        event = data.get("event")
        if part.mode == "messages":
            if chunk := self._blocks.chunk(part.namespace, data):
                yield from self._replies.chunk(chunk, {}, origin)
        elif part.mode == "tools":
            yield from (whole(result, {}, origin) for result in tool_results(data))
        elif part.mode != "lifecycle":
            yield from self._questions([data], origin)
        elif event == "started":
            call_id = string(mapping(data.get("cause")).get("tool_call_id")) or None
            name = string(data.get("graph_name")) or None
            # An unnamed graph is given its node's name, which says less than its call does.
            named = name != origin["branch"][-1].name if origin["branch"] else False
            yield ev.ChildStarted(**origin, name=name if named else None, call_id=call_id)
        elif event in ("completed", "failed"):
            ending: ev.Ending = "complete" if event == "completed" else "failed"
            yield ev.ChildEnded(**origin, ending=ending, result=string(data.get("error")))

    def _values(self, data: Json, origin: ev.Origin) -> Events:
        if not isinstance(data, dict):
            data = {"messages" if isinstance(data, list) else "value": data}
        # An interrupt may come alone, which does not mean that the state was emptied.
        if data.keys() != {"__interrupt__"}:
            values, named = whole_state(data, self._read)
            if not origin["branch"]:
                yield from self._fork(named, origin)
            yield ev.StateSynced(**origin, values=values, messages=named)
        if "__interrupt__" in data:
            yield from self._questions(data["__interrupt__"], origin)

    def _fork(self, state: tuple[Message, ...], origin: ev.Origin) -> Events:
        """A run that begins with the start of the last state, and none of its end, has forked."""
        before, is_first = self._last_state, not self.has_synced
        self._last_state, self.has_synced = state, True
        if is_first and before and state and before[0].id == state[0].id:
            kept = {message.id for message in state}
            last_kept = max(n for n, message in enumerate(before) if message.id in kept)
            # A resumed run may begin without a result that it has yet to take in again.
            if any(message.role != "tool" for message in before[last_kept + 1 :]):
                yield ev.Forked(**origin, dropped=tuple(m.id for m in before[last_kept + 1 :]))

    def remember(self, state: Json) -> None:
        """The state after a run that is not retold, by which a later fork is known."""
        self._last_state = whole_state(mapping(state))[1]

    def fork_to(self, state: Json, time: float | None) -> ev.Event:
        """For a fork that the checkpoints show, from one with this state."""
        kept = {message.id for message in whole_state(mapping(state))[1]}
        before, self._last_state = self._last_state, ()
        return ev.Forked(time=time, dropped=tuple(m.id for m in before if m.id not in kept))

    def _updates(self, data: dict[str, Json], origin: ev.Origin) -> Events:
        has_values, has_nodes = "values" in self._modes, False
        for node, update in data.items():
            if node in ("__interrupt__", "__metadata__"):
                continue
            has_nodes, (values, messages) = True, split_update(update, self._read)
            # A message with no id gets one on entering the state, so `values` brings it.
            named = [m if m.id else self._named(m) for m in messages if m.id or not has_values]
            by_node = origin.copy()
            by_node["node"] = by_node["author"] = node
            yield ev.StateUpdated(**by_node, values=values, messages=tuple(named))
        if "__interrupt__" in data:
            yield from self._questions(data["__interrupt__"], origin)
        elif not has_nodes:
            yield ev.Progress(**origin)

    def _named(self, message: Message) -> Message:
        self._nameless += 1
        return replace(message, id=f"update-{self._nameless}")

    def _debug(self, mode: str, data: dict[str, Json], origin: ev.Origin) -> Events:
        is_checkpoint = mode == "checkpoints" or data.get("type") == "checkpoint"
        payload = mapping(data.get("payload")) if mode == "debug" else data
        if is_checkpoint:
            if "values" not in self._modes and payload.get("values"):
                yield from self._values(payload["values"], origin)
        elif "input" in payload or "triggers" in payload:
            yield from self._tasks.started(payload, origin)
        else:
            if payload.get("interrupts"):
                # A thread's history lists a child's question only under the task that ran it.
                if asker := self._tasks.only_graph_in(string(payload.get("id"))):
                    yield from questions(payload["interrupts"], origin | ev.Origin(branch=asker))
                yield from self._questions(payload["interrupts"], origin)
            elif not (payload.get("error") or "updates" in self._modes):
                yield from self._updates({string(payload.get("name")): written(payload)}, origin)
            yield from self._tasks.ended(payload, origin)

    def _questions(self, interrupts: Json, origin: ev.Origin) -> Events:
        # Only the parent's own word says that the run has paused, but v2 gives it only once.
        self.paused = self.paused or not origin["branch"] or self._announces_end
        return questions(interrupts, origin)

    def _failure(self, data: Json, origin: ev.Origin) -> ev.Event:
        if origin["branch"]:
            return ev.ChildEnded(**origin, ending="failed", result=error_text(data))
        if mapping(data).get("error") in ("UserInterrupt", "CancelledError"):
            return ev.RunEnded(**origin, outcome="aborted", error=ev.CANCELLED, mark=self.run_id)
        return ev.RunEnded(**origin, outcome="error", error=error_text(data), mark=self.run_id)


def _note(data: Json) -> str:
    fields = mapping(data)
    if fields.keys() in ({"name", "data"}, {"name", "payload"}):
        return f"{as_text(fields['name'])} {as_text(fields.get('data', fields.get('payload')))}"
    return as_text(data)
