"""What the fold remembers for those who read it later. It draws no conclusion from any of it."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.events import Drifted, ToolRan
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.runs import Run
from agent_cockpit.core.view.streams import Child, Stream, Visit, Write
from agent_cockpit.core.view.transcript import Call, Entry

Thing = TypeVar("Thing", bound=Hashable)


class ChangeLog(Generic[Thing]):
    """A ChangeLog holds each thing once, with when it last changed. Any number may read it."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._changed_at: dict[Thing, int] = {}

    def add(self, thing: Thing) -> None:
        self._changed_at.pop(thing, None)  # So that it moves to the end.
        self._changed_at[thing] = self._clock.count

    def remove(self, thing: Thing) -> None:
        del self._changed_at[thing]

    def since(self, count: int) -> list[Thing]:
        """What has changed after so many events, oldest first. The rest is not looked at."""
        changed = []
        for thing, changed_at in reversed(self._changed_at.items()):
            if changed_at <= count:
                break
            changed.append(thing)
        changed.reverse()
        return changed


class OwnedMessage(NamedTuple):
    stream: Stream
    entry: Entry


@dataclass(frozen=True, slots=True, eq=False)
class Drift:
    """An agent wrote on a branch that is another's."""

    stream: Child
    at: int
    """The view's count of events."""
    holder: str
    """The agent whose branch it is."""
    event: Drifted


@dataclass(frozen=True, slots=True)
class ArmAnswer:
    """The last reply of an arm, as it stood when the next request was made."""

    arm: Child
    message_id: str
    text: str
    was_joined: bool
    """A join published its fan-out's answers. Otherwise it was up to code to pass them on."""


@dataclass(frozen=True, slots=True, eq=False)
class RequestAfterFanOut:
    """The first model request that followed the end of some arms."""

    stream: Stream
    at: int
    """The view's count of events."""
    request: Request
    answers: tuple[ArmAnswer, ...]
    has_drifted: bool
    """Its agent was on a branch that is another's."""


@dataclass(frozen=True, slots=True, eq=False)
class RequestMade:
    """It comes again for the same call if an exact request replaces a worked-out one."""

    stream: Stream
    at: int
    request: Request


@dataclass(frozen=True, slots=True, eq=False)
class StateMerged:
    """The first whole state that followed some writes, which shows what reducers made of them."""

    stream: Stream
    at: int
    writes: tuple[Write, ...]
    values: dict[str, Json]
    """Of the keys that were written."""
    before: dict[str, Json]
    """The whole state before."""


@dataclass(frozen=True, slots=True, eq=False)
class Artifact:
    """A file that an agent saved outside the conversation and the state."""

    stream: Stream
    at: int
    name: str
    version: int | None
    author: str | None
    visit: Visit | None


@dataclass(frozen=True, slots=True, eq=False)
class ToolRun:
    """A tool finished, which no message need show."""

    stream: Stream
    at: int
    event: ToolRan
    visit: Visit | None


@dataclass(frozen=True, slots=True, eq=False)
class HandOver:
    """One agent gave the turn to another."""

    stream: Stream
    at: int
    giver: str | None
    target: str
    call: Call | None


@dataclass(frozen=True, slots=True, eq=False)
class RunBoundary:
    """A run began, was resumed, paused or ended."""

    stream: Stream
    at: int
    run: Run
    is_end: bool


Occurrence = (
    Drift
    | RequestAfterFanOut
    | RequestMade
    | Write
    | StateMerged
    | Artifact
    | ToolRun
    | HandOver
    | RunBoundary
)
"""What shows only at one moment, as later events change the view. Each keeps that moment."""


