"""Turns what LangGraph streams into events: any mode, either protocol, from a server or not."""

from collections.abc import Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet, on_branch
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    seconds,
    string,
)
from agent_cockpit.core.sources.langgraph import protocol_v2
from agent_cockpit.core.sources.langgraph.interrupts import questions
from agent_cockpit.core.sources.langgraph.messages import unwrapped
from agent_cockpit.core.sources.langgraph.namespaces import namespace_of_task, parse_namespace
from agent_cockpit.core.sources.langgraph.parts import INTERRUPT_KEY, MODES, StreamPart, part_of
from agent_cockpit.core.sources.langgraph.replies import StreamedReplies, whole_message
from agent_cockpit.core.sources.langgraph.syncs import StateSyncs
from agent_cockpit.core.sources.langgraph.tasks import GraphTasks, error_text, result_as_update

_RUN_BOUNDARIES = ("metadata", "end", "lifecycle")
_NOT_NODES = (INTERRUPT_KEY, "__metadata__")


class LangGraphDecoder(Decoder):
    """This decoder tells where each run begins and ends, and hands each part to its mode."""

    SOURCE = "langgraph"

    def __init__(self) -> None:
        super().__init__()
        self.run_id = ""
        self.paused = False
        """Whether this run, or else the last, was interrupted."""
        self.syncs = StateSyncs()
        self._replies = StreamedReplies()
        self._tasks = GraphTasks()
        self._blocks = protocol_v2.ContentBlocks()
        self._legacy_metadata: dict[str, JsonObject] = {}
        """By message id."""
        self._state_modes: set[str] = set()
        """Which of `values` and `updates` the stream has. Other modes stand in for the rest."""
        self._announces_end = False
        """Whether the stream says when its run is over, as the v2 protocol does."""

    @staticmethod
    def recognises(packet: Packet) -> bool:
        part = part_of(packet)
        return part is not None and (part.is_v2 or part.mode in MODES)

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        part = part_of(packet)
        if part is None:
            self.skipped["unknown"] += 1
            return ()
        if part.mode not in MODES and not _is_v2_channel(part):
            self.skipped[part.mode] += 1
            return ()
        time = packet.time
        if not time and part.is_v2:
            time = seconds(part.timestamp, per_second=1000)
        origin: ev.Origin = {
            "branch": parse_namespace(part.namespace),
            "frame": packet.line,
            "time": time,
            "raw": packet.text,
        }
        if not part.namespace and part.mode in _RUN_BOUNDARIES:
            return list(self._run_boundary(part, time))
        events = self.read(part, origin)
        if events and not self.in_run:
            events.insert(0, self._start_run("", time))
        if events and isinstance(events[-1], ev.RunEnded):
            self.in_run = False
        return events

    # Where runs begin and end.

    def begin(self, run_id: str, time: float | None) -> Events:
        """Begin this run, unless it is the one under way."""
        if self.in_run and run_id == self.run_id:
            return
        if self.in_run and run_id and not self.run_id and not self._state_modes:
            self.run_id = run_id  # A client began it, and the server had not yet named it.
            return
        yield from self.finish()
        yield self._start_run(run_id, time)

    def end(self, outcome: ev.Outcome, error: str | None, time: float | None) -> Events:
        """End the run, as the server itself has said that it is over."""
        return self._end_run(outcome, error, time, mark=self.run_id)

    def finish(self, cut: str | None = None) -> Events:
        if not cut and not self.paused:
            cut = self._why_too_early()
        if cut:
            yield from self._end_run("aborted", cut)
        elif self._announces_end:  # Such a stream stops early only where its run has paused.
            yield from self._end_run("success")
        else:
            yield from self._end_run(None)  # The view must judge by what is still open.

    def _why_too_early(self) -> str | None:
        if self._tasks.unfinished:
            node = list(self._tasks.unfinished.values())[-1]
            return f"The stream stopped before {node!r} had finished."
        if self._announces_end:
            return "The stream stopped before the run had ended."
        return None

    def _start_run(self, run_id: str, time: float | None) -> ev.RunStarted:
        started = ev.RunStarted(time=time, resumed=self.paused)
        self.run_id = run_id
        self.in_run = True
        self.paused = False
        self.syncs.begin_run()
        self._tasks.unfinished.clear()
        self._replies.clear()
        self._legacy_metadata.clear()
        return started

    def _end_run(
        self,
        outcome: ev.Outcome | None,
        error: str | None = None,
        time: float | None = None,
        mark: str | None = None,
    ) -> Events:
        if not self.in_run:
            return
        self.in_run = False
        if self.paused and outcome == "success":
            outcome = "interrupted"
        yield ev.RunEnded(outcome=outcome, error=error, time=time, mark=mark)

    def _run_boundary(self, part: StreamPart, time: float | None) -> Events:
        data = mapping(part.data)
        if part.mode == "end":
            yield from self.end("success", None, time)
        elif data.get("status") == "run_done":
            yield from self.finish()
        elif part.mode == "metadata":
            yield from self.begin(string(data.get("run_id")), time)
        else:
            yield from self._run_lifecycle(data, time)

    def _run_lifecycle(self, data: JsonObject, time: float | None) -> Events:
        event = data.get("event")
        if event in ("started", "running"):
            self.root = self.root or string(data.get("graph_name"))
            self._announces_end = True
            if self.paused:
                yield from self.end("success", None, time)
            yield from self.begin(self.run_id, time)
        elif event == "interrupted" and not self.paused:
            # With no question, it is a cancel. With one, other nodes may still be going on.
            yield from self.end("aborted", ev.CANCELLED, time)
        elif event == "failed":
            yield from self.end("error", as_text(data.get("error") or "The run failed."), time)
        elif event == "completed":
            yield from self.end("success", None, time)

    # What each mode says.

    def read(self, part: StreamPart, origin: ev.Origin) -> list[ev.Event]:
        """The events of a part, whatever run it is in."""
        if _is_v2_channel(part):
            return list(self._v2_channel(part, origin))
        mode = part.mode
        events: list[ev.Event] = []
        if origin["branch"] not in self._tasks.seen:
            events += self._tasks.first_seen(origin)
        if mode == "messages":
            events += self._message(part.data, origin)
        elif mode == "values":
            self._state_modes.add(mode)
            events += self._values(part.data, origin)
        elif mode == "updates":
            self._state_modes.add(mode)
            events += self._updates(_updates_by_node(part), origin)
        elif mode in ("tasks", "checkpoints", "debug"):
            events += self._task_or_checkpoint(part, origin)
        elif mode == "messages/metadata":
            self._note_legacy_metadata(mapping(part.data))
        elif mode.startswith("messages/"):
            events += self._legacy_messages(part, origin)
        elif mode == "error":
            events.append(self._failure(part.data, origin))
        elif mode == "custom":
            events.append(ev.Progress(**origin, note=_custom_note(part.data)))
        else:
            events.append(ev.Progress(**origin))
        return events

    def _message(self, pair: Json, origin: ev.Origin) -> Events:
        if not (isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], dict)):
            raise ValueError("it is not a [message, metadata] pair")
        raw = unwrapped(pair[0])
        metadata = mapping(pair[1])
        self._take_names(metadata, origin)
        if announced := self._tasks.announce(metadata, origin):
            yield announced
        if raw.get("type") == "AIMessageChunk":
            yield from self._replies.chunk(raw, metadata, origin)
        else:
            yield whole_message(raw, metadata, origin)

    def _take_names(self, metadata: JsonObject, origin: ev.Origin) -> None:
        """Put a message's node and author into `origin`, and note the thread's names."""
        if not self.thread:
            self.thread = string(metadata.get("thread_id"))
            self.root = self.root or string(metadata.get("graph_id"))
        node = string(metadata.get("langgraph_node")) or None
        origin["node"] = node
        origin["author"] = string(metadata.get("lc_agent_name")) or node

    def _note_legacy_metadata(self, by_message: JsonObject) -> None:
        for id, about in by_message.items():
            self._legacy_metadata[id] = mapping(nested(about, "metadata"))

    def _legacy_messages(self, part: StreamPart, origin: ev.Origin) -> Events:
        """These name no namespace, even for a child. Only a message's metadata tells its owner."""
        for raw in mappings(part.data):
            id = string(raw.get("id"))
            if self._legacy_metadata and id not in self._legacy_metadata and not part.namespace:
                self.skipped["a message with no metadata"] += 1
                continue
            metadata = self._legacy_metadata.get(id, {})
            task = string(metadata.get("langgraph_checkpoint_ns"))
            namespace = part.namespace or namespace_of_task(task)
            of_owner = on_branch(origin, parse_namespace(namespace))
            yield from self._tasks.first_seen(of_owner)
            self._take_names(metadata, of_owner)
            if announced := self._tasks.announce(metadata, of_owner):
                yield announced
            if part.mode == "messages/partial":
                yield from self._replies.partial(raw, metadata, of_owner)
            else:
                yield whole_message(raw, metadata, of_owner)

    def _v2_channel(self, part: StreamPart, origin: ev.Origin) -> Events:
        data = mapping(part.data)
        if part.mode == "messages":
            if chunk := self._blocks.chunk(part.namespace, data):
                yield from self._replies.chunk(chunk, {}, origin)
        elif part.mode == "tools":
            if result := protocol_v2.tool_result(data):
                yield whole_message(result, {}, origin)
        elif part.mode == "lifecycle":
            yield from protocol_v2.child_lifecycle(data, origin)
        else:
            yield from self._interrupted([data], origin)

    def _values(self, data: Json, origin: ev.Origin) -> Events:
        state = _as_state(data)
        # An interrupt may come alone, which does not mean that the state was emptied.
        if state.keys() != {INTERRUPT_KEY}:
            yield from self.syncs.whole_state(state, origin)
        if INTERRUPT_KEY in state:
            yield from self._interrupted(state[INTERRUPT_KEY], origin)

    def _updates(self, by_node: JsonObject, origin: ev.Origin) -> Events:
        values_follow = "values" in self._state_modes
        nodes = [key for key in by_node if key not in _NOT_NODES]
        for node in nodes:
            yield self.syncs.node_update(node, by_node[node], origin, values_follow=values_follow)
        if INTERRUPT_KEY in by_node:
            yield from self._interrupted(by_node[INTERRUPT_KEY], origin)
        elif not nodes:
            yield ev.Progress(**origin)

    def _task_or_checkpoint(self, part: StreamPart, origin: ev.Origin) -> Events:
        """The `debug` mode wraps what the `tasks` and `checkpoints` modes send."""
        payload = mapping(part.data)
        is_checkpoint = part.mode == "checkpoints" or payload.get("type") == "checkpoint"
        if part.mode == "debug":
            payload = mapping(payload.get("payload"))
        if is_checkpoint:
            if "values" not in self._state_modes and payload.get("values"):
                yield from self._values(payload["values"], origin)
        elif "input" in payload or "triggers" in payload:
            yield self._tasks.started(payload, origin)
        else:
            yield from self._task_ended(payload, origin)

    def _task_ended(self, task: JsonObject, origin: ev.Origin) -> Events:
        if interrupts := task.get("interrupts"):
            # A thread's history lists a child's question only under the task that ran it.
            if asker := self._tasks.only_graph_of(string(task.get("id"))):
                yield from questions(interrupts, on_branch(origin, asker))
            yield from self._interrupted(interrupts, origin)
        elif not task.get("error") and "updates" not in self._state_modes:
            node = string(task.get("name"))
            yield from self._updates({node: result_as_update(task)}, origin)
        yield from self._tasks.ended(task, origin)

    def _interrupted(self, interrupts: Json, origin: ev.Origin) -> Events:
        # Only the parent's own word says that the run has paused, but v2 gives it only once.
        if not origin["branch"] or self._announces_end:
            self.paused = True
        return questions(interrupts, origin)

    def _failure(self, error: Json, origin: ev.Origin) -> ev.Event:
        if origin["branch"]:
            return ev.ChildEnded(**origin, ending="failed", result=error_text(error))
        if nested(error, "error") in ("UserInterrupt", "CancelledError"):
            return ev.RunEnded(**origin, outcome="aborted", error=ev.CANCELLED, mark=self.run_id)
        return ev.RunEnded(**origin, outcome="error", error=error_text(error), mark=self.run_id)


def _is_v2_channel(part: StreamPart) -> bool:
    return part.is_v2 and part.mode in protocol_v2.CHANNELS


def _as_state(data: Json) -> JsonObject:
    """A graph's state may also be just a list of messages, or a single value."""
    if isinstance(data, dict):
        return data
    if isinstance(data, list):
        return {"messages": data}
    return {"value": data}


def _updates_by_node(part: StreamPart) -> JsonObject:
    data = mapping(part.data)
    if part.is_v2 and "values" in data:
        return {string(data.get("node")): data["values"]}
    return data


def _custom_note(data: Json) -> str:
    fields = mapping(data)
    for key in ("data", "payload"):
        if fields.keys() == {"name", key}:
            return f"{as_text(fields['name'])} {as_text(fields[key])}"
    return as_text(data)
