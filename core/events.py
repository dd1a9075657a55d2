"""The closed set of things that can happen in a run, whatever its source.

The journal stores these by class and field name: add to them, but rename nothing.

An event is shared by all who hear of it, so nobody changes one: `dataclasses.replace` makes
another. They are not frozen, because a frozen delta takes three times as long to build.
"""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Cutoff, Handback, Message, Removal, ToolCall, Usage
from agent_cockpit.core.text.secrets import Identifier

Outcome = Literal["success", "error", "interrupted", "aborted"]
Ending = Literal["complete", "failed", "cancelled", "lost"]
Basis = Literal["recorded", "rules", "input"]
"""A request is recorded, worked out from the source's rules, or only an input that is guessed."""
VisitEnding = Ending | Literal["paused"]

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
    output: Json = None
    """The run's answer as data, where it is more than the last reply."""


@dataclass(slots=True, kw_only=True)
class Retold(Event):
    """All events so far are void, and the thread follows again from its start. It is not stored."""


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
    cutoff: Cutoff | None = None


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
class MessagesRemoved(Event):
    """These messages of this branch have left the conversation. They stay in view, marked.

    One that is still streaming stays partial. One that a later whole state, snapshot or
    `MessageDone` holds again stands again. Unknown ids are passed over.
    """

    message_ids: tuple[Identifier, ...]
    why: Removal = "removed"


@dataclass(slots=True, kw_only=True)
class Shortened(Event):
    """From here on the author's model is sent less of the conversation, so that it fits."""

    cuts: dict[Identifier, int] = field(default_factory=dict)
    """By message id, how many characters of it are sent."""
    summarized: tuple[Identifier, ...] = ()
    summary_id: Identifier | None = None
    """The message, already given, that is sent in the place of those."""


@dataclass(slots=True, kw_only=True)
class CallFailed(Event):
    """The tool of a call on this branch raised, and no model will be given a result."""

    call_id: Identifier
    error: str


@dataclass(slots=True, kw_only=True)
class ToolRan(Event):
    """A tool has finished, whether or not a model called it or a message holds its result."""

    name: Identifier
    args: Json
    result: str
    call_id: Identifier | None = None


@dataclass(slots=True, kw_only=True)
class CallLeftToClient(Event):
    """The server does not run this call. Its result is the client's to give, in a later run."""

    call_id: Identifier


@dataclass(slots=True, kw_only=True)
class ArtifactSaved(Event):
    """The author has saved a file, which is kept outside the conversation and the state."""

    name: str
    version: int | None = None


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
    """Keys written to the state of a branch, by the author.

    With a `node`, it also says that this node has finished, and a reducer may yet merge the values.
    Where there are visits, `VisitEnded.wrote` is then the record of who wrote them.
    """

    values: dict[str, Json] = field(default_factory=dict)
    messages: tuple[Message, ...] = ()
    writer: Branch | None = None
    """The branch that the author works on, if it is not the one that holds the state."""
    joined: dict[str, tuple[Branch, ...]] | None = None
    """For a join: by key, the arms that wrote it to their own states, in the order of merging."""


@dataclass(slots=True, kw_only=True)
class StatePatched(Event):
    """The author changes the state of a branch by a JSON Patch, which is known to apply."""

    patch: tuple[Json, ...]
    writer: Branch | None = None
    """As for `StateUpdated`."""


@dataclass(slots=True, kw_only=True)
class VisitStarted(Event):
    """A graph node begins to run on this branch, or an agent begins a turn.

    Until it ends, it owns the branch's events whose node or author has its name. The latest visit
    that is open on the branch owns the rest. To start an id again goes on with a paused visit,
    and after any other ending it begins another.
    """

    visit_id: Identifier
    """No two visits that are open in a thread have the same."""
    name: Identifier
    input: Json = None
    """What it was given, without the conversation so far. None if that is not known."""
    superstep: int | None = None
    """The visits of one graph step run at the same time, in whatever order they are reported."""
    within: Identifier | None = None
    """The id of the visit that runs this one, such as that of a subgraph's node or a sequence."""


@dataclass(slots=True, kw_only=True)
class VisitEnded(Event):
    """A visit is over. One that is never reported ends with its child, or with the run."""

    visit_id: Identifier
    ending: VisitEnding = "complete"
    error: str | None = None
    wrote: dict[str, Json] = field(default_factory=dict)
    """What it returned for the state, before any reducer. This changes no state by itself.

    Leave out what a `StateUpdated` with no `node` has reported already.
    """
    also_wrote: tuple[str, ...] = ()
    """Further keys, whose values are messages and so are not repeated here."""
    holder: Branch | None = None
    """The branch whose state it wrote to, if that is not its own, as for an arm of a fan-out."""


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
class ForkedFrom(Event):
    """This thread is a fork of another. It is the thread's first event."""

    thread: str
    file: str | None = None
    """The export that held that thread."""


