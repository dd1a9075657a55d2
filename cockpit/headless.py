"""Plain text as it happens, for pipes and logs."""

from collections import Counter
from typing import TextIO

from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.wording import (
    call_label,
    counts,
    run_status,
    spending,
    status_words,
)
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.events import Delta, Event
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import clean, one_line, revealed
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, Notice


class Printer:
    """The parent streams word by word. A child's lines come whole, each under its name."""

    def __init__(self, view: RunView, out: TextIO, warnings: TextIO, *, speech: bool) -> None:
        self.muted = False
        """While set, events are folded and count as printed."""
        self._view, self._out, self._warnings, self._speech = view, out, warnings, speech
        self._printed: dict[Entry, str] = {}
        """How much of each streaming parent reply is out."""
        self._done: dict[tuple[Stream, Entry], int] = {}
        """Messages that are out, with how many of their calls. More may follow the text."""
        self._noticed: dict[Notice, str] = {}
        self._traced: set[Entry] = set()
        self._statuses: dict[Child, str] = {}
        self._labels = _Labels()
        self._open_line: Entry | None = None

    def __call__(self, event: Event) -> None:
        self._view.apply(event)
        changes = self._view.changes
        children, items = changes.children, changes.items
        # A child's words wait until its message is whole.
        if not children and (
            not items or (type(event) is Delta and (not event.text or classify(event)))
        ):
            return
        for child in children:
            if child.status == "running":
                self._status(child)
        for item, stream in items.items():
            if isinstance(item, Entry):
                if self._speech:
                    self._entry(stream, item)
                if item.traceback:
                    self._traceback(stream, item)
            elif isinstance(item, Notice):
                self._notice(stream, item)
        for child in children:
            self._status(child)
        changes.clear()

    def summarise(self) -> None:
        view = self._view
        parts = [f"{n} {word}" for word, n in counts(view)]
        children = [f"children: {', '.join(parts)}"] if parts else []
        tokens = [spending(view.usage)] if view.usage else []
        self._lines("", " · ".join([f"Run {run_status(view) or 'empty'}", *children, *tokens]))
        for found in findings_of(view):
            self._lines("", f"  {found.rule}: {one_line(found.message)}", self._warnings)
        for question in view.pending.values():
            args = "" if question.args is None else f" {as_text(question.args)}"
            asker = one_line(question.asker or "the run")
            self._lines(
                "", f"  {one_line(question.id)}  {asker} asks: {revealed(question.text + args)}"
            )

    def _status(self, child: Child) -> None:
        # A tool child learns its name a moment after it appears.
        unnamed = child.status == "running" and not (child.agent_name or child.transcript.items)
        status = status_words(child)
        if self._statuses.get(child) != status and not (unnamed and child.kind == "tool"):
            self._statuses[child] = status
            why = f": {one_line(child.result)}" if child.status == "error" else ""
            self._lines(self._labels.prefix(child), f"{one_line(child.name)} — {status}{why}")

    def _entry(self, stream: Stream, entry: Entry) -> None:
        if entry.hidden:
            return
        if (stream, entry) in self._done:
            if entry.calls:
                self._calls(stream, entry)
            return
        if stream.transcript.by_id.get(entry.id) is not entry:
            if self._printed.pop(entry, None):
                self._lines("", "(that reply was withdrawn)")
            return
        if stream is self._view.parent and entry.role == "assistant":
            self._stream_reply(entry)
        if entry.phase == "streaming":
            return
        prefix, text = self._labels.prefix(stream), str(entry.text)
        if entry.role == "tool":
            if not (entry.answers and entry.answers.children):
                self._lines(prefix, f"  ← {one_line(text, 120)}")
        elif self._printed.pop(entry, None) is None and text:
            self._lines(prefix, f"{_speaker(entry)}: {text}")
        self._end_line()
        if entry.phase == "cut":
            self._lines(prefix, "(cut off here)")
        self._calls(stream, entry)

    def _calls(self, stream: Stream, entry: Entry) -> None:
        for call in entry.calls[self._done.get((stream, entry), 0) :]:
            self._lines(self._labels.prefix(stream), f"  → {call_label(call)}")
        self._done[stream, entry] = len(entry.calls)

    def _traceback(self, stream: Stream, result: Entry) -> None:
        if result in self._traced:
            return
        self._traced.add(result)
        tool = result.answers.request.name if result.answers else "a tool"
        text = f"{one_line(tool)} raised:\n{result.traceback}"
        self._lines(self._labels.prefix(stream), text, self._warnings)

    def _notice(self, stream: Stream, notice: Notice) -> None:
        if self._noticed.get(notice) != notice.text and not _repeats_status(stream, notice):
            self._noticed[notice] = notice.text
            self._lines(
                self._labels.prefix(stream), f"{notice.level}: {notice.text}", self._warnings
            )
            if notice.traceback:
                self._lines(self._labels.prefix(stream), notice.traceback, self._warnings)

    def _stream_reply(self, entry: Entry) -> None:
        text, out = str(entry.text), self._printed.get(entry, "")
        if entry.phase == "streaming":
            text = text.removesuffix("\r")  # It may be half of a line break.
        if text == out:
            return
        if not text.startswith(out):
            out = ""
            self._end_line()
        if self._open_line is not entry:
            self._end_line()
            self._write(f"{_speaker(entry)}: {'… ' if out else ''}")
        self._write(clean(text[len(out) :]))
        self._printed[entry], self._open_line = text, entry

    def _end_line(self) -> None:
        if self._open_line is not None:
            self._open_line = None
            self._write("\n")

    def _lines(self, prefix: str, text: str, file: TextIO | None = None) -> None:
        self._end_line()
        rows = clean(text).rstrip("\n").replace("\n", f"\n{prefix}")
        self._write(f"{prefix}{rows}\n", file)

    def _write(self, text: str, file: TextIO | None = None) -> None:
        if not self.muted:
            if file and file is not self._out:
                self._out.flush()
            (file or self._out).write(text)


class _Labels:
    """What a child's lines start with. Namesakes are numbered, as their lines interleave."""

    def __init__(self) -> None:
        self._given: dict[Child, tuple[str, str]] = {}
        """The name that each had, and its path."""
        self._taken: Counter[str] = Counter()

    def prefix(self, stream: Stream) -> str:
        if not isinstance(stream, Child):
            return ""
        if not self._is_current(stream):
            for child in reversed([stream, *stream.ancestors()]):
                if not self._is_current(child):
                    self._give(child)
        return f"  [{self._given[stream][1]}] "

    def _is_current(self, child: Child) -> bool:
        return child in self._given and self._given[child][0] == child.name

    def _give(self, child: Child) -> None:
        above = f"{self._given[child.parent][1]}/" if child.parent else ""
        path = above + one_line(child.name)
        self._taken[path] += 1
        number = self._taken[path]
        self._given[child] = child.name, f"{path} #{number}" if number > 1 else path


def _speaker(entry: Entry) -> str:
    return "You" if entry.author == "user" else one_line(entry.author or entry.role)


def _repeats_status(stream: Stream, notice: Notice) -> bool:
    return isinstance(stream, Child) and notice.text == stream.result
