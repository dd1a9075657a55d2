"""Which of ADK's children have begun and which are still working, as ADK itself does not say."""

from collections import Counter

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.sources.adk.calls import Call, Calls
from agent_cockpit.core.sources.adk.subtrees import Subtrees
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch


class WorkingChildren:
    """These are the children that have spoken, and of which nothing has shown the end."""

    def __init__(self, calls: Calls, top: Branch) -> None:
        self._calls = calls
        self._top = top
        """The branch of the conversation itself, which is none of its children."""
        self._working: Subtrees[Branch] = Subtrees()
        self._announced: set[Branch] = set()
        self._call_of: dict[Branch, Call] = {}
        self._times_named: Counter[Branch] = Counter()
        """How many tool children have had each name, which holds only the id of their call."""

    def clear(self) -> None:
        self._working.clear()

    def place(self, named: Branch) -> Branch:
        """The branch that ADK's name means now. A call that reuses an id has a child of its own."""
        branch = self._top
        for segment in named:
            if segment.kind == "tool":
                branch = self._tool_child(branch, segment)
            else:
                branch = (*branch, segment)
        return branch

    def _tool_child(self, owner: Branch, segment: Segment) -> Branch:
        call = self._calls.find_open(segment.id, owner)
        if call and call.child is None:
            return self.adopt(call, owner, segment)
        part = max(self._times_named[(*owner, segment)] - 1, 0)
        return (*owner, segment._replace(part=part))

    def adopt(self, call: Call, owner: Branch, segment: Segment) -> Branch:
        """Give this call a new child."""
        named = (*owner, segment)
        call.child = (*owner, segment._replace(part=self._times_named[named]))
        self._times_named[named] += 1
        self._call_of[call.child] = call
        return call.child

    def call_of(self, child: Branch) -> Call | None:
        return self._call_of.get(child)

    def announce(self, origin: ev.Origin) -> Events:
        """Tie each new tool child on this branch to its call, whose id the branch's name holds."""
        for child in self._children_along(origin["branch"]):
            segment = child[-1]
            if segment.kind == "tool" and child not in self._announced:
                self._announced.add(child)
                of_child = origin | ev.Origin(branch=child, author=None)
                yield ev.ChildStarted(**of_child, name=segment.name, call_id=segment.id)

    def note_work(self, branch: Branch) -> None:
        """Work on a branch is work of every child that it lies in."""
        for child in self._children_along(branch):
            self._working.add(child, child)

    def arms_below(self, branch: Branch) -> list[Branch]:
        """Tool children are left out, as each ends with its call."""
        below = self._working.within(branch)
        return [child for child in below if child != branch and child[-1].kind != "tool"]

    def end(self, child: Branch, ending: ev.Ending, result: str, origin: ev.Origin) -> Events:
        """Provisional: a sequence, a loop or a later run may reopen the branch."""
        if child != self._top:
            self._working.discard(child)
            yield ev.ChildEnded(**on_branch(origin, child), ending=ending, result=result)

    def forget(self, child: Branch) -> None:
        """Its call has had its result, which ends it and all inside it."""
        self._working.discard_within(child)

    def _children_along(self, branch: Branch) -> list[Branch]:
        lengths = range(len(self._top) + 1, len(branch) + 1)
        return [branch[:length] for length in lengths if branch[length - 1].kind != "group"]
