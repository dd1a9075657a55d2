"""Which of ADK's children have begun and which are still working, as ADK itself does not say."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch


class WorkingChildren:
    """These are the children that have spoken, and of which nothing has shown the end."""

    def __init__(self) -> None:
        self._announced: set[Branch] = set()
        self._working: dict[Branch, None] = {}
        """An ordered set."""

    def clear(self) -> None:
        self._working.clear()

    def announce(self, origin: ev.Origin) -> Events:
        """Tie each new tool child on this branch to its call, whose id the branch's name holds."""
        branch = origin["branch"]
        for length, segment in enumerate(branch, 1):
            child = branch[:length]
            if segment.kind == "tool" and child not in self._announced:
                self._announced.add(child)
                of_child = origin | ev.Origin(branch=child, author=None)
                yield ev.ChildStarted(**of_child, name=segment.name, call_id=segment.id)

    def note_work(self, branch: Branch) -> None:
        """Work on a branch is work of every child that it lies in."""
        for length, segment in enumerate(branch, 1):
            if segment.kind != "group":
                self._working[branch[:length]] = None

    def arms_below(self, branch: Branch) -> list[Branch]:
        """Tool children are left out, as each ends with its call."""
        below = [child for child in self._working if child != branch and is_within(child, branch)]
        return [child for child in below if child[-1].kind != "tool"]

    def end(self, child: Branch, ending: ev.Ending, result: str, origin: ev.Origin) -> Events:
        """Provisional: a sequence, a loop or a later run may reopen the branch."""
        if child:
            self._working.pop(child, None)
            yield ev.ChildEnded(**on_branch(origin, child), ending=ending, result=result)

    def end_call(self, call_id: str) -> list[Branch]:
        """Forget the children inside a call that has had its result, and give them."""
        inside = [child for child in self._working if _is_inside_call(child, call_id)]
        for child in inside:
            del self._working[child]
        return inside


def _is_inside_call(branch: Branch, call_id: str) -> bool:
    return any(segment.id == call_id for segment in branch)
