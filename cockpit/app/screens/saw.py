"""What it saw: a model request, beside what had been said elsewhere that it did not get."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.analysis.sight import Missed, verdict, what_it_saw
from agent_cockpit.core.analysis.wording import path_of, status_words, whole_text
from agent_cockpit.core.events import Basis
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child
from agent_cockpit.widgets.base.sections import Section, Sections
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.request_lines import (
    message_section,
    setting_sections,
    speaker_of,
)

_KEPT_APART = "This is ordinary: agents do not share all that they say."
_BASIS: dict[Basis, look.Piece] = {
    "recorded": ("exact", look.SUCCESS),
    "rules": ("worked out from its framework's rules", look.WARNING),
    "input": ("worked out; its input is a guess", look.WARNING),
}


class _SideBySide(Dialog[None]):
    """A heading over two panes of text."""

    AUTO_FOCUS = "#got"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,v", "dismiss")]

    def __init__(self, view: RunView) -> None:
        super().__init__(classes="sheet")
        self._view = view
        self._heading = Static(id="heading")
        self._left = Sections("got")
        self._right = Sections("missed")
        self._right.border_subtitle = "tab switch side · esc close"

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Horizontal(self._left, self._right)

    def _name_of(self, name: str | None) -> look.Piece:
        return look.named(name or "", self._view.cast)


class SawScreen(_SideBySide):
    """What one request got and missed. The arrows turn to the other requests of its stream."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)", priority=True),
        Binding("right", "turn(1)", priority=True),
    ]

    def __init__(self, view: RunView, request: Request) -> None:
        super().__init__(view)
        self._requests = [each for each in view.requests.all if each.stream is request.stream]
        self._number = self._requests.index(request)
        if len(self._requests) > 1:
            self._left.border_subtitle = "← → other requests"

    def on_mount(self) -> None:
        self._show_request()

    def action_turn(self, by: int) -> None:
        self._number = max(0, min(self._number + by, len(self._requests) - 1))
        self._show_request()

    def _show_request(self) -> None:
        request = self._requests[self._number]
        name = self._name_of(request.call.author)
        place = f" saw · request {self._number + 1} of {len(self._requests)} · "
        basis = _BASIS[request.call.basis]
        self._heading.update(Text.assemble("What ", name, (place, look.PLAIN), basis))

        sight = what_it_saw(self._view, request)
        got_sections = setting_sections(request)
        got_sections += [message_section(said, self._view.cast) for said in sight.got]
        self._left.border_title = f"It got {counted(len(sight.got), 'message')}"
        self._left.show(got_sections, "Nothing that the record shows.")

        real = [self._missed(each) for each in sight.missed if not each.is_by_design]
        apart = [self._missed(each) for each in sight.missed if each.is_by_design]
        sentence = verdict(request, sight)
        self._right.border_title = sentence.removesuffix(".") if real else "What it missed"
        sections = real or [Section([], sentence)]
        if apart:
            heading = [(f"{counted(len(apart), 'message')} kept apart", look.STRONG)]
            sections += [Section(heading, _KEPT_APART, style=look.MUTED), *apart]
        self._right.show(sections)

    def _missed(self, missed: Missed) -> Section:
        heading = speaker_of(missed.entry, self._view.cast)
        if isinstance(missed.stream, Child) and missed.stream.name != missed.entry.author:
            heading.append((f"  in {one_line(missed.stream.name)}", look.MUTED))
        text = whole_text(missed.entry)
        if missed.is_by_design:
            return Section(heading, text, missed.why, look.MUTED, look.MUTED)
        return Section(heading, text, missed.why, look.PLAIN, look.WARNING)


class BriefScreen(_SideBySide):
    """What a child was given and what it handed back, for when its requests are not known."""

    def __init__(self, view: RunView, child: Child) -> None:
        super().__init__(view)
        self._child = child

    def on_mount(self) -> None:
        child = self._child
        why = (" saw · no model request is on record for it", look.PLAIN)
        self._heading.update(Text.assemble("What ", self._name_of(child.name), why))

        asker = [("From ", look.MUTED), (path_of(child.owner), look.STRONG)]
        brief = [Section(asker, child.brief)] if child.brief else []
        self._left.border_title = "Its brief"
        self._left.show(brief, "The source does not show what it was given.")

        _, status_style = look.status_mark(child)
        status = [(status_words(child), status_style)]
        self._right.border_title = "Its result"
        self._right.show([Section(status, child.answer or "Nothing has come back.")])
