"""Reads what a graph streams, in any mode. The caller says where its runs begin and end."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.decoding.requests import RequestLog
from agent_cockpit.core.sources.langgraph import protocol_v2
from agent_cockpit.core.sources.langgraph.callbacks import Callback, Callbacks
from agent_cockpit.core.sources.langgraph.graphs import Graph, Graphs, Modes, Task, TaskOutcome
from agent_cockpit.core.sources.langgraph.interrupts import questions
from agent_cockpit.core.sources.langgraph.messages import (
    is_chunk,
    read_message,
    unwrapped,
    with_ids,
)
from agent_cockpit.core.sources.langgraph.namespaces import graph_namespace_in, namespace_of_task
from agent_cockpit.core.sources.langgraph.outbox import Outbox
from agent_cockpit.core.sources.langgraph.parts import INTERRUPT_KEY, StreamPart, join_namespace
from agent_cockpit.core.sources.langgraph.replies import Replies, Reply
from agent_cockpit.core.sources.langgraph.syncs import StateSyncs
from agent_cockpit.core.sources.langgraph.task_payloads import (
    START,
    error_text,
    outcome_in_payload,
    outcome_of_error,
    start_in_metadata,
    start_in_payload,
)
from agent_cockpit.core.sources.langgraph.tasks import GraphTasks, PastTasks
from agent_cockpit.core.sources.langgraph.tool_calls import ToolCalls
from agent_cockpit.core.sources.langgraph.untracked import UntrackedTasks

_NOT_NODES = (INTERRUPT_KEY, "__metadata__", START)


class GraphReader:
    """A GraphReader hands each part of one thread's streams to the code for its mode.

    The modes overlap. A task or a reply is known by its id, so that it is told only once.
    """

    def __init__(self) -> None:
        self.thread = ""
        self.graph_name = ""
        self.has_read_state = False
        self.unowned_messages = 0
        """How many were passed over, as nothing said whose they were."""
        self._outbox = Outbox()
        self._calls = ToolCalls(self._outbox)
        self._replies = Replies(self._outbox, self._calls)
        self.syncs = StateSyncs(self._outbox, self._calls, self._replies)
        self._requests = RequestLog()
        self._past = PastTasks()
        self.begin_run()

    def begin_run(self) -> None:
        self.has_paused = False
        """Whether the run's own graph has said that it is interrupted."""
        self.modes = Modes()
        self.syncs.begin_run()
        self._replies.begin_run()
        self._graphs = Graphs(self._outbox, self._calls)
        shared = (self._outbox, self.modes, self._graphs, self._calls, self._replies, self.syncs)
        self._tasks = GraphTasks(*shared, self._past)
        self._callbacks = Callbacks(*shared, self._tasks, self._requests)
        self._untracked = UntrackedTasks(self._tasks, self._replies)
        self._blocks = protocol_v2.ContentBlocks()
        self._node_namespaces: set[str] = set()
        """Those of nodes, under which LangGraph.js's v2 protocol sends what each says."""
        self._legacy_metadata: dict[str, JsonObject] = {}
        """By message id."""
        self._held_interrupts: list[Json] = []
        self._cached_nodes: set[tuple[Graph, str]] = set()

    def end_run(self) -> list[ev.Event]:
        """What was held back for a frame that has not come."""
        self._replies.tell_failures()
        for interrupts in self._held_interrupts:
            self._ask(interrupts, self._outbox.origin(()))
        self._held_interrupts.clear()
        # States hold only the replies that nodes wrote there, so other calls may be missing.
        if not self.modes.events and not self._replies.has_any():
            self._outbox.add(ev.Spent(**self._outbox.origin(()), usage=None))
        return self._outbox.take()

    def recall(self, event: ev.Event) -> None:
        """Take up a thread from its journal."""
        if isinstance(event, ev.VisitStarted):
            self._past.supersteps = max(self._past.supersteps, event.superstep or 0)
        elif isinstance(event, ev.VisitEnded) and event.ending == "complete":
            self._past.finished.add(event.visit_id)

    def unfinished_node(self) -> str | None:
        """One of the run's own graph whose end the stream would have reported."""
        if not self.modes.tasks and not self.modes.events:
            return None
        tasks = self._graphs.root.all_open_tasks()
        return tasks[-1].node if tasks else None

    def read_event(self, raw: Json, origin: ev.Origin) -> list[ev.Event]:
        """The events of one item of `astream_events`."""
        return self.read(StreamPart("events", "", raw), origin)

    def read(self, part: StreamPart, origin: ev.Origin) -> list[ev.Event]:
        """`origin` gives the frame and its time. Raises ValueError if the part is broken."""
        self._outbox.frame = origin
        if protocol_v2.is_channel(part):
            self._v2_channel(part)
        elif part.mode == "events":
            self._callback(Callback(mapping(part.data)))
        else:
            self._part(part, self._graphs.at(part.namespace))
        return self._outbox.take()

    def _part(self, part: StreamPart, graph: Graph) -> None:
        mode = part.mode
        if mode == "messages":
            self._message(graph, part.namespace, part.data)
        elif mode == "values":
            self.has_read_state = True
            self.modes.values = True
            self._values(graph, part.data)
        elif mode == "updates":
            self.has_read_state = True
            self.modes.updates = True
            self._updates(graph, mapping(part.data))
        elif mode in ("tasks", "checkpoints", "debug"):
            self._task_or_checkpoint(graph, part)
        elif mode == "messages/metadata":
            for id, about in mapping(part.data).items():
                self._legacy_metadata[id] = mapping(nested(about, "metadata"))
        elif mode.startswith("messages/"):
            for raw in mappings(part.data):
                self._legacy_message(part, raw)
        elif mode == "error":
            origin = self._outbox.origin(graph.branch)
            self._outbox.add(ev.ChildEnded(**origin, ending="failed", result=error_text(part.data)))
        else:
            note = _custom_note(part.data) if mode == "custom" else ""
            self._outbox.add(ev.Progress(**self._outbox.origin(graph.branch), note=note))

    def _note_names(self, metadata: JsonObject) -> None:
        if not self.thread:
            self.thread = string(metadata.get("thread_id"))
            self.graph_name = self.graph_name or string(metadata.get("graph_id"))

    # Messages

    def _message(self, graph: Graph, namespace: str, pair: Json) -> None:
        if not (isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], dict)):
            raise ValueError("it is not a [message, metadata] pair")
        raw = unwrapped(pair[0])
        metadata = mapping(pair[1])
        if is_chunk(raw):
            self._chunk(graph, namespace, raw, metadata)
        else:
            self._whole_message(graph, namespace, raw, metadata)

    def _chunk(self, graph: Graph, namespace: str, raw: JsonObject, metadata: JsonObject) -> None:
        reply = self._reply(graph, namespace, string(raw.get("id")), metadata)
        self._replies.chunk(reply, raw, "messages-tuple")
        if reply.ended:
            self._note_speaker(reply.speaker.task, reply.id, "".join(reply.pieces))

    def _reply(self, graph: Graph, namespace: str, id: str, metadata: JsonObject) -> Reply:
        namespace = string(metadata.get("langgraph_checkpoint_ns")) or namespace
        id = id or namespace
        reply = self._replies.find(namespace, id)
        if reply is None:
            self._note_names(metadata)
            speaker = self._graphs.speaker(graph, self._tasks.running(graph, metadata), metadata)
            reply = self._replies.begin(namespace, id, speaker, metadata)
        return reply

    def _whole_message(
        self, graph: Graph, namespace: str, raw: JsonObject, metadata: JsonObject
    ) -> None:
        self._note_names(metadata)
        task = self._tasks.running(graph, metadata)
        message = read_message(raw)
        if message is None:  # One that is not shown still proves its branch alive.
            self._outbox.add(ev.Progress(**self._outbox.origin(graph.branch)))
            return
        (message,) = with_ids([message])
        self._note_speaker(task, message.id, message.text)
        if _is_by_model(message, metadata, task):
            self._replies.show_whole(self._reply(graph, namespace, message.id, metadata), message)
            return
        node = string(metadata.get("langgraph_node")) or None
        # What a node returns is for its graph's state, even if the node is an arm.
        branch = task.branch if task and task.kind == "function" else graph.branch
        shown = self.syncs.returned(branch, None if node == START else node, message)
        origin = self._outbox.origin(branch, node, self._graphs.author(graph, node, metadata))
        invocation = task.id if task else None
        self._outbox.add(ev.MessageDone(**origin, message=shown, invocation=invocation))

    def _note_speaker(self, task: Task | None, id: str, text: str) -> None:
        if task and not self._is_tracked():
            self._untracked.said(task, id, text)

    def _legacy_message(self, part: StreamPart, raw: JsonObject) -> None:
        """These name no namespace, even for a child. Only a message's metadata tells its owner."""
        id = string(raw.get("id"))
        if self._legacy_metadata and id not in self._legacy_metadata and not part.namespace:
            self.unowned_messages += 1
            return
        metadata = self._legacy_metadata.get(id, {})
        namespace = part.namespace or graph_namespace_in(metadata)
        graph = self._graphs.at(namespace)
        if part.mode != "messages/partial":
            self._whole_message(graph, namespace, raw, metadata)
        elif message := read_message(raw):
            self._replies.so_far(self._reply(graph, namespace, id, metadata), message, raw)

    # States and updates

    def _is_tracked(self) -> bool:
        """Whether the stream says when each task starts and ends."""
        return self.modes.tasks or self.modes.events

    def _values(self, graph: Graph, data: Json) -> None:
        state = _as_state(data)
        is_paused = INTERRUPT_KEY in state or self.has_paused
        if not is_paused:
            self._superstep_ended(graph)
        # An interrupt may come alone, which does not mean that the state was emptied.
        if state.keys() != {INTERRUPT_KEY}:
            self.syncs.whole_state(graph, state, self._tasks.caller_of(graph), is_paused=is_paused)
        if INTERRUPT_KEY in state:
            self._interrupted(graph, state[INTERRUPT_KEY])

    def _superstep_ended(self, graph: Graph) -> None:
        if not self._is_tracked():
            self._untracked.superstep_ended(graph)
            return
        for task in graph.all_open_tasks():
            if (graph, task.node) in self._cached_nodes and task.kind != "function":
                self._tasks.end(task, TaskOutcome())
        self._cached_nodes = {each for each in self._cached_nodes if each[0] is not graph}

    def _updates(self, graph: Graph, by_node: JsonObject) -> None:
        nodes = [key for key in by_node if key not in _NOT_NODES]
        is_cached = bool(nested(by_node, "__metadata__", "cached"))
        for node in nodes:
            if is_cached:
                self._cached_nodes.add((graph, node))
            self._node_update(graph, node, by_node[node], is_cached=is_cached)
        if INTERRUPT_KEY in by_node:
            self._interrupted(graph, by_node[INTERRUPT_KEY])
        elif not nodes:
            self._outbox.add(ev.Progress(**self._outbox.origin(graph.branch)))

    def _node_update(self, graph: Graph, node: str, update: Json, *, is_cached: bool) -> None:
        is_function = node in self._graphs.function_names
        written = self.syncs.split(None if is_function else update)
        infers_task = not self._is_tracked() and not is_cached
        if infers_task:
            task = self._untracked.task_of(graph, node, written, update)
        else:
            task = graph.only_open_task(node)
        # A later task of the node may be open already, which only the `events` mode has shown.
        if task and (task.outcome or not task.callback_run) and not is_cached:
            self._tasks.settle_replies(task, written)
        self._tasks.update_came(graph, node)
        if not is_function:
            self.syncs.node_update(graph, node, written, state_follows=self.modes.values)
        if not infers_task:
            return
        if task is None:
            self._untracked.unplaced(graph, node, written)
        elif is_function:
            self._tasks.end(task, TaskOutcome(returned=update))
        else:
            for message in written.messages:
                self._note_speaker(task, message.id, message.text)
            self._tasks.end(task, TaskOutcome(update=update))

    # Tasks

    def _task_or_checkpoint(self, graph: Graph, part: StreamPart) -> None:
        """The `debug` mode wraps what the `tasks` and `checkpoints` modes send."""
        payload = mapping(part.data)
        is_checkpoint = part.mode == "checkpoints" or payload.get("type") == "checkpoint"
        if part.mode == "debug":
            payload = mapping(payload.get("payload"))
        if is_checkpoint:
            if not self.modes.values and payload.get("values"):
                self._values(graph, payload["values"])
            return
        self.modes.tasks = True
        start = start_in_payload(payload)
        if "input" in payload or "triggers" in payload:
            self._graphs.describe(graph, start.node, mapping(payload.get("metadata")))
            self._tasks.listed(graph, start)
        else:
            self._task_ended(self._tasks.ensure(graph, start), payload)

    def _task_ended(self, task: Task, payload: JsonObject) -> None:
        outcome = outcome_in_payload(payload)
        graph = task.graph
        if interrupts := payload.get("interrupts"):
            # A thread's history lists a child's question only under the task that ran it.
            asker = task.graphs[0].branch if len(task.graphs) == 1 else task.branch
            self._ask(interrupts, self._outbox.origin(asker))
            self.has_paused |= graph.outer is None
        elif outcome.update is not None and not self.modes.updates and task.is_open:
            written = self.syncs.split(outcome.update)
            self._tasks.settle_replies(task, written)
            self.syncs.node_update(graph, task.node, written, state_follows=self.modes.values)
        self._tasks.end(task, outcome)

    def _interrupted(self, graph: Graph, interrupts: Json) -> None:
        self.has_paused |= graph.outer is None
        if interrupts and self.modes.tasks and _has_open_child(graph):
            self._held_interrupts.append(interrupts)  # The task's end will say which one asks.
            return
        self._ask(interrupts, self._outbox.origin(graph.branch))
        if interrupts and not self._is_tracked() and len(graph.working) == 1:
            self._tasks.end(next(iter(graph.working)), TaskOutcome("paused"))

    def _ask(self, interrupts: Json, origin: ev.Origin) -> None:
        for asked in questions(interrupts, origin):
            self._outbox.add(asked)

    # The `events` mode

    def _callback(self, event: Callback) -> None:
        self.modes.events = True
        self._note_names(event.metadata)
        if not (event.is_outermost and event.kind == "on_chain_stream"):
            self._callbacks.read(event)
            return
        match event.data.get("chunk"):
            case [list(labels), *_, {"__interrupt__": interrupts}]:
                self._interrupted(self._graphs.at(join_namespace(labels)), interrupts)
            case {"__interrupt__": interrupts} | [str(), {"__interrupt__": interrupts}]:
                self._interrupted(self._graphs.root, interrupts)

    # The v2 protocol

    def _v2_channel(self, part: StreamPart) -> None:
        data = mapping(part.data)
        if part.mode == "lifecycle":
            self._v2_lifecycle(part.namespace, data)
            return
        namespace = part.namespace
        metadata: JsonObject = {}
        if namespace in self._node_namespaces:
            metadata = protocol_v2.metadata_of_node(namespace)
            namespace = namespace_of_task(namespace)
        if part.mode == "messages":
            if chunk := self._blocks.chunk(part.namespace, data):
                self._chunk(self._graphs.at(namespace), namespace, chunk, metadata)
        elif part.mode == "tools":
            if result := protocol_v2.tool_result(data):
                self._whole_message(self._graphs.at(namespace), namespace, result, metadata)
        else:
            self._interrupted(self._graphs.at(namespace), [data])
            self.has_paused = True  # This protocol says so only once.

    def _v2_lifecycle(self, namespace: str, data: JsonObject) -> None:
        if protocol_v2.starts_node(namespace, data):
            self._node_namespaces.add(namespace)
        if namespace not in self._node_namespaces:
            origin = self._outbox.origin(self._graphs.at(namespace).branch)
            for event in protocol_v2.child_lifecycle(data, origin):
                self._outbox.add(event)
            return
        start = start_in_metadata(protocol_v2.metadata_of_node(namespace))
        if start is None or self.modes.tasks:
            return
        task = self._tasks.ensure(self._graphs.at(namespace_of_task(namespace)), start)
        if data.get("event") == "completed":
            self._tasks.end(task, TaskOutcome())
        elif data.get("event") == "failed":
            self._tasks.end(task, outcome_of_error(data.get("error") or "It failed."))
        elif data.get("event") == "interrupted":
            self._tasks.end(task, TaskOutcome("paused"))


def _has_open_child(graph: Graph) -> bool:
    return any(next(iter(twins)).is_child for twins in graph.open_tasks.values() if twins)


def _is_by_model(message: Message, metadata: JsonObject, task: Task | None) -> bool:
    """Rather than returned by a node. Only a model's own metadata describes the model."""
    if message.role != "assistant":
        return False
    if any(key in metadata for key in ("ls_model_type", "ls_provider")):
        return True
    return message.usage is not None and not (task and task.graphs)


def _as_state(data: Json) -> JsonObject:
    """A graph's state may also be just a list of messages, or a single value."""
    if isinstance(data, dict):
        return data
    if isinstance(data, list):
        return {"messages": data}
    return {"value": data}


def _custom_note(data: Json) -> str:
    fields = mapping(data)
    for key in ("data", "payload"):
        if fields.keys() == {"name", key}:
            return f"{as_text(fields['name'])} {as_text(fields[key])}"
    return as_text(data)
