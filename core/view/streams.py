"""The parent, its children, and the tree that holds them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import reduce
from typing import Literal

from agent_cockpit.core.branch import Branch, ChildKind, key_of
from agent_cockpit.core.events import Event
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Usage, add_usage
from agent_cockpit.core.view.clock import Moment
from agent_cockpit.core.view.transcript import Call, Entry, FanOut, Transcript

Status = Literal["running", "complete", "error"]
Detail = Literal["queued", "waiting", "failed", "cancelled", "lost"]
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


@dataclass(slots=True, eq=False)
class Stream:
    """What one owner, the parent or a child, has said and holds."""

    transcript: Transcript = field(default_factory=Transcript)
    state: dict[str, Json] = field(default_factory=dict)
    usage: Usage | None = None
    subtree_usage: Usage | None = None
    """Its own, and that of everything below it."""
    note: str = ""
    """Its latest word on what it is doing."""
    agent_name: str | None = None
    worker: str | None = None
    children: "list[Child]" = field(default_factory=list)
    running_children: "dict[Child, None]" = field(default_factory=dict)
    latest_fork: FanOut | None = None
    superstep: int | None = None
    synced_at: int = 0
    """The view's count of events when the whole state last came; 0 if it never has."""
    reports_nodes: bool = False
    """Whether this source says when each node finishes."""

    def lineage(self) -> "Iterator[Stream]":
        """Itself, then each owner up to the parent."""
        stream = self
        yield stream
        while isinstance(stream, Child):
            stream = stream.owner
            yield stream

    def recount_usage(self) -> None:
        """After it has gained or lost a whole subtree."""
        for above in self.lineage():
            below = (child.subtree_usage for child in above.children)
            above.subtree_usage = reduce(add_usage, below, above.usage)


@dataclass(slots=True, eq=False, kw_only=True)
class Child(Stream):
    number: int
    """Children are numbered as they appear."""
    node: "TreeNode"
    owner: Stream
    kind: ChildKind
    status: Status = "running"
    detail: Detail | None = None
    result: str = ""
    """What it handed back, or why it failed."""
    open_questions: int = 0
    cause: Event
    """The first event on or below its branch."""
    began: Moment = field(default_factory=Moment)
    """When it last started or reopened."""
    ended: float | None = None
    ended_by: str = "It has not been asked anything"
    phases: list[tuple[Moment, str]] = field(default_factory=list)
    """Each status or detail that it has had, from when."""
    heard_time: float | None = None
    heard_at: int = 0
    """The view's count of events when this child was last heard from."""
    latest_superstep: int | None = None
    """The owner's last step that it can belong to."""
    fork: FanOut | None = None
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
        if self.kind == "retained":
            return f"{self.node.branch[-1].name}:{self.node.branch[-1].id}"
        if self.kind == "tool":
            asked_for = self.call.request.args.get("subagent_type") if self.call else None
            asked_for = asked_for if isinstance(asked_for, str) else None
            # An unnamed graph inherits the name of the agent that called it.
            inherited = self.agent_name == self.owner.agent_name
            name = (asked_for if inherited else None) or self.agent_name or asked_for
            if name := name or (self.call.request.name if self.call else None):
                return name
        return self.node.branch[-1].name

    @property
    def is_guess(self) -> bool:
        return Evidence.NONE < self.evidence < Evidence.RESULT_NAMES_CHILD

    def elapsed(self, now: float) -> float | None:
        if self.began.time is None:
            return None
        end = now if self.status == "running" else self.ended
        return None if end is None else max(0.0, end - self.began.time)

    def silence(self, now: float) -> float | None:
        """Seconds since its last event, unless it is waiting for a slot, a child or the user."""
        if self.status != "running" or self.detail or self.running_children:
            return None
        return None if self.heard_time is None else max(0.0, now - self.heard_time)

    def is_quiet(self, now: float) -> bool:
        return (self.silence(now) or 0) >= QUIET_SECONDS

    @property
    def brief(self) -> str:
        """What it was first asked, as far as the source shows."""
        for item in self.transcript.items[:1]:
            if isinstance(item, Entry) and item.role == "user":
                return str(item.text)
        args = self.call.request.args if self.call else {}
        asked = [value for key, value in args.items() if key != "subagent_type"]
        return as_text(asked[0] if len(asked) == 1 else args or "")


@dataclass(slots=True, eq=False)
class TreeNode:
    """A place in the branch tree: the root, a child, or a group of children."""

    branch: Branch
    above: "TreeNode | None" = None
    below: "list[TreeNode]" = field(default_factory=list)
    child: Child | None = None

    @property
    def name(self) -> str:
        return self.child.name if self.child else self.branch[-1].name

    def path(self) -> "list[TreeNode]":
        """The nodes from just under the root down to this one."""
        nodes, node = [], self
        while node.above is not None:
            nodes.append(node)
            node = node.above
        return nodes[::-1]

    def walk(self) -> "Iterator[TreeNode]":
        """This node and all below it, each before its own children."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.below)
