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
    def __init__(self, thread_uuid: str, root: str) -> None:
        self.root, self.namespace = root, uuid.uuid5(uuid.UUID(thread_uuid), root)
        self._records: dict[Branch, _Record] = {}

    def id_of(self, branch: Branch) -> str:
        """The same in every process, and different under another parent or thread."""
        return str(uuid.uuid5(self.namespace, address_of(branch)))

    def has(self, branch: Branch) -> bool:
        return not branch or branch in self._records

    def has_started(self, branch: Branch) -> bool:
        """Whether it, or anything in it, has ever finished a piece of work."""
        return not branch or self._records[branch].has_started

    def below(self, top: Branch) -> list[Branch]:
        """Parents before their children, and otherwise the oldest first."""
        age = {branch: number for number, branch in enumerate(self._records)}
        found = [branch for branch in age if branch != top and is_within(branch, top)]
        return sorted(found, key=lambda b: [age[b[:n]] for n in range(1, len(b) + 1)])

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
            self._records = {
                b: r for b, r in self._records.items() if not is_within(b, event.target)
            }
        elif isinstance(event, ev.RunStarted | ev.RunEnded):
            paused = isinstance(event, ev.RunEnded) and event.outcome == "interrupted"
            for each in self._records.values():
                if each.status in ("running", "paused"):
                    each.status = "paused" if paused else "lost"
        elif record := self._records.get(home := home_of(event.branch)):
            self._note(record, home, event)

    def _note(self, record: _Record, home: Branch, event: ev.Event) -> None:
        if isinstance(event, ev.Steered):
            return
        record.last_activity, record.status = event.time or record.last_activity, "running"
        worked = isinstance(event, ev.MessageDone) and event.message.role != "user"
        if isinstance(event, ev.MessageDone):
            record.usage = add_usage(record.usage, event.message.usage)
        elif isinstance(event, ev.ChildEnded) and event.branch == home:
            worked = event.ending == "complete"
            record.status = "idle" if worked else event.ending
        for length in range(len(home) * worked):
            self._records[home[: length + 1]].has_started = True
