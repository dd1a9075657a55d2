"""The parent, its children, the tree that holds them, and their visits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import reduce
from typing import Literal, NamedTuple

from agent_cockpit.core.branch import Branch, ChildKind, key_of
from agent_cockpit.core.events import Event, VisitEnding
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Usage, add_usage, known_usage
from agent_cockpit.core.view.clock import Moment
from agent_cockpit.core.view.transcript import Call, Entry, FanOut, Transcript

Status = Literal["running", "complete", "error"]
Detail = Literal["queued", "waiting", "failed", "cancelled", "lost"]
VisitStatus = VisitEnding | Literal["running"]
QUIET_SECONDS = 15


class Evidence(IntEnum):
    """What ties a tool child to its call, weakest first."""

    NONE = 0
    OLDEST_OPEN_CALL = 1
    CONTAINED_TEXT = 2
    EQUAL_TEXT = 3
    EQUAL_RESULT = 4
    RESULT_NAMES_CHILD = 5
    CHILD_NAMES_CALL = 6


class Phase(NamedTuple):
    began: Moment
    exact_status: str


@dataclass(slots=True, eq=False)
class Stream:
    """A Stream is what one owner, the parent or a child, has said and holds."""

    transcript: Transcript = field(default_factory=Transcript)
    state: dict[str, Json] = field(default_factory=dict)
    last_writes: "dict[str, Write]" = field(default_factory=dict)
    """By key of its state, where the writer is known."""
    visits: "list[Visit]" = field(default_factory=list)
    running_visits: "dict[Visit, None]" = field(default_factory=dict)
    spent: Usage | None = None
    """Its own calls, the uncounted among them."""
    subtree_spent: Usage | None = None
    """Its own, and those of everything below it."""
    covered: Usage | None = None
    """Takes from that the uncounted calls which the source's own total includes."""
    note: str = ""
    """Its latest word on what it is doing."""
    agent_name: str | None = None
    worker: str | None = None
    children: "list[Child]" = field(default_factory=list)
    running_children: "dict[Child, None]" = field(default_factory=dict)
    possible_subgraphs: "dict[Child, None]" = field(default_factory=dict)
    """Its running children, less the tool children, which never turn out to be subgraphs."""
    latest_fan_out: FanOut | None = None
    superstep: int | None = None
    """The graph step from which it last spoke."""
    synced_at: int = 0
    """The view's count of events when the whole state last came; 0 if it never has."""
    reports_nodes: bool = False
    """Whether this source says when each node finishes."""

    @property
    def usage(self) -> Usage | None:
        return known_usage(self.spent)

    @property
    def subtree_usage(self) -> Usage | None:
        return known_usage(self.subtree_spent)

    def lineage(self) -> "Iterator[Stream]":
        """Itself, then each owner up to the parent."""
        stream = self
        yield stream
        while isinstance(stream, Child):
            stream = stream.owner
            yield stream

    def add_running(self, child: "Child") -> None:
        self.running_children[child] = None
        if child.kind != "tool":
            self.possible_subgraphs[child] = None

    def remove_running(self, child: "Child") -> None:
        self.running_children.pop(child, None)
        self.possible_subgraphs.pop(child, None)

    def is_speaking(self) -> bool:
        """Whether it, or anything below it, is in the middle of a message."""
        unvisited = [self]
        while unvisited:
            stream = unvisited.pop()
            if stream.transcript.streaming:
                return True
            unvisited.extend(stream.running_children)
        return False

    def recount_usage(self) -> None:
        """After it has gained or lost a whole subtree."""
        for above in self.lineage():
            below = (child.subtree_spent for child in above.children)
            above.subtree_spent = reduce(add_usage, below, add_usage(above.spent, above.covered))


