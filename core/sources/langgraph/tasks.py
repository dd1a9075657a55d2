"""What metadata and the `tasks` mode say for certain about children: their calls and their ends."""

from collections import defaultdict

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
)
from agent_cockpit.core.sources.langgraph.namespaces import TOOL_NODE
from agent_cockpit.core.sources.langgraph.state import GraphState, split_update


class GraphTasks:
    """This follows tasks, each of which is one run of a node, and the graphs that they start."""

    def __init__(self) -> None:
        self.unfinished: dict[str, str] = {}
        """The parent's own tasks that have begun and not ended: their nodes, by task id."""
        self.seen: set[Branch] = {ROOT}
        self._announced: set[Branch] = {ROOT}
        self._call_of_task: dict[str, str] = {}
        self._graphs_of_task: defaultdict[str, list[Branch]] = defaultdict(list)

    def first_seen(self, origin: ev.Origin) -> Events:
        """Tie a new child, and any ancestor as new, to the call that its task was given."""
        branch = origin["branch"]
        for length, segment in enumerate(branch, 1):
            child = branch[:length]
            if child in self.seen:
                continue
            self.seen.add(child)
            self._graphs_of_task[segment.id].append(child)
            if call_id := self._call_of_task.get(segment.id):
                yield ev.ChildStarted(**on_branch(origin, child), call_id=call_id)

    def announce(self, metadata: JsonObject, origin: ev.Origin) -> ev.ChildStarted | None:
        """Pass on, once, what metadata says about the innermost tool child that it is in."""
        branch = origin["branch"]
        # Inside a tool of its own, a child's metadata names that inner call instead.
        if branch in self._announced or origin.get("node") == TOOL_NODE:
            return None
        self._announced.add(branch)
        child = _innermost_tool_child(branch)
        name = string(metadata.get("lc_agent_name")) or None
        call_id = string(metadata.get("lc_tool_call_id")) or None
        if not child or not (name or call_id):
            return None
        return ev.ChildStarted(
            branch=child,
            frame=origin["frame"],
            raw=origin.get("raw"),
            time=origin["time"],
            name=name if child == branch else None,
            call_id=call_id,
        )

    def only_graph_of(self, task_id: str) -> Branch | None:
        graphs = self._graphs_of_task.get(task_id, [])
        return graphs[0] if len(graphs) == 1 else None

    def started(self, task: JsonObject, origin: ev.Origin) -> ev.Event:
        task_id = string(task.get("id"))
        node = string(task.get("name"))
        if not origin["branch"]:
            self.unfinished[task_id] = node
        if call_id := _only_call_in(task.get("input")):
            self._call_of_task[task_id] = call_id
        announced = None
        if metadata := mapping(task.get("metadata")):
            announced = self.announce(metadata, origin | ev.Origin(node=node))
        return announced or ev.Progress(**origin)

    def ended(self, task: JsonObject, origin: ev.Origin) -> Events:
        task_id = string(task.get("id"))
        self.unfinished.pop(task_id, None)
        if task.get("interrupts"):
            return
        written = split_update(result_as_update(task))
        is_tool = task.get("name") == TOOL_NODE
        if is_tool:
            for message in written.messages:
                if message.id and message.role == "tool":
                    yield ev.MessageDone(**origin, message=message, invocation=task_id)
        for child in self._graphs_of_task.pop(task_id, []):
            self.seen.discard(child)  # If it is run again, it ends again.
            of_child = on_branch(origin, child)
            if task.get("error"):
                yield _failure(task["error"], of_child)
            elif not is_tool:  # A tool's child ends with the tool's result.
                yield ev.ChildEnded(**of_child, ending="complete", result=_result_text(written))


def result_as_update(task: JsonObject) -> Json:
    """A task's result as an update. Older servers give pairs of key and value."""
    result = task.get("result")
    if not isinstance(result, list) or mappings(result):
        return result
    pairs = [pair for pair in result if isinstance(pair, list) and len(pair) == 2]
    return [{string(key): value} for key, value in pairs]


def error_text(error: Json) -> str:
    kind = string(nested(error, "error"))
    message = string(nested(error, "message"))
    if kind and message:
        return f"{kind}: {message}"
    return kind or message or as_text(error)


def _innermost_tool_child(branch: Branch) -> Branch:
    """The root, if the branch is in no tool."""
    while branch and branch[-1].kind != "tool":
        branch = branch[:-1]
    return branch


def _only_call_in(task_input: Json) -> str:
    """The id of the tool call that a task was given, if it was given just one."""
    calls = mappings(task_input) or [mapping(nested(task_input, "tool_call"))]
    if len(calls) == 1 and "args" in calls[0]:
        return string(calls[0].get("id"))
    return ""


def _result_text(written: GraphState) -> str:
    if written.values:
        return as_text(written.values)
    if written.messages:
        return written.messages[-1].text
    return ""


def _failure(error: Json, origin: ev.Origin) -> ev.ChildEnded:
    text = error_text(error)
    if text.startswith("CancelledError"):
        return ev.ChildEnded(**origin, ending="cancelled", result="The graph cancelled it.")
    return ev.ChildEnded(**origin, ending="failed", result=text)
