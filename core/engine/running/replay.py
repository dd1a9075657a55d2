"""The recorded steps of one run, from which a resumed run is answered."""

from collections.abc import Iterable, Mapping

from agent_cockpit.core.engine.history import is_under
from agent_cockpit.core.engine.host import short_id
from agent_cockpit.core.errors import MismatchError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.store.journal import StepRecord

ORDER = "!order"
"""Ends the id of the flag which says that the user stopped or retried the child at a path."""


def hashes_of(input: Mapping[str, Json]) -> dict[str, str]:
    return {part: short_id(to_json(value)) for part, value in input.items()}


class Replay:
    def __init__(self, records: Iterable[StepRecord] = ()) -> None:
        records = list(records)
        # A failure is tried again, unless finished work has been built on it.
        built_on = {id for r in records if r.kind == "done" for id in r.after_failures}
        again = {r.id for r in records if r.kind == "failed"} - built_on
        self.dropped = {
            r.id
            for r in records
            if r.id in again
            or not again.isdisjoint(r.after_failures)
            or (r.kind == "flag" and r.id.partition("!")[0] in again)
        }
        self.records = {r.id: r for r in records if r.id not in self.dropped}
        self.unvisited = {id: None for id, record in self.records.items() if record.kind != "flag"}
        """Steps that a faithful re-run must come to before it does anything new."""
        self.excuse([id.removesuffix(ORDER) for id in self.records if id.endswith(ORDER)])

    def excuse(self, paths: list[str]) -> None:
        """The agents at these paths will not be run again."""
        for id in [id for id in self.unvisited if any(is_under(id, path) for path in paths)]:
            del self.unvisited[id]

    def visit(self, id: str, input: Mapping[str, Json]) -> StepRecord | None:
        record = self.records.get(id)
        if record is not None:
            now = hashes_of(input)
            for part in [*now, *record.input_hashes]:
                if now.get(part) != record.input_hashes.get(part):
                    raise mismatch(id, f"its {part} changed")
            self.unvisited.pop(id, None)
        return record


def mismatch(step: str, how: str) -> MismatchError:
    path, _, number = step.partition("!")[0].partition("#")
    names = [
        part.rpartition(":")[2].partition("~")[0] for part in path.split("/")[1:] if part[0] != "@"
    ]
    return MismatchError(
        f"The journal no longer fits the team at {' › '.join(names)}, step {number}: {how}. "
        "Undo that change to resume, or send a new message to start afresh."
    )
