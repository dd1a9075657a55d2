"""The `events` mode: LangChain's own callbacks, which alone show each request as it was sent.

It runs ahead of the other modes. Where the stream has the `tasks` mode, replies and the ends of
tasks are left to those, and what this mode knows of them waits until their task has ended.
"""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
    strings,
)
from agent_cockpit.core.sources.decoding.requests import RequestLog
from agent_cockpit.core.sources.langgraph.graphs import Graph, Graphs, Modes, Task, TaskOutcome
from agent_cockpit.core.sources.langgraph.messages import read_message, read_model, unwrapped
from agent_cockpit.core.sources.langgraph.namespaces import graph_namespace_in
from agent_cockpit.core.sources.langgraph.outbox import Outbox
from agent_cockpit.core.sources.langgraph.replies import Replies, Reply
from agent_cockpit.core.sources.langgraph.syncs import StateSyncs
from agent_cockpit.core.sources.langgraph.task_payloads import (
    START,
    error_text,
    outcome_of_error,
    outcome_of_output,
    start_in_metadata,
)
from agent_cockpit.core.sources.langgraph.tasks import GraphTasks
from agent_cockpit.core.sources.langgraph.tool_calls import ToolCalls

_PARENT_GRAPH = "__parent__"
_UNSTREAMED_TAGS = {"nostream", "langsmith:nostream"}


class Callback:
    """A Callback is one item of `astream_events`."""

    def __init__(self, raw: JsonObject) -> None:
        self.kind = string(raw.get("event"))
        self.name = string(raw.get("name"))
        self.run_id = string(raw.get("run_id"))
        self.tags = strings(raw.get("tags"))
        self.payload = raw.get("data")
        self.data = mapping(self.payload)
        self.metadata = mapping(raw.get("metadata"))
        self.namespace = string(self.metadata.get("langgraph_checkpoint_ns"))
        self.is_outermost = not self.namespace and not raw.get("parent_ids")

    def is_kept_out_of_chat(self) -> bool:
        """By LangGraph's tag, or by the switch of its AG-UI adapter."""
        has_tag = not _UNSTREAMED_TAGS.isdisjoint(self.tags)
        return has_tag or self.metadata.get("emit-messages") is False


