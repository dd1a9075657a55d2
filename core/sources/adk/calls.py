"""The tool calls of an ADK session. Some models number them anew in each reply, so ids repeat."""

from collections import defaultdict
from dataclasses import dataclass

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.adk.event import Speaker
from agent_cockpit.core.sources.adk.subtrees import Subtrees


@dataclass(slots=True, eq=False)
class Call:
    """This is one call, with what has become of it."""

    request: ToolCall
    caller: Speaker
    reply_id: str
    visit_id: str
    child: Branch | None = None
    """The child that does its work, once one has been seen."""
    result: Message | None = None
    has_raised: bool = False
    is_traced: bool = False
    """Whether a trace has shown all that ran inside it."""


class Calls:
    """These are all the calls so far, of which those with no result yet are open."""

    def __init__(self) -> None:
        self.open: Subtrees[Call] = Subtrees()
        self._by_reply: dict[tuple[str, str], Call] = {}
        """By the ids of the reply and the call."""
        self._latest: dict[str, Call] = {}
        self._open_by_id: dict[str, Subtrees[Call]] = defaultdict(Subtrees)

    def add(self, call: Call) -> None:
        id = call.request.id
        self._by_reply[call.reply_id, id] = call
        self._latest[id] = call
        self.open.add(call, call.caller.branch)
        self._open_by_id[id].add(call, call.caller.branch)

    def find_open(self, id: str, branch: Branch) -> Call | None:
        """The oldest with this id on the branch or, as the user answers from the root, anywhere."""
        if id not in self._open_by_id:
            return None
        with_id = self._open_by_id[id]
        for call in with_id.within(branch):
            if call.caller.branch == branch:
                return call
        return next(iter(with_id), None)

    def find(self, id: str, reply_id: str) -> Call | None:
        """The one that this reply made, or else the latest with the id."""
        return self._by_reply.get((reply_id, id)) or self._latest.get(id)

    def open_of(self, caller: Speaker) -> list[Call]:
        return [call for call in self.open.within(caller.branch) if call.caller == caller]

    def close(self, call: Call) -> None:
        self.open.discard(call)
        with_id = self._open_by_id[call.request.id]
        with_id.discard(call)
        if not with_id.any_within(()):
            del self._open_by_id[call.request.id]

    def close_all(self) -> None:
        self.open.clear()
        self._open_by_id.clear()
