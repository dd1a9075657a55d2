"""The graphs and tasks of one run, and the branch on which each works."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch, Segment
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, string
from agent_cockpit.core.sources.langgraph.namespaces import TOOL_NODE, label_of, parse_namespace
from agent_cockpit.core.sources.langgraph.outbox import Outbox
from agent_cockpit.core.sources.langgraph.tool_calls import ToolCalls

TaskKind = Literal["node", "arm", "function", "tools"]
"""An arm was started by a `Send`. A function is a `@task`. Those two are children."""

_MODEL_NODES = ("model", "agent", "model_request")
"""The prebuilt agents call their model in these, so their names tell no agent from another."""


@dataclass(slots=True)
class Modes:
    """Modes says which stream modes a run has turned out to have. Others stand in for the rest."""

    values: bool = False
    updates: bool = False
    tasks: bool = False
    events: bool = False


@dataclass(slots=True)
class TaskOutcome:
    ending: ev.VisitEnding = "complete"
    update: Json = None
    """What it wrote to the state."""
    returned: Json = None
    """What a function gave its caller."""
    error: str | None = None
    keys: tuple[str, ...] = ()
    """The keys that it wrote, where nothing tells which values were its own."""


@dataclass(slots=True, eq=False)
class Graph:
    """A Graph is one invocation of a graph: the run's own, or one that a task started."""

    path: Branch = ROOT
    """Its namespace, which also names tasks that are not children."""
    branch: Branch = ROOT
    outer: "Graph | None" = None
    task: "Task | None" = None
    """The task that started it, once that is known."""
    is_described: bool = False
    """Whether metadata has given the next two. It inherits both, unless it has its own."""
    agent: str | None = None
    call_id: str = ""
    has_entrypoint: bool = False
    """It is a function, whose state is only what it has last returned."""
    tasks: "dict[str, Task]" = field(default_factory=dict)
    """By label, those that have ended too."""
    open_tasks: "defaultdict[str, dict[Task, None]]" = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By node."""
    working: "dict[Task, None]" = field(default_factory=dict)
    """The open tasks that have not returned. While there is one, the superstep goes on."""
    superstep: int = 0
    wire_step: int | None = None
    """The number that LangGraph gives this superstep, where a frame has said it."""
    answer: str = ""
    """The last reply without calls that one of its nodes wrote."""
    error: str | None = None
    has_told_error: bool = False

    def all_open_tasks(self) -> "list[Task]":
        tasks: list[Task] = []
        for of_node in self.open_tasks.values():
            tasks.extend(of_node)
        return tasks

    def only_open_task(self, node: str) -> "Task | None":
        twins = self.open_tasks[node]
        return next(iter(twins)) if len(twins) == 1 else None


@dataclass(slots=True, eq=False)
class Task:
    """A Task is one run of a node or a `@task`."""

    graph: Graph
    node: str
    id: str
    kind: TaskKind
    above: Branch
    """The branch under which its children go."""
    caller: "Task | None" = None
    """For a function, the task that called it."""
    call_id: str = ""
    """The tool call that it was given, if it was given just one."""
    superstep: int = 0
    wire_step: int | None = None
    is_open: bool = True
    graphs: list[Graph] = field(default_factory=list)
    tool_children: dict[str, Branch] = field(default_factory=dict)
    """By call id, the branches of the models that its tools have called themselves."""
    # The `events` mode runs ahead of the others. What it has said waits here for the task's end.
    callback_run: str = ""
    outcome: TaskOutcome | None = None
    outcome_by_tool: TaskOutcome | None = None
    """Set when a tool leaves its graph for the outer one, which it does by raising."""
    tool_results: list[Message] = field(default_factory=list)
    tool_errors: dict[str, str] = field(default_factory=dict)
    """By call id."""

    @property
    def label(self) -> str:
        return f"{self.node}:{self.id}"

    @property
    def visit_id(self) -> str:
        return self.id or self.label

    @property
    def is_child(self) -> bool:
        return self.kind in ("arm", "function")

    @property
    def segment(self) -> Segment:
        """An arm's is that of a subgraph, as it may yet turn out to be one."""
        return Segment("tool" if self.kind == "tools" else "subgraph", self.node, self.id)

    @property
    def branch(self) -> Branch:
        """Where its visit and its replies go."""
        if self.is_child:
            return (*self.above, self.segment)
        return self.above


@dataclass(frozen=True, slots=True)
class Speaker:
    """A Speaker is whoever makes a model call, and where its reply belongs."""

    branch: Branch
    node: str | None
    author: str | None
    task: Task | None


