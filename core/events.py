"""The closed set of things that can happen in a run, whatever its source.

The journal stores these by class and field name: add to them, but rename nothing.

An event is shared by all who hear of it, so nobody changes one: `dataclasses.replace` makes
another. They are not frozen, because a frozen delta takes three times as long to build.
"""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Handback, Message, ToolCall, Usage
from agent_cockpit.core.text.secrets import Identifier

Outcome = Literal["success", "error", "interrupted", "aborted"]
Ending = Literal["complete", "failed", "cancelled", "lost"]
Basis = Literal["recorded", "rules", "input"]
"""A request is recorded, worked out from the source's rules, or only an input that is guessed."""

CANCELLED = "The run was cancelled."
"""The error of a run that was aborted on purpose, so that its children were not lost."""
CUT_OFF = "This run was cut off before it ended."
UNFINISHED = "The record stops here: this run was cut off, or is still going elsewhere."


class Origin(TypedDict, total=False):
    """The fields that every event has, ready to be passed as `**origin`."""

    branch: Branch
    author: str | None
    node: str | None
    time: float | None
    seq: int
    step: str | None
    attempt: int
    frame: int | None
    raw: str | None


@dataclass(slots=True, kw_only=True)
class Event:
    """An event is one thing that happened in a run, on one branch."""

    branch: Branch = ROOT
    author: Identifier | None = None
    node: Identifier | None = None
    """The graph node that was running, where a source names nodes apart from agents."""
    time: float | None = None
    seq: int = 0
    step: Identifier | None = None
    attempt: int = 0
    frame: int | None = None
    """The line at which the raw frame starts in its file."""
    raw: str | None = field(default=None, compare=False, repr=False)
    """That frame's text. It is never stored, as a server may put anything in its metadata."""
    mark: Identifier | None = None
    """The same each time a resumed run, or a server's history, comes to this event.

    So it is not emitted twice.
    """


@dataclass(slots=True, kw_only=True)
class RunStarted(Event):
    hidden: tuple[Identifier, ...] = ()
    """Agents whose replies stay out of the parent transcript."""
    resumed: bool = False
    """The last run goes on, rather than a new turn beginning."""
    taken_over_by: Identifier | None = None
    """The worker that carries on from one that has died. The run had not ended."""
    advice: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """By the id of a rule, how to mend what it finds, in the terms of this run's framework.

    It is not stored. Whoever plays a thread back gives the advice of today.
    """


@dataclass(slots=True, kw_only=True)
class RunEnded(Event):
    outcome: Outcome | None = None
    """None when the stream merely stopped, and the view must judge by what is still open."""
    error: str | None = None


@dataclass(slots=True, kw_only=True)
class Delta(Event):
    """More of a reply that is still streaming."""

    message_id: Identifier
    text: str = ""
    thinking: str = ""
    superstep: int | None = None
    """The graph step that is speaking. Everything begun in earlier ones has ended."""


@dataclass(slots=True, kw_only=True)
class DeltasEnded(Event):
    """A reply is whole, on a wire that does not send its text again."""

    message_id: Identifier
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None


@dataclass(slots=True, kw_only=True)
class MessageDone(Event):
    """A whole message. It replaces any deltas with its id."""

    message: Message
    invocation: Identifier | None = None
    """For a tool result, the id of the invocation that produced it, as in `Segment.id`."""


@dataclass(slots=True, kw_only=True)
class MessageRetracted(Event):
    """An attempt at a reply died, and another will replace it."""

    message_id: Identifier


@dataclass(slots=True, kw_only=True)
class MessageMoved(Event):
    """A message is re-stamped from `source` onto this event's branch."""

    message_id: Identifier
    source: Branch


@dataclass(slots=True, kw_only=True)
class StateSynced(Event):
    """The whole state of a branch."""

    values: dict[str, Json] = field(default_factory=dict)
    messages: tuple[Message, ...] = ()


@dataclass(slots=True, kw_only=True)
class StateUpdated(Event):
    """Keys written on a branch. With a `node`, it also says that this node has finished."""

    values: dict[str, Json] = field(default_factory=dict)
    messages: tuple[Message, ...] = ()


@dataclass(slots=True, kw_only=True)
class Recapped(Event):
    """A snapshot, which may come at any time. It says nothing of who is working or has ended."""

    values: dict[str, Json] | None = None
    """The whole state, if it is given."""
    messages: tuple[Message, ...] = ()