class Facts:
    """Facts tell a reader what has happened and what has changed since it last looked.

    A token changes nothing here. Unlike `Changes`, reading takes nothing away.
    """

    def __init__(self, clock: Clock) -> None:
        self.occurrences: ChangeLog[Occurrence] = ChangeLog(clock)
        self.children: ChangeLog[Child] = ChangeLog(clock)
        """Those whose status, result, name or call changed."""
        self.messages: ChangeLog[OwnedMessage] = ChangeLog(clock)
        """Those that were finished, corrected, cut, moved or removed, or whose calls changed."""
        self.visits: ChangeLog[Visit] = ChangeLog(clock)
        """Those that began, wrote or ended."""
        self.erased_at = 0
        """The count of events when agents were last deleted. What was read before is void."""
        self._clock = clock
        self._ended_arms: defaultdict[Stream, dict[Child, None]] = defaultdict(dict)
        """By owner, the arms that have ended since its last request."""
        self._joined_groups: set[Branch] = set()
        self._after_fan_out: dict[Request, RequestAfterFanOut] = {}
        self._drifted_agents: defaultdict[Stream, set[str | None]] = defaultdict(set)

    def message_changed(self, stream: Stream, entry: Entry) -> None:
        self.messages.add(OwnedMessage(stream, entry))

    def child_ended(self, child: Child) -> None:
        if _is_arm(child):
            self._ended_arms[child.owner][child] = None

    def joined(self, group: Branch) -> None:
        self._joined_groups.add(group)

    def drifted(self, child: Child, event: Drifted) -> None:
        self._drifted_agents[child].add(event.author)
        self.occurrences.add(Drift(child, self._clock.count, child.name, event))

    def requested(self, request: Request) -> None:
        stream = request.stream
        self.occurrences.add(RequestMade(stream, self._clock.count, request))
        has_drifted = request.call.author in self._drifted_agents.get(stream, ())
        rightful_place = stream
        if has_drifted and isinstance(stream, Child):
            rightful_place = stream.owner
        answers: list[ArmAnswer] = []
        for arm in self._ended_arms.pop(rightful_place, ()):
            was_joined = arm.node.branch[:-1] in self._joined_groups
            answers.extend(_answers_of(arm, was_joined))
        if answers:
            at = self._clock.count
            after = RequestAfterFanOut(stream, at, request, tuple(answers), has_drifted)
            self._after_fan_out[request] = after
            self.occurrences.add(after)

    def request_replaced(self, worked_out: Request, exact: Request) -> None:
        self.occurrences.add(RequestMade(exact.stream, self._clock.count, exact))
        after = self._after_fan_out.pop(worked_out, None)
        if after:
            self.occurrences.add(replace(after, request=exact))

    def drop_those_of(self, deleted: Container[Stream]) -> None:
        self.erased_at = self._clock.count
        for occurrence in self.occurrences.since(0):
            if occurrence.stream in deleted:
                self.occurrences.remove(occurrence)
        for child in self.children.since(0):
            if child in deleted:
                self.children.remove(child)
        for message in self.messages.since(0):
            if message.stream in deleted:
                self.messages.remove(message)
        for visit in self.visits.since(0):
            if visit.stream in deleted:
                self.visits.remove(visit)


def _is_arm(child: Child) -> bool:
    branch = child.node.branch
    return child.kind == "branch" and len(branch) > 1 and branch[-2].kind == "group"


def _answers_of(arm: Child, was_joined: bool) -> Iterator[ArmAnswer]:
    """Its last reply or, if it ended with a fan-out, those of its own arms."""
    if arm.status != "complete":
        return
    inner_arms = _closing_fan_out(arm)
    if inner_arms:
        for inner in inner_arms:
            yield from _answers_of(inner, was_joined)
        return
    reply = arm.transcript.last_reply
    if reply is None or reply.began.number < arm.began.number:
        return  # It has said nothing since it last began.
    if reply.text.length and not reply.calls:
        yield ArmAnswer(arm, reply.id, str(reply.text), was_joined)


def _closing_fan_out(arm: Child) -> list[Child]:
    """The arms of its last fan-out, unless it has replied since."""
    since = arm.began.number
    if arm.transcript.last_reply:
        since = max(since, arm.transcript.last_reply.began.number)
    later = [child for child in arm.children if _is_arm(child) and child.began.number > since]
    if not later:
        return []
    latest = max(later, key=lambda child: child.began.number)
    return [child for child in later if child.node.above is latest.node.above]
