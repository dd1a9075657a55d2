"""Writers that ran at the same time set one state key or file, and a value was lost."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from agent_cockpit.core.analysis.findings.file_writes import FileWrite, FileWrites
from agent_cockpit.core.analysis.findings.finding import MOST_NAMED, Evidence, Finding, listed
from agent_cockpit.core.analysis.findings.losses import Loss, is_number, loss_of
from agent_cockpit.core.analysis.findings.overlap import ran_together
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.view.facts import Artifact, StateMerged
from agent_cockpit.core.view.streams import Child, Stream, Write


@dataclass(frozen=True, slots=True)
class _Overwritten:
    write: Write
    loss: Loss


class LostUpdate(Rule):
    ID = "lost-update"
    GENERAL_ADVICE = (
        "Give each arm an 'output' or a file of its own, or put 'output' on the parallel or map, "
        "which keeps the list of all their answers."
    )

    def prepare(self) -> None:
        self._last_writes: dict[Hashable, Write] = {}
        self._overwritten: defaultdict[Hashable, list[_Overwritten]] = defaultdict(list)
        self._last_artifacts: dict[str, Artifact] = {}
        self._files = FileWrites(self.dialogue, self.runs)

    def read(self, news: News) -> None:
        for occurrence in news.occurrences:
            if isinstance(occurrence, StateMerged):
                self._read_merge(occurrence)
            elif isinstance(occurrence, Write) and not occurrence.is_merged_later:
                self._read_write(occurrence)
            elif isinstance(occurrence, Artifact):
                self._read_artifact(occurrence)
        for call in self._files.take_in(news.messages):
            clash = self._files.clash_of(call)
            self.conclude(call, self._file_finding(*clash) if clash else None)

    # Writes that a graph step or a join has merged

    def _read_merge(self, merged: StateMerged) -> None:
        by_key: defaultdict[str, list[Write]] = defaultdict(list)
        for write in merged.writes:
            by_key[write.key].append(write)
        for key, writes in by_key.items():
            rivals = [write for write in writes if _is_of_same_step(write, writes[-1])]
            if len(rivals) > 1 and key in merged.values:
                self.conclude((merged, key), self._judge_merge(merged, key, rivals))

    def _judge_merge(self, merged: StateMerged, key: str, rivals: list[Write]) -> Finding | None:
        kept = merged.values[key]
        if _is_picked_by_reducer(kept, rivals) or any(_is_scratch(each, merged) for each in rivals):
            return None
        # Of a key whose entries are merged, no writer's value need stand whole.
        winners = [write for write in rivals if write.value == kept][:1] or _sharing(rivals)
        for winner in winners:
            overwritten = []
            for write in rivals:
                loss = loss_of(write.value, winner.value, kept, merged.before.get(key))
                if loss and write is not winner:
                    overwritten.append(_Overwritten(write, loss))
            if overwritten:
                return self._finding(merged.stream, overwritten, winner, merged.at)
        return None

    # Writes to a state that all share

    def _read_write(self, write: Write) -> None:
        subject = (write.stream, write.key, self.runs.opening(write.at))
        last = self._last_writes.get(subject)
        self._last_writes[subject] = write
        if last is None or self._may_be_a_total(last, write):
            return
        if not ran_together(last.writer_stream, last.at, write.writer_stream, write.at):
            return
        loss = loss_of(last.value, write.value, write.value, None)
        if loss and not _builds_on(last, write):
            overwritten = self._overwritten[subject]
            overwritten.append(_Overwritten(last, loss))
            self.conclude(subject, self._finding(write.stream, overwritten, write, write.at))

    def _may_be_a_total(self, last: Write, write: Write) -> bool:
        """A writer may have read the number and added to it, unless its model named the new one."""
        if not is_number(last.value) or not is_number(write.value):
            return False
        reply = next(self.dialogue.of(write.writer_stream).until(write.at), None)
        calls = reply.calls if reply else []
        return not any(write.value in call.request.args.values() for call in calls)

    def _finding(
        self, holder: Stream, overwritten: list[_Overwritten], winner: Write, at: int
    ) -> Finding:
        loss = overwritten[-1].loss
        place = winner.key + "".join(f"[{key!r}]" for key in loss.path)
        writes = [*(each.write for each in overwritten), winner]
        agents = list(dict.fromkeys(_name(write) for write in writes))
        who = listed(agents) if len(agents) > 1 else f"{len(writes)} runs of {agents[0]}"
        evidence = [
            Evidence.of(f"Lost, from {_name(each.write)}", each.loss.lost)
            for each in overwritten[:MOST_NAMED]
        ]
        evidence.append(Evidence.of(f"Kept, from {_name(winner)}", loss.kept))
        return Finding(
            rule=self.ID,
            agents=tuple(agents),
            message=f"{who} wrote {place} at the same time, and only one value was kept.",
            fix=self.fix,
            stream=holder,
            at=at,
            evidence=tuple(evidence),
            state_key=winner.key,
            cause=(holder, winner.key),
            explains=tuple(each.write for each in overwritten),
            follows_from=tuple(("file", key) for key in loss.path),
        )

    # Files

    def _read_artifact(self, saved: Artifact) -> None:
        last = self._last_artifacts.get(saved.name)
        self._last_artifacts[saved.name] = saved
        if last is None or self.runs.opening(last.at) != self.runs.opening(saved.at):
            return
        if ran_together(last.stream, last.at, saved.stream, saved.at):
            self.conclude(saved, self._file_finding(FileWrite.of(last), FileWrite.of(saved)))

    def _file_finding(self, lost: FileWrite, kept: FileWrite) -> Finding:
        agents = list(dict.fromkeys([lost.agent, kept.agent]))
        who = listed(agents) if len(agents) > 1 else f"Two runs of {agents[0]}"
        return Finding(
            rule=self.ID,
            agents=tuple(agents),
            message=f"{who} wrote {kept.path} at the same time, and a reader gets only one's work.",
            fix=self.fix,
            stream=kept.stream,
            message_id=kept.message_id,
            at=kept.at,
            evidence=(
                Evidence.of(f"First, from {lost.agent}", lost.content),
                Evidence.of(f"Then, from {kept.agent}", kept.content),
            ),
            cause=("file", kept.path),
            explains=(("file", kept.path),),
        )


def _name(write: Write) -> str:
    if write.writer:
        return write.writer
    return write.writer_stream.name if isinstance(write.writer_stream, Child) else "an agent"


def _is_of_same_step(write: Write, last: Write) -> bool:
    """A stream need not give the whole state after every step."""
    if not write.is_merged_later or write.visit is None or last.visit is None:
        return True
    return write.visit.superstep == last.visit.superstep


def _is_picked_by_reducer(kept: Json, rivals: list[Write]) -> bool:
    """The largest or smallest number, which is also what `any` and `all` make of flags."""
    numbers = [write.value for write in rivals if is_number(write.value)]
    if not numbers or not rivals[0].is_merged_later:
        return False
    return kept in (min(numbers), max(numbers))


def _is_scratch(write: Write, merged: StateMerged) -> bool:
    """An arm wrote it to a state of its own, for a later agent of that arm to read."""
    if write.stream is merged.stream:
        return False
    return any(write.at < visit.began.number < merged.at for visit in write.stream.visits)


def _sharing(rivals: list[Write]) -> list[Write]:
    """Those that gave an entry another value than the writer of that entry before them."""
    latest: dict[str, Write] = {}
    sharing: dict[Write, None] = {}
    for write in rivals:
        entries = write.value if isinstance(write.value, dict) else {}
        for key, value in entries.items():
            other = latest.get(key)
            if other and other.value[key] != value:
                sharing.update({write: None, other: None})
            latest[key] = write
    return list(sharing)


def _builds_on(last: Write, write: Write) -> bool:
    """Each may have read an object, changed an entry of its own, and written all of it back."""
    if not isinstance(last.value, dict) or not isinstance(write.value, dict):
        return False
    if not last.value.keys() <= write.value.keys():
        return False
    return any(write.value[key] == value for key, value in last.value.items())