@dataclass(slots=True, kw_only=True)
class Forked(Event):
    """The thread goes on from an earlier point, and leaves these messages behind."""

    dropped: tuple[Identifier, ...] = ()


@dataclass(slots=True, kw_only=True)
class Spent(Event):
    """Usage that the source ties to no message."""

    usage: Usage


@dataclass(slots=True, kw_only=True)
class ChildMoved(Event):
    """The source says late whose child this is. It keeps its branch as its identity."""

    parent: Branch


@dataclass(slots=True, kw_only=True)
class ChildStarted(Event):
    """What the source knows for certain about the child on this branch."""

    name: Identifier | None = None
    call_id: Identifier | None = None


@dataclass(slots=True, kw_only=True)
class ChildEnded(Event):
    ending: Ending
    result: str = ""
    """What it handed back, or why it could not."""


@dataclass(slots=True, kw_only=True)
class ChildDiscarded(Event):
    """The user stopped or retried a child. No model sees the work of that attempt."""

    retried: bool


@dataclass(slots=True, kw_only=True)
class Joined(Event):
    """A fan-out publishes its arms' handbacks to the history of the branch where it began."""

    group: Branch
    findings: tuple[Handback, ...]
    """The handbacks. Journals hold them under this name."""


@dataclass(slots=True, kw_only=True)
class ModelCalled(Event):
    """A request, as the first `kept` ids of this agent's previous one here, then `added`."""

    kept: int
    added: tuple[Identifier, ...]
    message_id: Identifier = ""
    """Of its reply."""
    basis: Basis = "recorded"
    instruction: str | None = None
    """None if it is that of the previous request, or is not known."""
    tools: tuple[Identifier, ...] | None = None
    """Their names; None likewise."""


@dataclass(slots=True, kw_only=True)
class Drifted(Event):
    """The author writes on a branch that is another agent's, through a fault of the source."""

    message_id: Identifier
    stamp_only: bool
    """It ran where it should have, and only its events were put here."""


@dataclass(slots=True, kw_only=True)
class Progress(Event):
    """What a branch is doing while it says nothing."""

    note: str = ""
    queued: bool = False
    worker: Identifier | None = None
    """Where its latest model call or tool runs."""


@dataclass(slots=True, kw_only=True)
class Idled(Event):
    """A run on workers can do nothing more until someone answers."""


@dataclass(slots=True, kw_only=True)
class Asked(Event):
    """The run waits for the user."""

    question_id: Identifier
    question: str
    kind: Literal["approval", "question"] | None = None
    """Set where Cockpit can give the answer, even after the run has been cut off."""
    args: dict[str, Json] | None = None
    """For an approval, the exact arguments."""
    call_id: Identifier | None = None
    form: dict[str, Json] | None = None
    """What an attached server's client needs, to put the answer as that server expects it."""


@dataclass(slots=True, kw_only=True)
class Answered(Event):
    question_id: Identifier
    answer: str
    """In a few words, such as `approved`."""


@dataclass(slots=True, kw_only=True)
class Steered(Event):
    """A message waits for this branch's next step. One with this id follows on delivery."""

    message_id: Identifier
    text: str
    sender: Identifier | None = None
    """The agent that posted it. The user's lasts for this run only, and a post until delivered."""


@dataclass(slots=True, kw_only=True)
class AgentCreated(Event):
    """A retained agent now exists on this branch. It has done nothing yet."""


@dataclass(slots=True, kw_only=True)
class AgentDeleted(Event):
    """A retained agent is gone. The journal erases its events, and only workers store this one."""

    target: Branch


@dataclass(slots=True, kw_only=True)
class Stored(Event):
    """A write to the author's private storage on this branch."""

    key: Identifier
    held: list[Json]
    """The value in a list, which is empty when the key is removed."""


@dataclass(slots=True, kw_only=True)
class Directed(Event):
    """A node says what comes after it."""

    action: Literal["route", "transfer", "exit_loop"]
    target: str = ""


@dataclass(slots=True, kw_only=True)
class Warned(Event):
    """Something went wrong that does not end the run."""

    warning: str
    traceback: str = ""
    """Where the user's code raised, if that is what went wrong."""


def end_of_record(last: Event | None, why: str) -> RunEnded:
    """For a stored run that has no end. On workers, one that only waits for an answer has none."""
    if isinstance(last, Idled):
        return RunEnded(outcome="interrupted")
    return RunEnded(outcome="aborted", error=why)
