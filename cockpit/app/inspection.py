"""Opens the screen that explains what is selected."""

from agent_cockpit.app.screens.cost import CostScreen
from agent_cockpit.app.screens.findings import FindingsScreen
from agent_cockpit.app.screens.place import Place
from agent_cockpit.app.screens.saw import BriefScreen, SawScreen
from agent_cockpit.app.screens.search import SearchScreen
from agent_cockpit.app.screens.visits import VisitsScreen
from agent_cockpit.app.screens.why import WhyScreen
from agent_cockpit.app.services import Services
from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.analysis.findings.review import Review
from agent_cockpit.core.analysis.placement import why_child, why_message
from agent_cockpit.core.analysis.wording import whole_text
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.details import visit_of
from agent_cockpit.widgets.panes import Panes, Subject


class Inspection:
    """Inspection looks into the view that the panes show, live or past, and changes nothing."""

    def __init__(self, app: Services, panes: Panes) -> None:
        self._app = app
        self._panes = panes
        self._review = Review(panes.view)
        self._last_wanted = ""
        self.has_shown_findings = False

    def findings(self) -> list[Finding]:
        if self._review.view is not self._panes.view:
            self._review = Review(self._panes.view)
        return self._review.findings()

    def review_again(self) -> None:
        self._review = Review(self._panes.view)

    def subject_text(self) -> str:
        """The source of the message that the user points at, or the result of the child."""
        subject = self._panes.subject
        if subject.entry:
            return whole_text(subject.entry)
        if isinstance(subject.stream, Child):
            return subject.stream.answer
        return ""

    def show_what_it_saw(self) -> None:
        view = self._panes.view
        subject = self._panes.subject
        request = _request_about(subject, view)
        if request:
            self._app.open_dialog(SawScreen(view, request))
        elif isinstance(subject.stream, Child):
            self._app.open_dialog(BriefScreen(view, subject.stream))
        else:
            self._app.warn(
                "No model request is on record here. Select a child for its brief and result."
            )

    def show_why(self) -> None:
        subject = self._panes.subject
        if subject.entry:
            title = f"{_whose(subject.entry)} message"
            self._app.open_dialog(WhyScreen(title, why_message(subject.entry)))
        elif isinstance(subject.stream, Child):
            self._app.open_dialog(WhyScreen(subject.stream.name, why_child(subject.stream)))
        else:
            self._app.warn("Select a child or a message first.")

    def show_findings(self) -> None:
        self.has_shown_findings = bool(self.findings())
        self._app.open_dialog(FindingsScreen(self.findings()), self._go_to)

    def show_visits(self) -> None:
        view = self._panes.view
        subject = self._panes.subject
        visit = visit_of(subject.stream, subject.entry)
        self._app.open_dialog(VisitsScreen(view, visit), self._go_to)

    def show_cost(self) -> None:
        self._app.open_dialog(CostScreen(self._panes.view))

    def search(self) -> None:
        dialog = SearchScreen(self._panes.view, self._last_wanted)

        def on_close(place: Place | None) -> None:
            self._last_wanted = dialog.field.value
            self._go_to(place)

        self._app.open_dialog(dialog, on_close)

    def _go_to(self, place: Place | None) -> None:
        # Playing may have moved on to another fold while the list was open.
        if place is None or place.stream not in self._panes.view.streams():
            return
        if place.entry is None and place.state_key is not None:
            self._panes.open_state(place.stream, place.state_key)
        else:
            self._panes.open(place.stream, place.entry, place.text)


def _request_about(subject: Subject, view: RunView) -> Request | None:
    """The request that led to the message, else the first that could hold it, else the last."""
    requests = [request for request in view.requests.all if request.stream is subject.stream]
    if subject.entry:
        if subject.entry.id in view.requests.by_reply:
            return view.requests.by_reply[subject.entry.id]
        for request in requests:
            if request.made_at > subject.entry.began.number:
                return request
    return requests[-1] if requests else None


def _whose(entry: Entry) -> str:
    if entry.is_from_user:
        return "your"
    return f"{entry.author or entry.role}'s"
