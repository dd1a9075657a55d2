"""One turn of a retained agent, and how the journal keeps it."""

import asyncio
from dataclasses import dataclass, field

from agent_cockpit.core.address import address_of, parse_address
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.engine.running.replay import Replay
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.formats.json import Json


@dataclass(frozen=True, slots=True)
class TurnDone:
    text: str
    value: Json

    def as_json(self) -> Json:
        return {"text": self.text, "value": self.value}


@dataclass(frozen=True, slots=True)
class TurnFailed:
    error: str
    is_final: bool = False
    """Whether it was ended on purpose, so that resuming does not take it up again."""
    blocker: str | None = None
    """What blocked it, and so blocks whoever asked. A resumed run finds that out afresh."""

    def as_json(self) -> Json:
        if self.is_final:
            return {"error": self.error, "final": True}
        return {"error": self.error}


TurnOutcome = TurnDone | TurnFailed


@dataclass(eq=False)
class Turn:
    """A Turn is one message to one retained agent, from when it is asked until it has ended."""

    path: StepId
    branch: Branch
    text: str
    sender: str
    asked_by: str | None
    """The step that waits for it; None for the user."""
    failures: frozenset[str] = frozenset()
    made: Branch | None = None
    """The topmost agent that was created to take it."""
    outcome: TurnOutcome | None = None
    task: asyncio.Task[None] | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def as_json(self) -> Json:
        return [address_of(self.branch), self.text, self.sender, self.asked_by]

    def end(self, outcome: TurnOutcome) -> None:
        self.outcome = outcome
        self.ended.set()


def recorded_turns(replay: Replay) -> list[Turn]:
    """The turns of a resumed run, in the order asked. Those that are to be taken again are open."""
    turns = []
    with_steps: set[StepId | None] = set()
    for id, record in replay.records.items():
        if id.is_asked:
            address, text, sender, asked_by = record.result
            branch = parse_address(address) if address else ROOT
            failures = frozenset(record.after_failures)
            turns.append(Turn(id.subject, branch, text, sender, asked_by, failures))
        elif record.kind != "flag":
            with_steps.add(id.turn)

    moved_on: set[Branch] = set()
    for turn in reversed(turns):
        ended = replay.records.get(turn.path.ended())
        if ended:
            outcome = _read_outcome(ended.result)
            is_built_on = turn.asked_by in replay.records or turn.branch in moved_on
            # A failed turn is taken up again, unless its caller or a later turn has moved on.
            if isinstance(outcome, TurnDone) or outcome.is_final or is_built_on:
                turn.end(outcome)
        if turn.outcome is None:
            replay.dropped.add(turn.path.ended())
        if turn.outcome is not None or turn.path in with_steps:
            moved_on.add(turn.branch)
    return turns


def _read_outcome(stored: Json) -> TurnOutcome:
    if "error" in stored:
        return TurnFailed(stored["error"], is_final=stored.get("final", False))
    return TurnDone(stored["text"], stored["value"])
