"""Which branch each AG-UI sub-agent, message and tool call is on."""

from collections.abc import Iterator

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch, Segment, check_depth
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import string


class Owners:
    def __init__(self) -> None:
        self.of_message: dict[str, Branch] = {}
        self.of_call: dict[str, Branch] = {}
        self.finished: set[Branch] = set()
        self._of_run: dict[str, Branch] = {"": ROOT}

    def tagged(self, holder: dict[str, Json], key: str = "subagentRunId") -> Branch:
        """The branch that a tag names. A tag that was never announced is still a child's."""
        tag = string(holder.get(key))
        return self._of_run.setdefault(tag, (Segment("tool", "sub-agent", tag),))

    def learn(self, branch: Branch) -> None:
        """From the journal, or from LangGraph's own namespaces, which its tags repeat."""
        if branch:
            for tag in (branch[-1].id, str(branch[-1])):
                self._of_run.setdefault(tag, branch)

    def started(self, event: dict[str, Json], origin: ev.Origin) -> Iterator[ev.Event]:
        tag, name = string(event.get("subagentRunId")), string(event.get("name"))
        call_id = string(event.get("parentToolCallId")) or None
        if not tag:
            raise ValueError("it names no subagentRunId")
        parent = self.tagged(event, "parentSubagentRunId")
        check_depth(len(parent) + 1)
        if tag not in self._of_run:
            self._of_run[tag] = (*parent, Segment("tool" if call_id else "branch", name, tag))
        of_child = origin | ev.Origin(branch=self._of_run[tag])
        self.finished.discard(of_child["branch"])
        if parent and of_child["branch"][:-1] != parent:
            yield ev.ChildMoved(**of_child, parent=parent)
        yield ev.ChildStarted(**of_child, name=name or None, call_id=call_id)
        if description := string(event.get("description")):
            yield ev.Progress(**of_child, note=description)
