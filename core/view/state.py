"""The state of each stream, and who wrote each key of it."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.formats.patches import keys_of, patched
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts, StateMerged
from agent_cockpit.core.view.streams import Child, Stream, Visit, Write
from agent_cockpit.core.view.visits import Visits


class States:
    """States keeps each stream's values, and a record of every write to them."""

    def __init__(self, clock: Clock, changes: Changes, facts: Facts, visits: Visits) -> None:
        self._clock = clock
        self._changes = changes
        self._facts = facts
        self._visits = visits
        self._unmerged: defaultdict[Stream, list[Write]] = defaultdict(list)
        """By holder, the writes whose effect only its next whole state will show."""
        self._last_whole: dict[Stream, dict[str, Json]] = {}

    def set_whole(self, holder: Stream, values: dict[str, Json]) -> None:
        """Take in a whole state."""
        writes = self._unmerged.pop(holder, [])
        written = {write.key for write in writes}
        self._forget_stale_writers(holder, values, written)
        if writes:
            before = self._last_whole.get(holder, {})
            after = _only(written, values)
            merged = StateMerged(holder, self._clock.count, tuple(writes), after, before)
            self._facts.occurrences.add(merged)
        self._last_whole[holder] = values
        holder.state = dict(values)
        self._changes.states[holder] = None

    def update(self, holder: Stream, writer: Stream, event: ev.StateUpdated) -> None:
        for key, value in event.values.items():
            # A reducer may merge a collection in ways that only the next whole state shows.
            is_collection = isinstance(holder.state.get(key), list | dict)
            if not (holder.synced_at and is_collection):
                holder.state[key] = value
        self._changes.states[holder] = None
        is_of_node = event.node is not None
        if is_of_node and self._visits.all:
            return  # The end of its visit tells the same, and also which of several twins it was.
        visit = self._visits.owner_of(writer, event.node, event.author)
        name = event.author or event.node
        for key, value in event.values.items():
            write = self._write(holder, key, value, name, writer, visit)
            self._record(replace(write, is_merged_later=is_of_node))

    def patch(self, holder: Stream, writer: Stream, event: ev.StatePatched) -> None:
        try:
            state = patched(holder.state, event.patch)
        except ValueError:
            return
        if not isinstance(state, dict):
            return
        holder.state = dict(state)
        self._changes.states[holder] = None
        visit = self._visits.owner_of(writer, event.node, event.author)
        for operation in event.patch:
            path = keys_of(operation["path"])
            if operation["op"] == "test" or not path:
                continue
            sets_key = len(path) == 1 and operation["op"] in ("add", "replace")
            value = operation["value"] if sets_key else None
            write = self._write(holder, path[0], value, event.author, writer, visit)
            self._credit(write)
            if sets_key:
                self._facts.occurrences.add(write)

    def join(self, holder: Stream, values: dict[str, Json], writes: list[Write]) -> None:
        """Take in what a join has kept of its arms' writes. The arms remain the writers."""
        before = dict(holder.state)
        holder.state.update(values)
        for write in writes:
            holder.last_writes[write.key] = write
        self._changes.states[holder] = None
        merged = StateMerged(holder, self._clock.count, tuple(writes), values, before)
        self._facts.occurrences.add(merged)

    def visit_wrote(self, holder: Stream, visit: Visit, event: ev.VisitEnded) -> None:
        for key, value in event.wrote.items():
            write = self._write(holder, key, value, visit.name, visit.stream, visit)
            self._record(replace(write, is_merged_later=True))
        for key in event.also_wrote:
            visit.wrote.setdefault(key, None)

    def start_turn(self) -> None:
        """What an earlier run left unmerged never took effect."""
        self._unmerged.clear()

    def drop_those_of(self, deleted: Container[Stream]) -> None:
        for holder in list(self._last_whole):
            if holder in deleted:
                del self._last_whole[holder]

    def _forget_stale_writers(
        self, holder: Stream, values: dict[str, Json], written: Container[str]
    ) -> None:
        """A key that has changed with no write on record was written by someone unknown."""
        for key in list(holder.last_writes):
            if key not in written and values.get(key) != holder.state.get(key):
                del holder.last_writes[key]

    def _write(
        self,
        holder: Stream,
        key: str,
        value: Json,
        name: str | None,
        writer: Stream,
        visit: Visit | None,
    ) -> Write:
        return Write(
            stream=holder,
            key=key,
            value=value,
            writer=name,
            writer_stream=writer,
            visit=visit,
            began=self._began(writer, visit),
            at=self._clock.count,
        )

    def _record(self, write: Write) -> None:
        self._credit(write)
        if write.is_merged_later:
            self._unmerged[write.stream].append(write)
        self._facts.occurrences.add(write)

    def _credit(self, write: Write) -> None:
        write.stream.last_writes[write.key] = write
        self._changes.states[write.stream] = None
        if write.visit:
            write.visit.wrote[write.key] = write
            self._visits.note_change(write.visit)

    def _began(self, writer: Stream, visit: Visit | None) -> int:
        if visit:
            return visit.began.number
        if isinstance(writer, Child):
            return writer.began.number
        return self._clock.count


def _only(keys: set[str], values: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in values.items() if key in keys}
