"""The part of the app that looks into what the panes show."""

from agent_cockpit.app.frames import RunApp
from agent_cockpit.app.screens.findings import FindingsScreen
from agent_cockpit.app.screens.place import Place
from agent_cockpit.app.screens.saw import BriefScreen, SawScreen
from agent_cockpit.app.screens.search import SearchScreen
from agent_cockpit.app.screens.why import WhyScreen
from agent_cockpit.core.analysis.placement import why_child, why_message
from agent_cockpit.core.analysis.wording import whole_text
from agent_cockpit.core.text.display import clean, counted
from agent_cockpit.core.view.streams import Child


class Inspection(RunApp):
    _last_search = ""

    def action_saw(self) -> None:
        view, (stream, entry) = self.panes.view, self.panes.subject
        own = [request for request in view.requests.all if request.stream is stream]
        request = view.requests.by_reply.get(entry.id) if entry else None
        if entry and not request:
            # The first to come after this message is the one that could have got it.
            request = next((each for each in own if each.made_at > entry.began.number), None)
        if request := request or (own[-1] if own else None):
            self.push_screen(SawScreen(view, request))
        elif isinstance(stream, Child):
            self.push_screen(BriefScreen(view, stream))
        else:
            self.warn(
                "No model request is on record here. Select a child for its brief and result."
            )

    def action_why(self) -> None:
        stream, entry = self.panes.subject
        if entry:
            whose = "your" if entry.author == "user" else f"{entry.author or entry.role}'s"
            self.push_screen(WhyScreen(f"{whose} message", why_message(entry)))
        elif isinstance(stream, Child):
            self.push_screen(WhyScreen(stream.name, why_child(stream)))
        else:
            self.warn("Select a child or a message first.")

    def action_findings(self) -> None:
        self.push_screen(FindingsScreen(self.findings), self._go_to)

    def action_search(self) -> None:
        def close(place: Place | None) -> None:
            self._last_search = screen.field.value
            self._go_to(place)

        self.push_screen(screen := SearchScreen(self.panes.view, self._last_search), close)

    def action_timeline(self) -> None:
        self.panes.toggle_timeline()
        self.paint()

    def action_filter(self) -> None:
        self.panes.cycle_filter()
        self.paint()

    def action_parent_state(self) -> None:
        self.panes.toggle_parent_state()
        self.paint()

    def action_maximise(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif self.focused:
            self.screen.maximize(self.focused, container=False)
        self.paint()

    def action_copy(self) -> None:
        """Through the terminal, so that it reaches your own clipboard over SSH too."""
        stream, entry = self.panes.subject
        whole = whole_text(entry) if entry else stream.result if isinstance(stream, Child) else ""
        if text := clean(self.screen.get_selected_text() or whole):
            self.copy_to_clipboard(text)
            self.screen.clear_selection()
            self.notify(f"Copied {counted(len(text), 'character')}.", markup=False, timeout=2)
        else:
            self.warn("There is nothing here to copy.")

    def _go_to(self, place: Place | None) -> None:
        # Playing may have moved on to another fold while the list was open.
        if place and place.stream in self.panes.view.streams():
            self.panes.open(place.stream, place.entry, place.text)
