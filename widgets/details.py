"""The column of a wide terminal, which follows the selection."""

from collections.abc import Hashable
from typing import Literal, get_args

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from agent_cockpit.core.analysis.sent import Said
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.streams import Child, Stream, Visit
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.base.nameplates import Nameplates
from agent_cockpit.widgets.base.sections import Section, Sections
from agent_cockpit.widgets.children.timeline import Timeline
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.request_lines import message_section, setting_sections
from agent_cockpit.widgets.transcript.state_pane import StatePane
from agent_cockpit.widgets.transcript.visit_lines import visit_sections

Page = Literal["request", "visit", "state", "timeline"]
_PAGES: tuple[Page, ...] = get_args(Page)
_HINT = "] next page"


class Details(Vertical):
    """Details shows one page about what is selected: its request, visit, state or timeline."""

    def __init__(self, names: Nameplates) -> None:
        super().__init__(id="details-column")
        self.page: Page = "request"
        self.display = False
        self.text = Sections("details-text")
        self.state = StatePane(names.view, "details-state")
        self.timeline = Timeline(names, "details-timeline")
        self._names = names
        self._shown: Hashable = None
        """All that the page was drawn from."""
        for pane in (self.text, self.state, self.timeline):
            pane.can_focus = False
            pane.border_subtitle = _HINT
        self._show_page()

    def compose(self) -> ComposeResult:
        yield self.text
        yield self.state
        yield self.timeline

    def switch_to(self, names: Nameplates) -> None:
        self._names = names
        self.state.view = names.view

    def turn_page(self) -> None:
        self.page = _PAGES[(_PAGES.index(self.page) + 1) % len(_PAGES)]
        self._show_page()

    def follow(self, stream: Stream, entry: Entry | None, changes: Changes) -> None:
        if not self.display:
            self._shown = None
        elif self.page == "request":
            self._show_request(stream, self._request_of(stream, entry))
        elif self.page == "visit":
            self._show_visit(stream, visit_of(stream, entry))
        elif self.page == "state":
            if self._is_new(stream):
                self.state.border_title = self._title("State", stream)
                self.state.show(stream)
            self.state.take_in(changes)
        elif self._is_new():
            self.timeline.border_title = "Timeline"

    def _request_of(self, stream: Stream, entry: Entry | None) -> Request | None:
        answered = self._names.view.requests.by_reply.get(entry.id) if entry else None
        return answered or self._names.requests.of(stream)

    def _show_request(self, stream: Stream, request: Request | None) -> None:
        if not self._is_new(stream, request, request is not None and request.usage is None):
            return
        view = self._names.view
        sections: list[Section] = []
        title = "Request"
        if request:
            sections = setting_sections(request)
            sections += [message_section(said, view.cast) for said in Said(view).got_by(request)]
            if not request.is_exact:
                title = "Worked-out request"
        self.text.border_title = self._title(title, stream)
        self.text.show(sections, "What its model is sent appears here, where that is on record.")

    def _show_visit(self, stream: Stream, visit: Visit | None) -> None:
        progress = (visit.status, len(visit.wrote), len(visit.entries)) if visit else None
        if not self._is_new(stream, visit, progress):
            return
        view = self._names.view
        sections = []
        self.text.border_title = self._title("Visit", stream)
        if visit:
            sections = visit_sections(visit, now=None)
            self.text.border_title = Text.assemble("Visit of ", look.named(visit.name, view.cast))
        self.text.show(sections, "Its latest visit appears here: what it took, and what it wrote.")

    def _is_new(self, *drawn_from: Hashable) -> bool:
        shown = self.page, *drawn_from
        is_new = shown != self._shown
        self._shown = shown
        return is_new

    def _title(self, page: str, stream: Stream) -> Text:
        name = self._names.of(stream) if isinstance(stream, Child) else "the parent"
        return Text.assemble(f"{page} of ", name)

    def _show_page(self) -> None:
        self.text.display = self.page in ("request", "visit")
        self.state.display = self.page == "state"
        self.timeline.display = self.page == "timeline"


def visit_of(stream: Stream, entry: Entry | None) -> Visit | None:
    """The visit in which the message was said or, with no message, the stream's latest."""
    if entry:
        return entry.visit
    return stream.visits[-1] if stream.visits else None
