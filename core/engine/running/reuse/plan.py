"""What a fork keeps of its origin. It is stored in the fork, which then needs nothing else."""

from dataclasses import dataclass, field
from typing import Literal

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.store.codec import as_stored, read_fields
from agent_cockpit.core.store.journal import StepRecord

Standing = Literal["reusable", "redo", "stale"]
"""A stale call was made, and may have had its effect, but its result is not to be built on."""


@dataclass(slots=True)
class RecordedCall:
    """A call of a model, a tool or a function that the origin made, or a question that it asked."""

    step: str
    content: dict[str, str]
    result: Json
    has_failed: bool = False
    standing: Standing = "reusable"
    edit: str | None = None
    """For a model's reply, what the user puts in its place."""


@dataclass(slots=True)
class Window:
    """How many tokens a model was known to hold when a request was made."""

    model: str
    tokens: int


@dataclass(slots=True)
class Rewording:
    """An edit of a message that is no model's reply. It is made as the message is said."""

    id: str
    run: int
    role: str
    author: str | None
    was: str
    text: str
    is_unique: bool
    """Whether its author said that only once in the run, so that it can be found elsewhere."""
    is_inherited: bool = False
    """It was made in an earlier fork, and holds only while the message is what it was."""


@dataclass(slots=True)
class Steering:
    """What the user said to an agent that was working."""

    id: str
    text: str
    step: str
    """The step before which it was delivered."""


@dataclass(slots=True)
class DirectAsk:
    """What the user asked of a retained agent."""

    path: str
    address: str
    text: str
    after: str | None = None
    """The path of that agent's turn before it in the same run."""


@dataclass(slots=True)
class PlannedRun:
    """A PlannedRun is all that the user did in one run of the origin, and how that run ended."""

    prompts: list[Message] = field(default_factory=list)
    asks: list[DirectAsk] = field(default_factory=list)
    steering: list[Steering] = field(default_factory=list)
    orders: dict[str, str] = field(default_factory=dict)
    """`stop` or `retry`, by the path of the child."""
    outcome: ev.Outcome | None = None
    error: str | None = None
    cut_after: list[str] | None = None
    """If the user broke it off and went on to another run, the steps that it had come to."""
    is_racy: bool = False
    """Whether what its agents saw depended on which of them finished first."""
    state: dict[str, Json] = field(default_factory=dict)
    """What the user wrote to the state with the first prompt."""


@dataclass(slots=True)
class Lineage:
    """The part that a fork keeps for good, and that its own forks inherit."""

    origin: str
    file: str | None
    first_uuid: str
    """Of the thread at the start of the line. Retained agents' paths go on being made from it."""
    rewordings: list[Rewording] = field(default_factory=list)

    def as_record(self) -> StepRecord:
        return StepRecord(StepId.lineage(), "flag", {}, as_stored(self), [])


@dataclass(slots=True)
class ForkPlan:
    """The part that is needed only until the fork has been through all of its origin's runs."""

    runs: list[PlannedRun]
    calls: list[RecordedCall]
    """In the order in which they ended."""
    cut_off: list[str] = field(default_factory=list)
    """The steps whose calls began, and never ended."""
    windows: dict[str, Window] = field(default_factory=dict)
    """By step."""
    edited_ids: list[str] = field(default_factory=list)
    is_offline: bool = False
    listings: dict[str, Json] = field(default_factory=dict)
    """Offline, the tools of each MCP server, by the hash of its name."""
    events: list[Json] = field(default_factory=list)
    """Offline, the kind and body of each event that is needed to show how a call differs."""

    def as_record(self) -> StepRecord:
        return StepRecord(StepId.fork_plan(), "flag", {}, as_stored(self), [])


def lineage_in(records: list[StepRecord]) -> Lineage | None:
    for record in records:
        if record.id == StepId.lineage():
            return read_fields(Lineage, record.result)
    return None


def plan_in(records: list[StepRecord]) -> ForkPlan | None:
    for record in records:
        if record.id == StepId.fork_plan():
            return read_fields(ForkPlan, record.result)
    return None
