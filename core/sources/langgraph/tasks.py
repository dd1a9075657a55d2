"""What metadata and the `tasks` mode say for certain about children: their calls and their ends."""

from collections import defaultdict
from collections.abc import Iterator

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, string
from agent_cockpit.core.sources.langgraph.messages import split_update
from agent_cockpit.core.sources.langgraph.namespaces import TOOL_NODE, task_segment


class Tasks:
    def __init__(self) -> None:
        self.unfinished: dict[str, str] = {}
        """The parent's own tasks that have begun and not ended: their nodes, by id."""
        self.seen: set[Branch] = {()}
        self._announced: set[Branch] = {()}
        self._call_of: dict[str, str] = {}
        self._graphs_in: defaultdict[str, list[Branch]] = defaultdict(list)

    def first_seen(self, origin: ev.Origin) -> Iterator[ev.Event]:
        """Tie a new child, and any ancestor as new, to the call that its task was given."""
        branch = origin["branch"]
        for length, segment in enumerate(branch, 1):
            if (child := branch[:length]) not in self.seen:
                self.seen.add(child)
                self._graphs_in[segment.id].append(child)
                if call_id := self._call_of.get(segment.id):
                    yield ev.ChildStarted(**origin | ev.Origin(branch=child), call_id=call_id)

    def announce(self, metadata: dict[str, Json], origin: ev.Origin) -> ev.Event | None:
        """Pass on, once, what metadata says about the innermost tool child that it is in."""
        branch = origin["branch"]
        # Inside a tool of its own, a child's metadata names that inner call instead.
        if branch in self._announced or origin.get("node") == TOOL_NODE:
            return None
        self._announced.add(branch)
        name = string(metadata.get("lc_agent_name")) or None
        call_id = string(metadata.get("lc_tool_call_id")) or None
        depth = max((n for n, segment in enumerate(branch, 1) if segment.kind == "tool"), default=0)
        if not (depth and (name or call_id)):
            return None
        return ev.ChildStarted(
            branch=branch[:depth],
            frame=origin["frame"],
            raw=origin.get("raw"),
            time=origin["time"],
            name=name if depth == len(branch) else None,
            call_id=call_id,
        )

    def only_graph_in(self, task_id: str) -> Branch | None:
        graphs = self._graphs_in.get(task_id, ())
        return graphs[0] if len(graphs) == 1 else None

    def started(self, task: dict[str, Json], origin: ev.Origin) -> Iterator[ev.Event]:
        id, node, given = string(task.get("id")), string(task.get("name")), task.get("input")
        if not origin["branch"]:
            self.unfinished[id] = node
        calls = mappings(given) or [mapping(mapping(given).get("tool_call"))]
        if len(calls) == 1 and "args" in calls[0] and (call_id := string(calls[0].get("id"))):
            self._call_of[id] = call_id
        metadata = mapping(task.get("metadata"))
        announced = metadata and self.announce(metadata, origin | ev.Origin(node=node))
        yield announced or ev.Progress(**origin)

    def ended(self, task: dict[str, Json], origin: ev.Origin) -> Iterator[ev.Event]:
        id, node = string(task.get("id")), string(task.get("name"))
        self.unfinished.pop(id, None)
        if task.get("interrupts"):
            return
        values, messages = split_update(written(task))
        is_tool = task_segment(node, id).kind == "tool"
        for message in messages if is_tool else ():
            if message.id and message.role == "tool":
                yield ev.MessageDone(**origin, message=message, invocation=id)
        for child in self._graphs_in.pop(id, ()):
            self.seen.discard(child)  # If it is run again, it ends again.
            of_child = origin | ev.Origin(branch=child)
            if error := task.get("error"):
                yield _failure(error, of_child)
            elif not is_tool:
                result = as_text(values) if values else messages[-1].text if messages else ""
                yield ev.ChildEnded(**of_child, ending="complete", result=result)


def written(task: dict[str, Json]) -> Json:
    """A task's result as an update. Older servers give pairs of key and value."""
    result = task.get("result")
    if isinstance(result, list) and not mappings(result):
        pairs = [pair for pair in result if isinstance(pair, list) and len(pair) == 2]
        return [{string(key): value} for key, value in pairs]
    return result


def error_text(error: Json) -> str:
    parts = [string(mapping(error).get(key)) for key in ("error", "message")]
    return ": ".join(filter(None, parts)) or as_text(error)


def _failure(error: Json, origin: ev.Origin) -> ev.Event:
    text = error_text(error)
    if text.startswith("CancelledError"):
        return ev.ChildEnded(**origin, ending="cancelled", result="The graph cancelled it.")
    return ev.ChildEnded(**origin, ending="failed", result=text)
