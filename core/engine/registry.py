"""Which retained agents a thread has: a fold over its events."""

import uuid
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import address_of, home_of
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage, add_usage, usage_as_json


@dataclass(slots=True)
class _Record:
    status: str = "idle"
    last_activity: float | None = None
    usage: Usage | None = None
    has_started: bool = False


class Registry:
    """The Registry knows each retained agent of a thread: its id, its status and its usage."""

    def __init__(self, thread_uuid: str, root: str) -> None:
        self.root = root
        self.namespace = uuid.uuid5(uuid.UUID(thread_uuid), root)
        self._path_namespace = self.namespace
        self._records: dict[Branch, _Record] = {}

    def id_of(self, branch: Branch) -> str:
        """The same in every process, and different under another parent or thread."""
        return str(uuid.uuid5(self.namespace, address_of(branch)))

    def path_id_of(self, branch: Branch) -> str:
        """What stands for the agent in step ids. It is its id, unless the thread is a fork."""
        return str(uuid.uuid5(self._path_namespace, address_of(branch)))

    def make_paths_as(self, thread_uuid: str) -> None:
        """A fork has ids of its own, but the same steps and messages as its origin."""
        self._path_namespace = uuid.uuid5(uuid.UUID(thread_uuid), self.root)

    def has(self, branch: Branch) -> bool:
        return not branch or branch in self._records

    def has_started(self, branch: Branch) -> bool:
        """Whether it, or anything in it, has ever finished a piece of work."""
        return not branch or self._records[branch].has_started

    def below(self, top: Branch) -> list[Branch]:
        """Parents before their children, and otherwise the oldest first."""
        age = {branch: number for number, branch in enumerate(self._records)}
        found = [branch for branch in age if branch != top and is_within(branch, top)]
        return sorted(found, key=lambda branch: [age[each] for each in _from_the_top(branch)])

    def usage(self, branch: Branch) -> Usage | None:
        return self._records[branch].usage

    def describe(self, branch: Branch) -> dict[str, Json]:
        record = self._records[branch]
        return {
            "id": self.id_of(branch),
            "kind": branch[-1].name,
            "name": branch[-1].id,
            "address": address_of(branch),
            "parent": self.id_of(branch[:-1]) if branch[:-1] else None,
            "status": record.status,
            "last_activity": record.last_activity,
            "usage": usage_as_json(record.usage),
        }

    def apply(self, event: ev.Event) -> None:
        if isinstance(event, ev.AgentCreated):
            self._records.setdefault(event.branch, _Record(last_activity=event.time))
        elif isinstance(event, ev.AgentDeleted):
            for branch in list(self._records):
                if is_within(branch, event.target):
                    del self._records[branch]
        elif isinstance(event, ev.RunEnded) and event.outcome == "interrupted":
            self._settle_unfinished("paused")
        elif isinstance(event, ev.RunStarted | ev.RunEnded):
            self._settle_unfinished("lost")
        elif not isinstance(event, ev.Steered):
            self._note_activity(event)

    def _settle_unfinished(self, status: str) -> None:
        for record in self._records.values():
            if record.status in ("running", "paused"):
                record.status = status

    def _note_activity(self, event: ev.Event) -> None:
        home = home_of(event.branch)
        record = self._records.get(home)
        if record is None:
            return
        record.last_activity = event.time or record.last_activity
        record.status = "running"
        if isinstance(event, ev.MessageDone):
            record.usage = add_usage(record.usage, event.message.usage)
            if event.message.role != "user":
                self._note_work(home)
        elif isinstance(event, ev.ChildEnded) and event.branch == home:
            if event.ending == "complete":
                record.status = "idle"
                self._note_work(home)
            else:
                record.status = event.ending

    def _note_work(self, agent: Branch) -> None:
        for branch in _from_the_top(agent):
            self._records[branch].has_started = True


def _from_the_top(agent: Branch) -> list[Branch]:
    """Its ancestors below the root, and then itself."""
    return [agent[:length] for length in range(1, len(agent) + 1)]
