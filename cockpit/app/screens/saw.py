"""What it saw: a model request, beside what had been said elsewhere that it did not get."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.analysis.sight import Missed, what_it_saw
from agent_cockpit.core.analysis.wording import path_of, status_words, whole_text
from agent_cockpit.core.events import Basis
from agent_cockpit.core.messages import Handback
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.base.sections import Section, Sections
from agent_cockpit.widgets.drawing import look

_BASIS: dict[Basis, look.Piece] = {
    "recorded": ("exact", look.SUCCESS),
    "rules": ("worked out from ADK's rules", look.WARNING),
    "input": ("worked out from ADK's rules; its input is a guess", look.WARNING),
}


class _SideBySide(Dialog[None]):
    AUTO_FOCUS = "#got"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,v", "dismiss")]

    def __init__(self, view: RunView) -> None:
        super().__init__(classes="sheet")
        self._view, self._heading = view, Static(id="heading")
        self._left, self._right = Sections("got"), Sections("missed")
        self._right.border_subtitle = "tab switch side · esc close"

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Horizontal(self._left, self._right)

    def _name_of(self, name: str | None) -> look.Piece:
        return ("You", look.STRONG) if name == "user" else look.named(name or "", self._view.cast)


class SawScreen(_SideBySide):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)", priority=True),
        Binding("right", "turn(1)", priority=True),
    ]

    def __init__(self, view: RunView, request: Request) -> None:
        super().__init__(view)
        self._requests = [each for each in view.requests.all if each.stream is request.stream]
        self._number = self._requests.index(request)
        self._left.border_subtitle = "← → other requests" * (len(self._requests) > 1)

    def on_mount(self) -> None:
        self.action_turn(0)

    def action_turn(self, by: int) -> None:
        self._number = max(0, min(self._number + by, len(self._requests) - 1))
        request = self._requests[self._number]
        got, missed = what_it_saw(self._view, request)
        place = f" saw · request {self._number + 1} of {len(self._requests)} · ", look.PLAIN
        name = self._name_of(request.call.author)
        self._heading.update(Text.assemble("What ", name, place, _BASIS[request.call.basis]))
        given = [("Instruction", request.instruction), ("Tools", ", ".join(request.tools))]
        if not request.is_exact and isinstance(request.stream, Child):
            given.append(("Brief", request.stream.brief))
        sections = [Section([(title, look.MUTED)], text) for title, text in given if text]
        self._left.show([*sections, *map(self._got, got)], "Nothing that the record shows.")
        self._right.show([*map(self._missed, missed)], "Nothing: it got all that had been said.")
        self._left.border_title = f"It got {counted(len(got), 'message')}"
        self._right.border_title = f"It missed {len(missed) or 'nothing'}"

    def _got(self, said: Entry | Handback) -> Section:
        if isinstance(said, Handback):
            failed = " failed" * said.failed, look.ERROR
            return Section([self._name_of(said.author), failed], said.text)
        return Section(self._speaker(said), whole_text(said))

    def _missed(self, missed: Missed) -> Section:
        heading, stream = self._speaker(missed.entry), missed.stream
        if isinstance(stream, Child) and stream.name != missed.entry.author:
            heading.append((f"  in {one_line(stream.name)}", look.MUTED))
        return Section(heading, whole_text(missed.entry), missed.why, look.MUTED)

    def _speaker(self, entry: Entry) -> list[look.Piece]:
        if entry.role == "tool":
            return [("result of ", look.MUTED), (self._name_of(entry.author)[0], look.PLAIN)]
        return [self._name_of(entry.author or entry.role)]


class BriefScreen(_SideBySide):
    """For a child whose requests are not known."""

    def __init__(self, view: RunView, child: Child) -> None:
        super().__init__(view)
        self._child = child

    def on_mount(self) -> None:
        child = self._child
        why = " saw · no model request is on record for it", look.PLAIN
        self._heading.update(Text.assemble("What ", self._name_of(child.name), why))
        self._left.border_title, self._right.border_title = "Its brief", "Its result"
        asker = [("From ", look.MUTED), (path_of(child.owner), look.STRONG)]
        brief = [Section(asker, child.brief)] if child.brief else []
        self._left.show(brief, "The source does not show what it was given.")
        reply = child.transcript.last_reply if child.status == "complete" else None
        result = child.result or (str(reply.text) if reply else "")
        status = status_words(child), look.status_mark(child)[1]
        self._right.show([Section([status], result or "Nothing has come back.")])
