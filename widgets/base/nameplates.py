"""What every pane calls a child, and says of its context."""

from agent_cockpit.core.analysis.latest_requests import LatestRequests
from agent_cockpit.core.analysis.namesakes import Namesakes
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.widgets.drawing import look


class Nameplates:
    """Nameplates follows one view, so that all panes give a child one number and one colour."""

    def __init__(self, view: RunView) -> None:
        self.view = view
        self.requests = LatestRequests(view)
        self._namesakes = Namesakes()
        self._namesakes.meet(view.children.all)

    def take_in(self, changes: Changes) -> None:
        self._namesakes.meet(sorted(changes.children, key=lambda child: child.number))

    def of(self, child: Child) -> look.Piece:
        return self._namesakes.label(child), look.agent_style(child.name, self.view.cast)

    def context_of(self, stream: Stream) -> str:
        fullness = self.requests.context_fullness(stream)
        return "" if fullness is None else f"context {fullness:.0%}"