class Callbacks:
    """This reads the callbacks of one run: those of its models, its tools and its nodes."""

    def __init__(
        self,
        outbox: Outbox,
        modes: Modes,
        graphs: Graphs,
        calls: ToolCalls,
        replies: Replies,
        syncs: StateSyncs,
        tasks: GraphTasks,
        requests: RequestLog,
    ) -> None:
        self._outbox = outbox
        self._modes = modes
        self._graphs = graphs
        self._calls = calls
        self._replies = replies
        self._syncs = syncs
        self._tasks = tasks
        self._requests = requests
        self._model_runs: dict[str, Reply] = {}
        self._node_runs: dict[str, Task] = {}
        self._streaming: set[Reply] = set()

    def read(self, event: Callback) -> None:
        if event.kind.startswith("on_chat_model_"):
            self._of_model(event)
        elif event.kind.startswith("on_tool_"):
            self._of_tool(event)
        elif event.kind == "on_custom_event":
            task = self._task_of(event)
            origin = self._outbox.origin(task.branch if task else ())
            self._outbox.add(ev.Progress(**origin, note=f"{event.name} {as_text(event.payload)}"))
        elif event.is_outermost:
            self._of_whole_graph(event)
        elif event.kind == "on_chain_start":
            self._chain_started(event)
        elif event.kind in ("on_chain_end", "on_chain_error"):
            self._chain_ended(event)

    def _graph_of(self, event: Callback) -> Graph:
        return self._graphs.at(graph_namespace_in(event.metadata))

    def _task_of(self, event: Callback) -> Task | None:
        return self._tasks.running(self._graph_of(event), event.metadata)

    # Models

    def _of_model(self, event: Callback) -> None:
        reply = self._model_runs.get(event.run_id) or self._model_started(event)
        if event.kind == "on_chat_model_stream":
            self._model_streamed(reply, event)
        elif event.kind == "on_chat_model_end":
            self._model_ended(reply, event)
        elif event.kind == "on_chat_model_error":
            self._model_failed(reply, event)

    def _model_started(self, event: Callback) -> Reply:
        speaker = self._graphs.speaker(self._graph_of(event), self._task_of(event), event.metadata)
        # A reply has this id, unless its provider gives it another.
        reply = self._replies.expect(f"lc_run--{event.run_id}", speaker, event.metadata)
        self._model_runs[event.run_id] = reply
        sent = _messages_sent(event.data.get("input"))
        if sent is not None:
            reply.request_id = reply.id
            origin = self._replies.origin(reply)
            self._outbox.add(self._requests.called(origin, reply.id, sent, model=reply.model))
        return reply

    def _model_streamed(self, reply: Reply, event: Callback) -> None:
        chunk = unwrapped(event.data.get("chunk"))
        id = string(chunk.get("id"))
        if reply not in self._streaming:
            self._streaming.add(reply)
            self._rename(reply, event, id)
        self._replies.name(reply, event.namespace, id)
        if not self._modes.tasks and _is_shown(reply, event):
            self._replies.chunk(reply, chunk, "events")

    def _rename(self, reply: Reply, event: Callback, id: str) -> None:
        """Give a reply its own id. If another mode was first to bring it, that one tells it."""
        if not id:
            return
        reply.id = id
        told = self._replies.find(event.namespace, id)
        if told is not None and told is not reply and told.mode:
            reply.mode = told.mode
            reply.ended = True
        self._replies.name(reply, event.namespace, id)

    def _model_ended(self, reply: Reply, event: Callback) -> None:
        output = unwrapped(event.data.get("output"))
        message = read_message(output | {"type": "ai"})
        assert message is not None
        if reply not in self._streaming:
            self._rename(reply, event, message.id)
        reply.model = read_model(output) or reply.model
        # The chunks that are still on their way will add up to the same count.
        usage = message.usage
        if usage:
            usage = replace(usage, model=reply.model, provider=reply.provider or usage.provider)
        origin = self._replies.origin(reply)
        request_id = reply.request_id or reply.id
        self._outbox.add(
            ev.ModelEnded(**origin, message_id=request_id, reply_id=reply.id, usage=usage)
        )
        self._replies.note_usage(reply.id, usage)
        if not _is_shown(reply, event):
            return
        reply.whole = message
        if not self._modes.tasks and reply.mode in (None, "events"):
            self._replies.show_whole(reply, message)

    def _model_failed(self, reply: Reply, event: Callback) -> None:
        error = outcome_of_error(event.data.get("error")).error
        if error and self._modes.tasks and reply in self._streaming:
            self._replies.will_fail(reply, error)
        elif error:
            self._replies.fail(reply, error)

    # Tools

    def _of_tool(self, event: Callback) -> None:
        task = self._task_of(event)
        if task is None:
            return
        call_id = self._call_id_of(event, task)
        if event.kind == "on_tool_start":
            is_given_call = string(event.metadata.get("lc_tool_call_id")) == call_id
            if call_id and is_given_call and task.kind == "node" and not task.graphs:
                task.kind = "tools"  # It is a ToolNode under another name.
        elif event.kind == "on_tool_end":
            self._tool_ended(task, call_id, event)
        elif event.kind == "on_tool_error":
            outcome = outcome_of_error(event.data.get("error"))
            if call_id and outcome.error:
                task.tool_errors[call_id] = error_text(event.data.get("error"))

    def _call_id_of(self, event: Callback, task: Task) -> str:
        result = unwrapped(event.data.get("output"))
        stated = string(event.data.get("tool_call_id") or result.get("tool_call_id"))
        enclosing = string(event.metadata.get("lc_tool_call_id"))
        if enclosing == task.graph.call_id:
            enclosing = ""
        call_id = stated or enclosing or task.call_id
        if not call_id:
            return self._calls.id_of_open(task.branch, event.name, event.data.get("input"))
        call = self._calls.find(task.branch, call_id)
        # A tool may run another tool, which answers no call.
        if call and not stated and call.request.name != event.name:
            return ""
        return call_id

    def _tool_ended(self, task: Task, call_id: str, event: Callback) -> None:
        output = event.data.get("output")
        result = _result_in(output, call_id)
        if result is None:
            result = Message("", "tool", text=as_text(output), tool_call_id=call_id or None)
        origin = self._outbox.origin(task.branch, task.node)
        ran = ev.ToolRan(
            **origin,
            name=event.name,
            args=mapping(event.data.get("input")),
            result=result.text,
            call_id=call_id or None,
        )
        self._outbox.add(ran)
        if nested(output, "graph") == _PARENT_GRAPH and task.graph.task:
            task.outcome_by_tool = TaskOutcome()
            task.graph.task.outcome_by_tool = TaskOutcome(update=nested(output, "update"))
        if not call_id:
            return
        task.tool_errors.pop(call_id, None)
        self._note_goto_of_tool(task, call_id, mapping(output))
        has_own_id = bool(result.id)
        result = replace(result, id=result.id or f"tool-{event.run_id}", author=event.name)
        task.tool_results.append(result)
        if has_own_id and not self._has_other_modes():
            shown = self._syncs.returned(task.branch, task.node, result)
            self._outbox.add(ev.MessageDone(**origin, message=shown, invocation=task.id))

    def _note_goto_of_tool(self, task: Task, call_id: str, command: JsonObject) -> None:
        graph = task.graph
        call = self._calls.find(task.branch, call_id)
        giver = call.author if call else self._graphs.name_of(graph)
        if command.get("graph") == _PARENT_GRAPH and graph.outer:
            graph = graph.outer
        goto = command.get("goto")
        for target in strings(goto) or strings([goto]):
            self._calls.goes_to(graph.branch, target, giver, call_id)

    def _has_other_modes(self) -> bool:
        return self._modes.tasks or self._modes.updates or self._modes.values

    # Nodes

    def _chain_started(self, event: Callback) -> None:
        if event.namespace.startswith(f"{START}:") and not self._has_other_modes():
            # The first edge is given the whole state, and the arms that it sends are not.
            self._syncs.recap(self._graphs.root, event.data.get("input"), "")
        start = start_in_metadata(event.metadata, event.data.get("input"))
        if start is None or event.name != start.node:
            return
        is_of_node = any(tag.startswith("graph:") for tag in event.tags)
        if not is_of_node and start.kind != "function":
            return  # It is a runnable inside the node, with the node's name.
        graph = self._graph_of(event)
        self._graphs.describe(graph, start.node, event.metadata)
        task = self._tasks.ensure(graph, start)
        if task.callback_run in self._node_runs:
            return
        if task.callback_run:
            task = self._tasks.retry(task, start)
        task.callback_run = event.run_id
        self._node_runs[event.run_id] = task

    def _chain_ended(self, event: Callback) -> None:
        task = self._node_runs.pop(event.run_id, None)
        if task is None:
            return
        if event.kind == "on_chain_error":
            task.outcome = task.outcome_by_tool or outcome_of_error(event.data.get("error"))
        elif task.kind == "function":
            task.outcome = TaskOutcome(returned=event.data.get("output"))
        else:
            task.outcome = outcome_of_output(event.data.get("output"))
            self._note_goto(task, string(nested(event.data, "output", "goto")))
        if task.outcome.ending == "complete":
            task.graph.working.pop(task, None)
        if self._modes.tasks:
            return
        if task.outcome.update is not None and not self._modes.updates:
            written = self._syncs.split(task.outcome.update)
            self._tasks.settle_replies(task, written)
            self._syncs.node_update(task.graph, task.node, written, state_follows=True)
        self._tasks.end(task, task.outcome, is_early=self._has_other_modes())

    def _note_goto(self, task: Task, target: str) -> None:
        """A node that asks a model, and then names the next node, hands it the turn."""
        is_middleware = "." in task.node
        if target and self._replies.of_task(task) and not is_middleware:
            self._calls.goes_to(task.graph.branch, target, task.node)

    def _of_whole_graph(self, event: Callback) -> None:
        if self._has_other_modes():
            return
        if event.kind == "on_chain_start":
            self._syncs.recap(self._graphs.root, event.data.get("input"), "")
        elif event.kind == "on_chain_end":
            self._syncs.recap(self._graphs.root, event.data.get("output"), "")


def _is_shown(reply: Reply, event: Callback) -> bool:
    """A child that is only a model call has nothing else to show."""
    task = reply.speaker.task
    if task and reply.speaker.branch != task.graph.branch:
        return True
    return not event.is_kept_out_of_chat()


def _messages_sent(given: Json) -> list[Message] | None:
    """A request is given as a batch of one. None if this callback does not hold it."""
    match nested(given, "messages"):
        case [list(listed), *_]:
            messages = [read_message(raw) for raw in listed]
            return [message for message in messages if message]
    return None


def _result_in(output: Json, call_id: str) -> Message | None:
    """A tool returns its message, or a command whose update holds messages."""
    listed = mappings(nested(output, "update", "messages")) or [mapping(output)]
    for raw in reversed(listed):
        message = read_message(raw)
        if message and message.role == "tool" and call_id in ("", message.tool_call_id):
            return message
    return None