class Graphs:
    """Graphs finds the graph of a namespace, and announces each child that it makes."""

    def __init__(self, outbox: Outbox, calls: ToolCalls) -> None:
        self.root = Graph()
        self.functions: dict[str, Task] = {}
        """By label. A namespace names them, but not the graph that they run in."""
        self.function_names: set[str] = set()
        self._outbox = outbox
        self._calls = calls
        self._by_path = {ROOT: self.root}
        self._by_namespace = {"": self.root}

    def at(self, namespace: str) -> Graph:
        graph = self._by_namespace.get(namespace)
        if graph is None:
            graph = self._at_path(parse_namespace(namespace))
            self._by_namespace[namespace] = graph
        return graph

    def _at_path(self, path: Branch) -> Graph:
        graph = self.root
        for length in range(1, len(path) + 1):
            is_a_caller = length < len(path) and label_of(path[length]) in self.functions
            if not is_a_caller:
                graph = self._by_path.get(path[:length]) or self._add(path[:length], graph)
        return graph

    def _add(self, path: Branch, outer: Graph) -> Graph:
        segment = path[-1]
        label = label_of(segment)
        task = self.functions.get(label) or outer.tasks.get(label)
        graph = Graph(path, (*outer.branch, segment), outer)
        self._by_path[path] = graph
        if task is None:
            return graph
        graph.branch = (*task.above, segment._replace(kind=task.segment.kind))
        graph.task = task
        task.graphs.append(graph)
        origin = self._outbox.origin(graph.branch)
        if task.call_id:
            self._outbox.add(ev.ChildStarted(**origin, call_id=task.call_id))
        elif task.kind == "arm":
            self._outbox.add(ev.ChildStarted(**origin, kind="subgraph"))
        return graph

    def describe(self, graph: Graph, node: str | None, metadata: JsonObject) -> None:
        """Take from a task's metadata, once, whose graph this is and which call it runs in."""
        # Inside a tool of its own, a graph's metadata names that inner call instead.
        if graph.is_described or not metadata or node == TOOL_NODE:
            return
        graph.is_described = True
        graph.agent = string(metadata.get("lc_agent_name")) or None
        if graph.outer is None:
            return
        graph.call_id = string(metadata.get("lc_tool_call_id"))
        child = _innermost_tool_child(graph.branch)
        name = _own_name(graph) if child == graph.branch else None
        if child and (name or graph.call_id):
            origin = self._outbox.origin(child)
            self._outbox.add(ev.ChildStarted(**origin, name=name, call_id=graph.call_id or None))

    def speaker(self, graph: Graph, task: Task | None, metadata: JsonObject) -> Speaker:
        """Who makes the model call that has this metadata."""
        node = string(metadata.get("langgraph_node")) or None
        call_id = string(metadata.get("lc_tool_call_id"))
        if task is None:
            return Speaker(graph.branch, node, self.author(graph, node, metadata), None)
        is_in_inner_call = bool(call_id) and call_id != graph.call_id
        if task.kind == "tools" or (is_in_inner_call and not task.is_child):
            return self._speaker_in_tool(task, call_id or task.call_id)
        if task.is_child:
            return Speaker(task.branch, node, node, task)
        # Middleware names the calls that it makes beside those of its agent.
        author = string(metadata.get("lc_source")) or self.author(graph, node, metadata)
        return Speaker(task.branch, node, author, task)

    def _speaker_in_tool(self, task: Task, call_id: str) -> Speaker:
        branch = task.tool_children.get(call_id)
        if branch is None:
            # One task may run a whole batch of calls.
            id = task.id if call_id == task.call_id else f"{task.id}/{call_id}"
            branch = (*task.above, Segment("tool", task.node, id))
            task.tool_children[call_id] = branch
            self._outbox.add(
                ev.ChildStarted(**self._outbox.origin(branch), call_id=call_id or None)
            )
        name = self._calls.name_of(task.above, call_id)
        return Speaker(branch, task.node, name or task.node, task)

    def author(self, graph: Graph, node: str | None, metadata: JsonObject) -> str | None:
        """The agent that a node speaks as. An unnamed graph only inherits its caller's name."""
        agent = string(metadata.get("lc_agent_name")) or graph.agent
        if agent and (graph.outer is None or agent != graph.outer.agent):
            return agent
        if node in _MODEL_NODES:
            return self.name_of(graph) or node
        return node

    def name_of(self, graph: Graph) -> str | None:
        """A child's own name, or else that of its call or its node. None for the run's graph."""
        if graph.outer is None:
            return None
        segment = graph.branch[-1]
        if segment.kind != "tool":
            return _own_name(graph) or segment.name
        call_id = graph.call_id
        if graph.task and not call_id:
            call_id = graph.task.call_id
        return _own_name(graph) or self._calls.name_of(graph.outer.branch, call_id)


def _own_name(graph: Graph) -> str | None:
    if graph.outer and graph.outer.agent == graph.agent:
        return None
    return graph.agent


def _innermost_tool_child(branch: Branch) -> Branch:
    """The root, if the branch is in no tool."""
    while branch and branch[-1].kind != "tool":
        branch = branch[:-1]
    return branch
