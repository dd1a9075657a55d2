"""The search of the parent and every child."""

from itertools import islice

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Input

from agent_cockpit.app.screens.list_dialog import ListDialog
from agent_cockpit.app.screens.place import MOST_PLACES, Place
from agent_cockpit.core.analysis.search import Hit, search
from agent_cockpit.core.analysis.wording import path_of
from agent_cockpit.core.text.display import clean
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.choice_list import Row
from agent_cockpit.widgets.inputs.field import Field

_WHERE_IT_LOOKS = "It looks in the messages, thoughts, calls and results of every child."


class SearchScreen(ListDialog[Place]):
    AUTO_FOCUS = "Field"

    def __init__(self, view: RunView, last_wanted: str) -> None:
        super().__init__(enter_does="go there", classes="sheet")
        self.field = Field("Text to find")
        self.choices.can_focus = False
        self._view = view
        self._last_wanted = last_wanted

    def compose(self) -> ComposeResult:
        with self.box:
            yield self.field
            yield self.choices

    def on_mount(self) -> None:
        self.field.value = self._last_wanted
        self.field.select_all()
        self._search(self._last_wanted)

    def on_input_changed(self, message: Input.Changed) -> None:
        self._search(message.value)

    def _search(self, wanted: str) -> None:
        if not wanted:
            self.box.border_title = "Search"
            self.choices.offer([], empty=_WHERE_IT_LOOKS)
            return
        hits = list(islice(search(self._view, wanted), MOST_PLACES + 1))
        number = f"over {MOST_PLACES}" if len(hits) > MOST_PLACES else str(len(hits))
        self.box.border_title = f"Search — {number} found"
        rows = [self._row(hit) for hit in hits[:MOST_PLACES]]
        self.choices.offer(rows, empty="Nothing matches.")

    def _row(self, hit: Hit) -> Row[Place]:
        path = path_of(hit.stream)
        if hit.entry and hit.entry.author:
            heading = [look.named(hit.entry.author, self._view.cast), (f"  in {path}", look.MUTED)]
        else:
            heading = [(path, look.STRONG)]
        label = Text.assemble(
            *heading,
            "\n  ",
            _flattened(hit.before),
            (_flattened(hit.match), look.WARNING + look.STRONG),
            _flattened(hit.after),
        )
        return Row(Place(hit.stream, hit.entry, hit.match), label)


def _flattened(text: str) -> str:
    """The text on one line, with the spaces at its ends kept."""
    return clean(text).replace("\n", " ").expandtabs(1)
