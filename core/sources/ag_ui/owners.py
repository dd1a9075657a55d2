"""Which branch each AG-UI sub-agent and message is on."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch, Segment, check_depth
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, string

_UNNAMED = "sub-agent"


class Owners:
    """This remembers the branch of everything with an id, as later events may have no tag.

    A tag is the `subagentRunId` by which an event names its sub-agent.
    """

    def __init__(self) -> None:
        self.of_message: dict[str, Branch] = {}
        self.finished: set[Branch] = set()
        self._of_tag: dict[str, Branch] = {"": ROOT}
        self._ids_made = 0

    def tagged(self, holder: JsonObject, key: str = "subagentRunId") -> Branch:
        """The branch that a tag names. A tag that was never announced is still a child's."""
        tag = string(holder.get(key))
        if tag not in self._of_tag:
            self._of_tag[tag] = (Segment("tool", _UNNAMED, tag),)
        return self._of_tag[tag]

    def unused_id(self, wanted: str) -> str:
        """An id that no message of the thread has."""
        id = wanted
        while id in self.of_message:
            self._ids_made += 1
            id = f"{wanted}-{self._ids_made}"
        return id

    def learn(self, branch: Branch) -> None:
        """From the journal, or from LangGraph's own namespaces, which its tags repeat."""
        if branch:
            self._of_tag.setdefault(branch[-1].id, branch)
            self._of_tag.setdefault(str(branch[-1]), branch)

    def started(self, event: JsonObject, origin: ev.Origin) -> Events:
        tag = string(event.get("subagentRunId"))
        if not tag:
            raise ValueError("it names no subagentRunId")
        name = string(event.get("name"))
        call_id = string(event.get("parentToolCallId")) or None
        parent = self.tagged(event, "parentSubagentRunId")
        check_depth(len(parent) + 1)
        segment = Segment("tool" if call_id else "branch", name or _UNNAMED, tag)
        branch = self._of_tag.setdefault(tag, (*parent, segment))
        self.finished.discard(branch)
        of_child = on_branch(origin, branch)
        if parent and branch[:-1] != parent:
            yield ev.ChildMoved(**of_child, parent=parent)
        yield ev.ChildStarted(**of_child, name=name or None, call_id=call_id)
        if description := string(event.get("description")):
            yield ev.Progress(**of_child, note=description)


def tag_of(branch: Branch) -> JsonObject:
    """The field by which a message says that it is of this branch."""
    return {"subagentRunId": branch[-1].id} if branch else {}
