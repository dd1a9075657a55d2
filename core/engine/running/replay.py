"""The recorded steps of one run, from which a resumed run is answered."""

from collections.abc import Iterable, Mapping

from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.errors import MismatchError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.store.journal import CONTENT, StepRecord
from agent_cockpit.core.store.sealing import require_restored


class Replay:
    """A Replay decides which steps are answered from the record, and checks that they still fit."""

    def __init__(self, run: int, records: Iterable[StepRecord] = ()) -> None:
        by_id = {StepId(record.id): record for record in records}
        self.dropped = to_run_again(by_id)
        """The ids of records that no longer count. They are deleted once the run has caught up."""
        self.records = {id: record for id, record in by_id.items() if id not in self.dropped}
        self.unvisited = {id: None for id, record in self.records.items() if record.kind != "flag"}
        """Steps that a faithful re-run must come to before it does anything new, in order."""
        self._is_strict = StepId.strict(run) in self.records
        self._has_overlap = StepId.overlap(run) in self.records
        self.excuse([id.subject for id in self.records if id.is_order])

    def answer(self, id: StepId, input: Mapping[str, Json]) -> StepRecord | None:
        """The record that answers this step, or None if it must run. No step is reused but here."""
        record = self.records.get(id)
        if record is None:
            return None
        changed = self._changed_part(record, input)
        if changed:
            raise mismatch(id, f"its {changed} changed")
        require_restored(record.result)
        self.unvisited.pop(id, None)
        return record

    def excuse(self, paths: list[StepId]) -> None:
        """The agents at these paths will not be run again."""
        for id in list(self.unvisited):
            if any(id.is_under(path) for path in paths):
                del self.unvisited[id]

    def expects_steps_under(self, path: StepId) -> bool:
        return any(id.is_under(path) for id in self.unvisited)

    @property
    def went_past_blocks(self) -> bool:
        """Whether the steps still to come may have been built on what now blocks a run.

        An earlier Cockpit went on after a limit, and after a fan-out in which every arm failed.
        """
        return bool(self.unvisited) and not self._is_strict

    def _changed_part(self, record: StepRecord, input: Mapping[str, Json]) -> str | None:
        now = hashes_of(input)
        for part in [*now, *record.input_hashes]:
            if part.startswith(CONTENT):
                continue
            # What agents at work on one branch saw of each other was a matter of timing.
            if part == "history" and self._has_overlap:
                continue
            if now.get(part) != record.input_hashes.get(part):
                return part
        return None


def hashes_of(input: Mapping[str, Json]) -> dict[str, str]:
    return {part: short_id(to_json(value)) for part, value in input.items()}


def mismatch(step: StepId, how: str) -> MismatchError:
    where = " › ".join(step.agent_names())
    return MismatchError(
        f"The journal no longer fits the team at {where}, step {step.slot}: {how}. "
        "Undo that change to resume, or send a new message to start afresh."
    )


def to_run_again(records: Mapping[StepId, StepRecord]) -> set[StepId]:
    """Each failure that no finished work was built on, and all that followed from it."""
    failures = {id for id, record in records.items() if record.kind == "failed"}
    for record in records.values():
        if record.kind == "done":
            failures.difference_update(record.after_failures)

    dropped = set(failures)
    for id, record in records.items():
        follows_one = not failures.isdisjoint(record.after_failures)
        flags_one = record.kind == "flag" and id.subject in failures
        if follows_one or flags_one:
            dropped.add(id)
    return dropped
