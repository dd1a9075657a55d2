"""The visits of a thread: each run of a node or turn of an agent, and what it took and wrote."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from agent_cockpit.app.screens.list_dialog import ListDialog
from agent_cockpit.app.screens.place import Place
from agent_cockpit.core.text.display import counted
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Visit
from agent_cockpit.widgets.base.sections import Sections
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.choice_list import ChoiceList, Row
from agent_cockpit.widgets.transcript.visit_lines import visit_label, visit_sections

_MOST_LISTED = 1000
_NO_VISITS = "None is on record. Each run of a node and each turn of an agent is listed here."


class VisitsScreen(ListDialog[Place]):
    """A list of visits, beside the details of the one under the cursor."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,V", "dismiss")]

    def __init__(self, view: RunView, chosen: Visit | None) -> None:
        super().__init__(enter_does="go there", classes="sheet")
        self._view = view
        self._chosen = chosen
        self._visits = _listed(view.visits.all, chosen)
        self._details = Sections("details")

    def compose(self) -> ComposeResult:
        with Horizontal(id="visits"):
            with self.box:
                yield self.choices
            yield self._details

    def on_mount(self) -> None:
        total = len(self._view.visits.all)
        title = counted(total, "visit")
        if total > len(self._visits):
            title += f", {len(self._visits):,} of them here"
        self.box.border_title = title
        self.choices.offer([self._row(visit) for visit in self._visits], empty=_NO_VISITS)
        if self._chosen:
            self.choices.highlighted = self._visits.index(self._chosen)

    def on_option_list_option_highlighted(self, message: ChoiceList.OptionHighlighted) -> None:
        if self._visits:
            visit = self._visits[message.option_index]
            self._details.border_title = Text.assemble(look.named(visit.name, self._view.cast))
            self._details.show(visit_sections(visit, self._view.clock.now))

    def _row(self, visit: Visit) -> Row[Place]:
        first_said = visit.entries[0] if visit.entries else None
        label = visit_label(visit, self._view.cast, self._view.clock.now)
        return Row(Place(visit.stream, first_said), Text.assemble(*label))


def _listed(visits: list[Visit], chosen: Visit | None) -> list[Visit]:
    """The latest, or those around the chosen one."""
    end = len(visits)
    if chosen:
        end = min(end, max(visits.index(chosen) + _MOST_LISTED // 2, _MOST_LISTED))
    return visits[max(end - _MOST_LISTED, 0) : end]
