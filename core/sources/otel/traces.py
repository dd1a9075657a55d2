"""Keeps the spans that have come, and tells any traces as one thread."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.otel import advice
from agent_cockpit.core.sources.otel.ancestry import Ancestry
from agent_cockpit.core.sources.otel.content import Content
from agent_cockpit.core.sources.otel.conventions import Work, work_of
from agent_cockpit.core.sources.otel.narration import Narration
from agent_cockpit.core.sources.otel.placement import Placement
from agent_cockpit.core.sources.otel.spans import Note, Span, logs_in, spans_in

NO_ROOT = "The trace has no root span: its program was killed, or is still running."


@dataclass(frozen=True, slots=True)
class Turn:
    """A turn is what one trace amounts to so far."""

    trace_id: str
    start: int
    events: list[ev.Event]
    is_whole: bool
    conversation: str
    root: str
    model: str
    opening: str
    """The first words of the user that its first request holds."""
    has_history: bool
    warnings: list[str]


@dataclass(slots=True)
class _Trace:
    spans: dict[str, Span] = field(default_factory=dict)
    logs: dict[str, list[Note]] = field(default_factory=lambda: defaultdict(list))
    works: dict[str, Work] = field(default_factory=dict)


class Traces:
    """Traces holds every span and log record once, however often and late it is sent."""

    def __init__(self) -> None:
        self.span_count = 0
        self._traces: dict[str, _Trace] = defaultdict(_Trace)
        self._turns: dict[str, Turn] = {}
        self._changed: set[str] = set()

    def add(self, export: Json) -> None:
        """Raises ValueError for a broken export, and then takes none of it."""
        spans = list(spans_in(export))
        logs = list(logs_in(export))
        for span in spans:
            trace = self._traces[span.trace_id]
            if span.id not in trace.spans:
                trace.spans[span.id] = span
                self.span_count += 1
                self._changed.add(span.trace_id)
        for log in logs:
            trace = self._traces[log.trace_id]
            if log not in trace.logs[log.span_id]:
                trace.logs[log.span_id].append(log)
                trace.works.pop(log.span_id, None)
                self._changed.add(log.trace_id)

    def turns(self) -> list[Turn]:
        """In order of time. A trace with no model call is no turn, unless its agent failed."""
        for id in self._changed:
            turn = _turn_of(id, self._traces[id])
            if turn:
                self._turns[id] = turn
        self._changed.clear()
        return sorted(self._turns.values(), key=lambda turn: (turn.start, turn.trace_id))

    def has_open_trace_after(self, start: int) -> bool:
        """Whether a trace that has called no model yet began later, and has not ended."""
        for id, trace in self._traces.items():
            if id in self._turns or not trace.works:
                continue
            ancestry = Ancestry(trace.works.values())
            if not ancestry.is_whole and ancestry.works[0].span.start > start:
                return True
        return False


def _turn_of(id: str, trace: _Trace) -> Turn | None:
    for span in trace.spans.values():
        if span.id not in trace.works:
            logs = sorted(trace.logs[span.id], key=lambda log: log.time)
            trace.works[span.id] = work_of(span, logs)
    ancestry = Ancestry(trace.works.values())
    placement = Placement(ancestry)
    if placement.replies:
        first = placement.replies[0].work
        content = placement.replies[0].content
        start = placement.replies[0].start
    elif placement.top and placement.top[0].error:
        first = placement.top[0].work
        content = Content()
        start = placement.top[0].start
    else:
        return None
    assert first is not None
    outermost_first = [*reversed(list(ancestry.above(first))), first]
    ids = [work.conversation for work in outermost_first if work.conversation]
    prompts = [message.text for message in content.request if message.role == "user"]
    speakers = [agent.name for agent in placement.top if not agent.is_arm]
    return Turn(
        trace_id=id,
        start=start,
        events=Narration(placement).events(),
        is_whole=ancestry.is_whole,
        conversation=next(iter(ids), ""),
        root=next(iter(speakers), "root"),
        model=content.model,
        opening=next(iter(prompts), ""),
        has_history=any(message.role == "assistant" for message in content.request),
        warnings=advice.about_content(placement.replies) if ancestry.is_whole else [],
    )


def events_of(turns: Iterable[Turn], *, is_over: bool) -> list[ev.Event]:
    """The turns as one thread. Once it `is_over`, a turn that has not ended never will."""
    events: list[ev.Event] = []
    warned: set[str] = set()
    for turn in turns:
        events += turn.events
        if is_over and not turn.is_whole:
            events.append(ev.RunEnded(outcome="aborted", error=NO_ROOT))
        events += [ev.Warned(warning=text) for text in turn.warnings if text not in warned]
        warned.update(turn.warnings)
    return events


class Teller:
    """A Teller remembers what one listener has been told, and brings it up to date."""

    def __init__(self) -> None:
        self._told: list[ev.Event] = []

    def news(self, events: list[ev.Event]) -> list[ev.Event]:
        """What follows on. If a late span has changed the past, it is all told again."""
        told = self._told
        self._told = events
        if events[: len(told)] == told:
            return events[len(told) :]
        return [ev.Retold(), *events]