@dataclass(slots=True, kw_only=True)
class Reused(Event):
    """A fork answers a call from its origin's record. The message with this id may follow."""

    message_id: Identifier
    usage: Usage | None = None
    """What the call used in the origin. The message has it too, and that is where it counts."""
    is_model: bool = False


@dataclass(slots=True, kw_only=True)
class Edited(Event):
    """The message with this id, which follows, is the user's in place of the origin's."""

    message_id: Identifier
    replaces: Identifier | None = None
    """The id of the origin's message, where that is known."""


@dataclass(slots=True, kw_only=True)
class Spent(Event):
    """Usage that the source ties to no message or request, and has not reported elsewhere."""

    usage: Usage | None
    """None if models ran out of sight, so that every total above lacks their part."""
    covers_run: bool = False
    """It includes each call of this run that gave no count of its own."""
    visit_id: Identifier | None = None
    """The visit that made the call, for a source that tells of it late."""


@dataclass(slots=True, kw_only=True)
class ChildMoved(Event):
    """The source says late whose child this is. It keeps its branch as its identity."""

    parent: Branch


@dataclass(slots=True, kw_only=True)
class ChildStarted(Event):
    """What the source knows for certain about the child on this branch."""

    name: Identifier | None = None
    call_id: Identifier | None = None
    kind: Literal["branch", "subgraph"] | None = None
    """For a child that had to be given its branch before the source showed which it is."""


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
    """A request, as the first `kept` ids of this agent's previous one here, then `added`.

    Recorded requests follow on from recorded ones, and the others from the others. A recorded one
    replaces one that was worked out for the same reply, however late it comes.
    """

    kept: int
    added: tuple[Identifier, ...]
    message_id: Identifier = ""
    """Of its reply."""
    basis: Basis = "recorded"
    instruction: str | None = None
    """None if it is that of the previous request, or is not known."""
    tools: tuple[Identifier, ...] | None = None
    """Their names; None likewise."""
    model: Identifier | None = None
    """None likewise."""
    context_window: int | None = None
    """How many tokens that model can hold. None if that is not known."""
    messages: tuple[Message, ...] = ()
    """Messages of `added` exactly as they were sent, which a transcript may lack or hold otherwise.

    Each is given once in a thread, and again if it changes. Its id then stands for it.
    """
    verbatim: bool = False
    """Every message is given so. Cockpit's own requests mostly point to the transcripts instead."""


@dataclass(slots=True, kw_only=True)
class ModelEnded(Event):
    """A model call is over. It is needed only for what the reply itself does not say."""

    message_id: Identifier
    """As its `ModelCalled` or its deltas gave it. A call that had neither takes any new id."""
    reply_id: Identifier | None = None
    """The id of its reply, if that has turned out to be another."""
    usage: Usage | None = None
    """It is counted once, even if the reply has it too."""
    error: str | None = None
    """Why it failed. Whatever it had streamed is a dead attempt."""
    visit_id: Identifier | None = None
    """The visit that made the call, for a source that tells of it late."""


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
    description: str = ""
    """What the app has written for whoever must decide."""
    decisions: tuple[Identifier, ...] | None = None
    """Those that are allowed, such as `approve`, `edit`, `reject`, `respond`. None if not said."""
    tool: Identifier | None = None
    """The tool that an answer may allow for the rest of the run."""


_APPROVALS = ("approved", "approved with other arguments", "allowed for the rest of the run")


@dataclass(slots=True, kw_only=True)
class Answered(Event):
    question_id: Identifier
    answer: str
    """In a few words, such as `approved`."""

    @property
    def is_approval(self) -> bool:
        return self.answer in _APPROVALS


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
class Remembered(Event):
    """What an attached server's client must send back in later runs, in that server's own terms."""

    note: dict[str, Json]


@dataclass(slots=True, kw_only=True)
class Directed(Event):
    """A node says what comes after it. A `transfer` hands the turn from the author to `target`."""

    action: Literal["route", "transfer", "exit_loop"]
    target: str = ""
    call_id: Identifier | None = None
    """The tool call that did it, which is then no work of its own."""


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
