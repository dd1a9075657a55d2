"""Works out the plan of a fork from its origin and the user's changes, or refuses those."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.address import parse_address
from agent_cockpit.core.engine.forking.record import Record
from agent_cockpit.core.engine.history import COCKPIT
from agent_cockpit.core.engine.running.reuse.content import MODEL
from agent_cockpit.core.engine.running.reuse.plan import (
    ForkPlan,
    Lineage,
    RecordedCall,
    Rewording,
    lineage_in,
)
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.engine.team.team import Team
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.messages import Message
from agent_cockpit.core.store.fork import Change, Edit, Origin
from agent_cockpit.core.store.journal import StepRecord


@dataclass(frozen=True, slots=True)
class _Said:
    message: Message
    step: StepId
    run: int


class Planner:
    """A Planner makes the records with which a new thread becomes a fork of an origin."""

    def __init__(
        self, origin: Origin, *, offline: bool = False, most_runs: int | None = None
    ) -> None:
        self._record = record = Record(origin, most_runs)
        if not record.events:
            raise InputError(f"{origin.name!r} has had no run, so there is nothing to fork.")
        calls = record.calls(is_offline=offline)
        self.plan = ForkPlan(
            record.runs(), calls, record.cut_off(), record.windows(), is_offline=offline
        )
        if offline:
            self._add_what_offline_needs()
        self._lineage = Lineage(origin.name, origin.file, origin.uuid)
        inherited = lineage_in(origin.steps)
        if inherited:
            self._lineage.first_uuid = inherited.first_uuid
            for rewording in inherited.rewordings:
                self._lineage.rewordings.append(replace(rewording, is_inherited=True))
        self._by_message_id = {short_id(call.step): call for call in calls}
        self._said: dict[str, _Said] = {}
        for run, events in enumerate(record.events, 1):
            for event in events:
                if isinstance(event, ev.MessageDone):
                    self._said[event.message.id] = _Said(
                        event.message, StepId(event.step or ""), run
                    )

    def records(self) -> dict[str, StepRecord | None]:
        both = (self._lineage.as_record(), self.plan.as_record())
        return {record.id: record for record in both}

    def check_team(self, team: Team) -> None:
        for run in self.plan.runs:
            for ask in run.asks:
                kind = parse_address(ask.address)[-1].name
                if kind not in team.agents:
                    raise InputError(
                        f"The origin has a message to {ask.address}, and the team no longer has "
                        f"an agent {kind!r}. Put it back, or fork with the team as it was."
                    )

    def compare_scripts(self, *, is_given: bool, is_another: bool) -> None:
        """A script counts as the same model, whatever its file now says, unless one is given."""
        for call in self.plan.calls:
            if not is_given:
                call.content.pop("script", None)
            elif is_another and call.content["kind"] == MODEL:
                call.content.setdefault("script", "unknown")

    def change(self, changes: Sequence[Change]) -> None:
        for id, count in Counter(change.id for change in set(changes)).items():
            if count > 1:
                raise InputError(f"The message {id!r} is given two changes. Choose one.")
        for change in dict.fromkeys(changes):
            if isinstance(change, Edit):
                self._edit(change)
            else:
                self._redo(change.id)

    def _edit(self, edit: Edit) -> None:
        call = self._by_message_id.get(edit.id)
        if call and call.content["kind"] == MODEL:
            self._let_run(StepId(call.step), edit.id)
            call.edit = edit.text
        else:
            said = self._find(edit.id)
            self._let_run(said.step, edit.id)
            self._reword(said, edit.text)
        self.plan.edited_ids.append(edit.id)

    def _reword(self, said: _Said, text: str) -> None:
        message = said.message
        if message.author == COCKPIT:
            raise InputError(
                f"Cockpit wrote the message {message.id!r} itself. Edit the reply before it."
            )
        if message.role == "user" and not text.strip():
            raise InputError(f"The message {message.id!r} cannot be left empty. Give it text.")
        alike = [each for each in self._said.values() if _words_of(each) == _words_of(said)]
        rewording = Rewording(
            message.id, said.run, message.role, message.author, message.text, text, len(alike) == 1
        )
        earlier = self._drop_rewording(message.id)
        if earlier and not said.step.is_prompt:
            rewording = replace(earlier, text=text, is_inherited=False)
        self._lineage.rewordings.insert(0, rewording)

    def _drop_rewording(self, id: str) -> Rewording | None:
        for rewording in self._lineage.rewordings:
            if rewording.id == id:
                self._lineage.rewordings.remove(rewording)
                return rewording
        return None

    def _redo(self, id: str) -> None:
        call = self._by_message_id.get(id)
        if call:
            self._drop_rewording(id)
            self._let_run(StepId(call.step), id)
            call.standing = "redo"
            return
        said = self._find(id)
        if said.message.role == "user":
            raise InputError(f"No call made the message {id!r}, so it cannot be redone. Edit it.")
        was_edited = self._drop_rewording(id) is not None
        self._let_run(said.step, id)
        if said.message.role == "assistant":
            # A Python agent's reply comes of the functions that it has called.
            found = self._mark(lambda step: step.path == said.step.path)
        else:
            found = self._redo_behind_result(said.step)
        if not (found or was_edited):
            raise InputError(
                f"No call of a model or a tool made the message {id!r}, so it would come out the "
                "same. Edit it, or redo the reply before it."
            )

    def _redo_behind_result(self, step: StepId) -> bool:
        """The result is a denial, or what a delegate or a retained agent handed back."""
        turns = self._turns_asked_by(step)

        def is_behind(other: StepId) -> bool:
            return other.subject == step or other.is_started_by(step) or other.turn in turns

        has_lifted = False
        for run in self.plan.runs:
            for path, order in list(run.orders.items()):
                if order == "stop" and StepId(path).is_started_by(step):
                    del run.orders[path]
                    has_lifted = True
        return self._mark(is_behind, is_named=False) or has_lifted

    def _turns_asked_by(self, step: StepId) -> set[StepId | None]:
        steps = self._record.steps
        return {id.subject for id in steps if id.is_asked and steps[id].result[3] == step}

    def _mark(self, is_meant: Callable[[StepId], bool], *, is_named: bool = True) -> bool:
        """A call that the user has not named is not repeated without asking them."""
        meant: list[RecordedCall] = [c for c in self.plan.calls if is_meant(StepId(c.step))]
        for call in meant:
            call.standing = "redo" if is_named else "stale"
        return bool(meant)

    def _let_run(self, step: StepId, id: str) -> None:
        """A child that the user stopped runs after all, if they change something in it."""
        for run in self.plan.runs:
            for path, order in list(run.orders.items()):
                if not step.is_under(path):
                    continue
                if order == "retry":
                    raise InputError(
                        f"The message {id!r} is from an attempt that was retried, so no agent "
                        "sees it. Choose one from the last attempt."
                    )
                del run.orders[path]

    def _find(self, id: str) -> _Said:
        if id not in self._said:
            raise InputError(
                f"{self._record.origin.name!r} has no finished message with the id {id!r}. "
                "The report gives each message's id: see cockpit replay --json."
            )
        return self._said[id]

    def _add_what_offline_needs(self) -> None:
        for record in self._record.steps.values():
            if set(record.input_hashes) == {"server"} and record.kind == "note":
                self.plan.listings[record.input_hashes["server"]] = record.result
        for event in self._record.all_events:
            if event.mark or isinstance(event, ev.ModelCalled):
                self.plan.events.append({"kind": type(event).__name__, "event": event})


def _words_of(said: _Said) -> tuple[object, ...]:
    return said.run, said.message.role, said.message.author, said.message.text
