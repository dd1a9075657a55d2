"""Findings and search: lists whose rows lead to a place in the thread."""

from collections.abc import Sequence
from itertools import islice
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from agent_cockpit.core.analysis.search import Hit, search
from agent_cockpit.core.analysis.wording import path_of
from agent_cockpit.core.text.display import clean, counted, one_line
from agent_cockpit.core.view.checks import Finding
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.field import Field

_MOST_ROWS = 200


class Place(NamedTuple):
    stream: Stream
    entry: Entry | None
    text: str = ""


class _PlaceList(ModalScreen[Place | None]):
    RULED = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move('cursor_up')"),
        Binding("down", "move('cursor_down')"),
        Binding("pageup", "move('page_up')"),
        Binding("pagedown", "move('page_down')"),
        Binding("escape", "dismiss"),
    ]

    def __init__(self) -> None:
        super().__init__(classes="sheet")
        self._box, self._list = Vertical(classes="chooser"), OptionList(markup=False)
        self._box.border_subtitle = "↑ ↓ choose · enter go there · esc close"
        self._places: list[Place] = []

    async def action_move(self, how: str) -> None:
        await self._list.run_action(how)

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        if self._places:
            self.dismiss(self._places[message.option_index])

    def _offer(self, rows: Sequence[tuple[Place, Text]], empty: str) -> None:
        self._places = [place for place, _ in rows]
        options = [option for _, text in rows for option in [text, *[None] * self.RULED]]
        self._list.set_options(options or [Text(empty, look.MUTED)])
        self._list.highlighted = 0 if rows else None


class FindingsScreen(_PlaceList):
    AUTO_FOCUS = "OptionList"
    RULED = True
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,exclamation_mark", "dismiss")]

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__()
        self._findings = findings

    def compose(self) -> ComposeResult:
        with self._box:
            yield self._list

    def on_mount(self) -> None:
        more = f", the first {_MOST_ROWS} here" * (len(self._findings) > _MOST_ROWS)
        self._box.border_title = counted(len(self._findings), "finding") + more
        self._offer(
            [_finding_row(found) for found in self._findings[:_MOST_ROWS]],
            "Nothing so far. Branch drift, unseen or empty results, lost children and guessed "
            "attributions are listed here as they arise.",
        )


class SearchScreen(_PlaceList):
    AUTO_FOCUS = "Field"

    def __init__(self, view: RunView, wanted: str) -> None:
        super().__init__()
        self._view, self.field = view, Field("Text to find")
        self._list.can_focus, self._last_wanted = False, wanted

    def compose(self) -> ComposeResult:
        with self._box:
            yield from (self.field, self._list)

    def on_mount(self) -> None:
        self.field.value = self._last_wanted
        self.field.select_all()
        self._search(self._last_wanted)

    def on_input_changed(self, message: Input.Changed) -> None:
        self._search(message.value)

    def on_input_submitted(self) -> None:
        self._list.action_select()

    def _search(self, wanted: str) -> None:
        hits = list(islice(search(self._view, wanted), _MOST_ROWS + 1)) if wanted else []
        number = f"over {_MOST_ROWS}" if len(hits) > _MOST_ROWS else len(hits)
        self._box.border_title = f"Search — {number} found" if wanted else "Search"
        hint = "It looks in the messages, thoughts, calls and results of every child."
        rows = [self._row(hit) for hit in hits[:_MOST_ROWS]]
        self._offer(rows, "Nothing matches." if wanted else hint)

    def _row(self, hit: Hit) -> tuple[Place, Text]:
        path, author = path_of(hit.stream), hit.entry and hit.entry.author
        who = [look.named(author, self._view.cast), (f"  in {path}", look.MUTED)] if author else []
        before, match, after = (
            clean(part).replace("\n", " ").expandtabs(1)
            for part in (hit.before, hit.match, hit.after)
        )
        found = match, look.WARNING + look.STRONG
        text = Text.assemble(*(who or [(path, look.STRONG)]), "\n  ", before, found, after)
        return Place(hit.stream, hit.entry, hit.match), text


def _finding_row(found: Finding) -> tuple[Place, Text]:
    text = Text.assemble(
        (found.rule, look.WARNING + look.STRONG),
        (f"  in {path_of(found.stream)}\n", look.MUTED),
        f"{one_line(found.message)}\n",
        (f"Fix: {one_line(found.fix)}", look.MUTED),
    )
    return Place(found.stream, found.stream.transcript.by_id.get(found.message_id or "")), text