@dataclass(slots=True, eq=False, kw_only=True)
class Child(Stream):
    """A Child is the stream of whoever owns a branch, with its status and what started it."""

    number: int
    """Children are numbered as they appear."""
    node: "TreeNode"
    owner: Stream
    kind: ChildKind
    status: Status = "running"
    detail: Detail | None = None
    result: str = ""
    """What it handed back, or why it failed."""
    has_failed_itself: bool = False
    """The source said that it failed, so a result of its call is another attempt's."""
    open_questions: int = 0
    cause: Event
    """The first event on or below its branch."""
    began: Moment = field(default_factory=Moment)
    """When it last started or reopened."""
    ended: float | None = None
    ended_by: str = "It has not been asked anything"
    phases: list[Phase] = field(default_factory=list)
    """Each status that it has had, in order."""
    heard_time: float | None = None
    heard_at: int = 0
    """The view's count of events when this child was last heard from."""
    began_after_superstep: int | None = None
    """The step from which its owner had last spoken, when it began."""
    fan_out: FanOut | None = None
    """Where it last began in its owner's transcript, if no call started it."""
    call: Call | None = None
    call_id: str | None = None
    evidence: Evidence = Evidence.NONE
    inputs: tuple[str, ...] = ()
    """The texts that it started with, which may repeat its call's arguments."""

    @property
    def key(self) -> str:
        return key_of(self.node.branch)

    @property
    def invocation(self) -> str:
        return self.node.branch[-1].id

    @property
    def exact_status(self) -> str:
        """Its detail, such as `queued` or `lost`, or its status where it has none."""
        return self.detail or self.status

    def start_phase(self, moment: Moment) -> None:
        self.phases.append(Phase(moment, self.exact_status))

    @property
    def parent(self) -> "Child | None":
        return self.owner if isinstance(self.owner, Child) else None

    def ancestors(self) -> "Iterator[Child]":
        child = self
        while isinstance(child.owner, Child):
            child = child.owner
            yield child

    @property
    def depth(self) -> int:
        return 1 + sum(1 for _ in self.ancestors())

    @property
    def name(self) -> str:
        segment = self.node.branch[-1]
        if self.kind == "retained":
            return f"{segment.name}:{segment.id}"
        if self.kind == "tool":
            return self._name_by_call() or segment.name
        return segment.name

    def _name_by_call(self) -> str | None:
        if self.agent_name and not self.inherits(self.agent_name):
            return self.agent_name
        if self.call is None:
            return None
        asked_for = self.call.request.args.get("subagent_type")
        if asked_for and isinstance(asked_for, str):
            return asked_for
        return self.call.request.name

    def inherits(self, name: str) -> bool:
        """Whether this is only its caller's name, which an unnamed graph in a tool goes by."""
        if self.kind != "tool" or name == self.node.branch[-1].name:
            return False
        if self.call and name == self.call.entry.author:
            return True
        return name == self.owner.agent_name

    @property
    def answer(self) -> str:
        """Its result or, where the source gave none, the reply that it ended with."""
        if self.result or self.status != "complete":
            return self.result
        reply = self.transcript.last_reply
        if reply is None or reply.calls or reply.removed or reply.began.number < self.began.number:
            return ""
        return str(reply.text)

    @property
    def is_guess(self) -> bool:
        return Evidence.NONE < self.evidence < Evidence.RESULT_NAMES_CHILD

    def elapsed(self, now: float) -> float | None:
        end = now if self.status == "running" else self.ended
        if self.began.time is None or end is None:
            return None
        return max(0.0, end - self.began.time)

    def silence(self, now: float) -> float | None:
        """Seconds since its last event, unless it is waiting for a slot, a child or the user."""
        if self.status != "running" or self.detail or self.running_children:
            return None
        if self.heard_time is None:
            return None
        return max(0.0, now - self.heard_time)

    def is_quiet(self, now: float) -> bool:
        return (self.silence(now) or 0) >= QUIET_SECONDS

    @property
    def brief(self) -> str:
        """What it was first asked, as far as the source shows."""
        first = self.transcript.items[0] if self.transcript.items else None
        if isinstance(first, Entry) and first.role == "user":
            return str(first.text)
        if self.call is None or not self.call.request.args:
            given = self.visits[0].input if self.visits else None
            return as_text(given) if given else ""
        args = self.call.request.args
        asked = [value for key, value in args.items() if key != "subagent_type"]
        if len(asked) == 1:
            return as_text(asked[0])
        return as_text(args)


@dataclass(slots=True, eq=False, kw_only=True)
class Visit:
    """A Visit is one run of a graph node, or one turn of an agent."""

    number: int
    id: str
    name: str
    stream: Stream
    input: Json
    superstep: int | None
    within: "Visit | None"
    began: Moment
    ended: Moment | None = None
    status: VisitStatus = "running"
    error: str | None = None
    wrote: "dict[str, Write | None]" = field(default_factory=dict)
    """By state key, its last write. None for a key that holds messages."""
    entries: list[Entry] = field(default_factory=list)
    spent: Usage | None = None

    @property
    def usage(self) -> Usage | None:
        """Of its own model calls, without those of the visits that it runs."""
        return known_usage(self.spent)

    def elapsed(self, now: float | None) -> float | None:
        end = self.ended.time if self.ended else now
        if self.began.time is None or end is None:
            return None
        return max(0.0, end - self.began.time)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Write:
    """A Write is one value that someone gave to one key of a state."""

    stream: Stream
    """Whose state it is."""
    key: str
    value: Json
    """None if it changed only a part of the key's value."""
    writer: str | None
    writer_stream: Stream
    visit: Visit | None
    began: int
    """The view's count of events when the writer began the work that led to it."""
    at: int
    is_merged_later: bool = False
    """A reducer may merge it with others, which only the next whole state shows."""


@dataclass(slots=True, eq=False)
class TreeNode:
    """A TreeNode is a place in the branch tree: the root, a child, or a group of children."""

    branch: Branch
    above: "TreeNode | None" = None
    below: "list[TreeNode]" = field(default_factory=list)
    child: Child | None = None

    @property
    def name(self) -> str:
        return self.child.name if self.child else self.branch[-1].name

    @property
    def is_group(self) -> bool:
        return self.above is not None and self.child is None

    def path(self) -> "list[TreeNode]":
        """The nodes from just under the root down to this one."""
        nodes = []
        node = self
        while node.above is not None:
            nodes.append(node)
            node = node.above
        nodes.reverse()
        return nodes

    def walk(self) -> "Iterator[TreeNode]":
        """This node and all below it, each before its own children."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.below))
