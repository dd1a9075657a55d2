"""Plain text as it happens, for pipes and logs."""

from collections import deque
from typing import NamedTuple, TextIO

from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.namesakes import Namesakes
from agent_cockpit.core.analysis.wording import (
    call_label,
    counts,
    marks,
    run_status,
    speaker,
    spending,
    status_words,
    whole_text,
)
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.events import Delta, Event, Retold
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import clean, one_line, revealed
from agent_cockpit.core.view.causes import SYNCS
from agent_cockpit.core.view.facts import OwnedMessage
from agent_cockpit.core.view.questions import OpenQuestion
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, Notice


class _StatusLine(NamedTuple):
    prefix: str
    text: str


_Waiting = OwnedMessage | _StatusLine


class Printer:
    """A Printer folds each event into a view, and prints what that changed.

    The parent streams word by word, one reply at a time. Whatever else is said meanwhile waits
    for that reply to end. A child's lines come whole, each under its name.
    """

    def __init__(self, view: RunView, out: TextIO, warnings: TextIO, *, speech: bool) -> None:
        """Without `speech` it prints no messages, only statuses, warnings and tracebacks."""
        self.muted = False
        """While set, events are folded and count as printed."""
        self._view = view
        self._out = out
        self._warnings = warnings
        self._prints_messages = speech
        self._namesakes = Namesakes()
        self._open_line: Entry | None = None
        """The reply in whose middle the last line stands."""
        self._backlog: deque[_Waiting] = deque()
        """What waits for its turn, in order."""
        self._queued: set[OwnedMessage] = set()
        # What is already out.
        self._finished_text: dict[Entry, str] = {}
        self._marks_printed: dict[Entry, list[str]] = {}
        self._streamed_text: dict[Entry, str] = {}
        self._calls_printed: dict[tuple[Stream, Entry], int] = {}
        """Of each message whose text is out. More calls may follow the text."""
        self._notice_texts: dict[Notice, str] = {}
        self._tracebacks_printed: set[Entry] = set()
        self._statuses: dict[Child, str] = {}

    def __call__(self, event: Event) -> None:
        if type(event) is Retold:
            self._print_backlog(is_last=True)
            self._lines("", "(late news has changed the above, so here it is again)")
        self._view.apply(event)
        changes = self._view.changes
        if not changes.children:
            if not changes.items and not self._backlog:
                return
            # Thinking is not printed, and a child's words wait until its message is whole.
            if type(event) is Delta and (not event.text or classify(event)):
                return
        was_held_up = bool(self._backlog)
        # A child's start comes before its words, and its end after them.
        for child in changes.children:
            if child.status == "running":
                self._status(child)
        for item, stream in changes.items.items():
            if isinstance(item, Entry):
                self._queue(OwnedMessage(stream, item))
            elif isinstance(item, Notice):
                self._print_backlog()
                self._notice(stream, item)
        for child in changes.children:
            self._status(child)
        if was_held_up and isinstance(event, SYNCS) and not classify(event):
            self._follow_order_of(self._view.parent)
        changes.clear()
        self._print_backlog()

    def summarise(self) -> None:
        self._print_backlog(is_last=True)
        self._lines("", _summary(self._view))
        if self._view.fork.origin is not None:
            self._lines("", one_line(self._view.fork.summary(), 500))
        for finding in findings_of(self._view):
            self._lines("", f"  {finding.heading}: {one_line(finding.message)}", self._warnings)
        for question in self._view.pending.values():
            self._lines("", _question_line(question))
            if question.description and question.description not in question.text:
                self._lines("      ", revealed(question.description))

    def _status(self, child: Child) -> None:
        status = status_words(child)
        if self._statuses.get(child) == status or _awaits_its_name(child):
            return
        self._statuses[child] = status
        line = f"{one_line(child.name)} — {status}"
        if child.status == "error":
            line += f": {one_line(child.result)}"
        self._backlog.append(_StatusLine(self._prefix(child), line))

    def _queue(self, message: OwnedMessage) -> None:
        stream, entry = message
        if message in self._queued or entry.hidden:
            return
        if entry.phase == "streaming" and (isinstance(stream, Child) or not self._prints_messages):
            return
        self._queued.add(message)
        self._backlog.append(message)

    def _follow_order_of(self, stream: Stream) -> None:
        """A state may put its messages before one that is already waiting."""
        places = []
        waiting = set()
        for place, each in enumerate(self._backlog):
            if not isinstance(each, OwnedMessage) or each.stream is not stream:
                continue
            if stream.transcript.by_id.get(each.entry.id) is each.entry:
                places.append(place)
                waiting.add(each.entry)
        for item in reversed(stream.transcript.items):
            if not places:
                break
            if isinstance(item, Entry) and item in waiting:
                self._backlog[places.pop()] = OwnedMessage(stream, item)

    def _print_backlog(self, *, is_last: bool = False) -> None:
        while self._backlog:
            first = self._backlog[0]
            if isinstance(first, _StatusLine):
                self._lines(first.prefix, first.text)
            elif not self._print_message(first, may_wait=self._view.running and not is_last):
                return
            self._backlog.popleft()
            if isinstance(first, OwnedMessage):
                self._queued.remove(first)

    def _print_message(self, message: OwnedMessage, *, may_wait: bool) -> bool:
        """As far as it has come. Returns whether what follows it may be printed."""
        stream, entry = message
        if self._prints_messages:
            if may_wait and self._awaits_its_place(message):
                return False
            self._entry(stream, entry)
        if entry.traceback:
            self._traceback(stream, entry)
        is_being_streamed = entry in stream.transcript.streaming and not isinstance(stream, Child)
        return not (may_wait and is_being_streamed)

    def _awaits_its_place(self, message: OwnedMessage) -> bool:
        """A subgraph's node may speak last, and only then put the subgraph's messages first."""
        stream, entry = message
        if isinstance(stream, Child) or entry.phase != "whole" or entry in self._streamed_text:
            return False
        if message in self._calls_printed or isinstance(entry.cause, SYNCS):
            return False
        running = stream.running_children
        return any(child.kind == "subgraph" and child.name == entry.node for child in running)

    def _entry(self, stream: Stream, entry: Entry) -> None:
        if (stream, entry) in self._calls_printed:
            self._later_words(stream, entry)
            if entry.calls:
                self._new_calls(stream, entry)
            self._later_marks(stream, entry)
            return
        if stream.transcript.by_id.get(entry.id) is not entry:
            if self._streamed_text.pop(entry, None):
                self._lines("", "(that reply was withdrawn)")
            return
        if stream is self._view.parent and entry.role == "assistant":
            self._stream_reply(entry)
        if entry.phase != "streaming":
            self._finished_entry(stream, entry)

    def _finished_entry(self, stream: Stream, entry: Entry) -> None:
        prefix = self._prefix(stream)
        text = str(entry.text)
        self._finished_text[entry] = text
        remarks = marks(entry)
        self._marks_printed[entry] = remarks
        remark = f" ({', '.join(remarks)})" if remarks else ""
        if entry.role == "tool":
            was_printed_by_child = entry.answers is not None and bool(entry.answers.children)
            if not was_printed_by_child:
                failure = " (failed)" if entry.failed else ""
                self._lines(prefix, f"  ← {one_line(text, 120)}{failure}{remark}")
        elif entry in self._streamed_text:
            del self._streamed_text[entry]
            if remark:
                self._lines(prefix, remark.lstrip())
        elif text or (remark and entry.calls):
            self._lines(prefix, f"{speaker(entry)}{remark}: {text}")
        self._end_line()
        if entry.phase == "cut":
            self._lines(prefix, "(cut off here)")
        self._new_calls(stream, entry)

    def _later_words(self, stream: Stream, entry: Entry) -> None:
        """A reply that seemed whole may go on, or be rewritten under its id."""
        if entry.role != "assistant" or entry.phase == "streaming":
            return
        text = str(entry.text)
        printed = self._finished_text[entry]
        self._finished_text[entry] = text
        if text.strip() == printed.strip():
            return
        prefix = self._prefix(stream)
        if not printed:
            self._lines(prefix, f"{speaker(entry)}: {text}")
        elif text.startswith(printed):
            self._lines(prefix, f"{speaker(entry)}: … {text[len(printed) :]}")
        else:
            self._lines(prefix, f"{speaker(entry)} (rewritten): {text}")

    def _later_marks(self, stream: Stream, entry: Entry) -> None:
        """What has been printed cannot be marked, so a line says what became of it."""
        remarks = marks(entry)
        printed = self._marks_printed.get(entry, [])
        if remarks == printed:
            return
        self._marks_printed[entry] = remarks
        news = [each for each in remarks if each not in printed] or ["back in the conversation"]
        quoted = one_line(whole_text(entry), 60)
        self._lines(self._prefix(stream), f"({', '.join(news)}: {speaker(entry)}: {quoted})")

    def _new_calls(self, stream: Stream, entry: Entry) -> None:
        printed = self._calls_printed.get((stream, entry), 0)
        for call in entry.calls[printed:]:
            self._lines(self._prefix(stream), f"  → {call_label(call)}")
        self._calls_printed[stream, entry] = len(entry.calls)

    def _traceback(self, stream: Stream, result: Entry) -> None:
        if result in self._tracebacks_printed:
            return
        self._tracebacks_printed.add(result)
        tool = result.answers.request.name if result.answers else "a tool"
        text = f"{one_line(tool)} raised:\n{result.traceback}"
        self._lines(self._prefix(stream), text, self._warnings)

    def _notice(self, stream: Stream, notice: Notice) -> None:
        if self._notice_texts.get(notice) == notice.text or _repeats_status(stream, notice):
            return
        self._notice_texts[notice] = notice.text
        prefix = self._prefix(stream)
        self._lines(prefix, f"{notice.level}: {notice.text}", self._warnings)
        if notice.traceback:
            self._lines(prefix, notice.traceback, self._warnings)

    def _stream_reply(self, entry: Entry) -> None:
        text = str(entry.text)
        if entry.phase == "streaming":
            text = text.removesuffix("\r")  # It may be half of a line break.
        printed = self._streamed_text.get(entry, "")
        if text == printed:
            return
        if not text.startswith(printed):  # It has been corrected, so it starts again.
            printed = ""
            self._end_line()
        if self._open_line is not entry:
            self._end_line()
            continuation = "… " if printed else ""
            self._write(f"{speaker(entry)}: {continuation}")
        self._write(clean(text[len(printed) :]))
        self._streamed_text[entry] = text
        self._open_line = entry

    def _end_line(self) -> None:
        if self._open_line is not None:
            self._open_line = None
            self._write("\n")

    def _prefix(self, stream: Stream) -> str:
        """What a child's lines start with. Namesakes are numbered, as their lines interleave."""
        if not isinstance(stream, Child):
            return ""
        path = [self._namesakes.label(child) for child in (stream, *stream.ancestors())]
        return f"  [{'/'.join(reversed(path))}] "

    def _lines(self, prefix: str, text: str, file: TextIO | None = None) -> None:
        self._end_line()
        rows = clean(text).rstrip("\n").replace("\n", f"\n{prefix}")
        self._write(f"{prefix}{rows}\n", file)

    def _write(self, text: str, file: TextIO | None = None) -> None:
        if self.muted:
            return
        if file is None or file is self._out:
            self._out.write(text)
        else:
            self._out.flush()  # So that the two keep their order on one terminal.
            file.write(text)


def _summary(view: RunView) -> str:
    parts = [f"Run {run_status(view) or 'empty'}"]
    children = ", ".join(f"{number} {word}" for word, number in counts(view))
    if children:
        parts.append(f"children: {children}")
    if view.usage:
        parts.append(spending(view.usage))
    return " · ".join(parts)


def _question_line(question: OpenQuestion) -> str:
    text = question.text
    if question.args is not None:
        text += f" {as_text(question.args)}"
    if question.decisions:
        text += f" (allowed: {', '.join(question.decisions)})"
    asker = one_line(question.asker or "the run")
    return f"  {one_line(question.id)}  {asker} asks: {revealed(text)}"


def _awaits_its_name(child: Child) -> bool:
    """A tool child learns its name a moment after it appears."""
    if child.kind != "tool" or child.status != "running":
        return False
    return not child.agent_name and not child.transcript.items


def _repeats_status(stream: Stream, notice: Notice) -> bool:
    return isinstance(stream, Child) and notice.text == stream.result
