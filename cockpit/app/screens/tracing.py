"""The dialogs of `trace`: its conversations, and what its program has printed."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.app.screens.list_dialog import ListDialog
from agent_cockpit.core.events import RunEnded
from agent_cockpit.core.sources.otel.conversations import Conversation
from agent_cockpit.core.sources.otel.program import Program
from agent_cockpit.core.sources.otel.session import Session
from agent_cockpit.core.store.hiding import hidden
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.choice_list import Row

_REFRESH_SECONDS = 0.5


class ConversationsScreen(ListDialog[Conversation | Program]):
    """This lists the conversations, and grows as more arrive."""

    def __init__(self, session: Session) -> None:
        super().__init__(enter_does="open", classes="sheet")
        self._session = session

    def compose(self) -> ComposeResult:
        self.box.border_title = "Conversations"
        with self.box:
            yield self.choices

    def on_mount(self) -> None:
        self.choices.focus()
        self.relist()

    def relist(self) -> None:
        rows: list[Row[Conversation | Program]] = []
        program = self._session.program
        if program:
            rows.append(Row(program, _label("The program's output", hidden(program.title))))
        for conversation in self._session.conversations.all:
            rows.append(Row(conversation, _label(conversation.name, self._summary(conversation))))
        cursor = self.choices.highlighted or 0
        self.choices.offer(rows, empty="None has come yet.")
        if rows:
            self.choices.highlighted = min(cursor, len(rows) - 1)

    def _summary(self, conversation: Conversation) -> str:
        turns = conversation.turns
        status = "aborted" if self._session.is_over else "running"
        last = turns[-1].events[-1]
        if isinstance(last, RunEnded):
            status = "complete" if last.outcome == "success" else "failed"
        parts = [turns[0].root, status, counted(len(turns), "turn"), hidden(turns[0].opening)]
        return " · ".join(parts)


def _label(name: str, details: str) -> Text:
    return Text.assemble((name, look.STRONG), (f"  {one_line(details, 120)}", look.MUTED))


class OutputScreen(Dialog[None]):
    """This follows what the program prints."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss")]

    def __init__(self, title: str, output: Callable[[], Text]) -> None:
        super().__init__(classes="sheet")
        self._output = output
        self._shown = Text()
        self._text = Static()
        self._box = VerticalScroll(self._text, classes="chooser")
        self._box.border_title = Text(one_line(hidden(title)))
        self._box.border_subtitle = "esc close"

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self._update()
        self.set_interval(_REFRESH_SECONDS, self._update)

    def _update(self) -> None:
        output = self._output()
        if output != self._shown:
            self._shown = output
            was_at_end = self._box.is_vertical_scroll_end
            self._text.update(output)
            if was_at_end:
                self._box.scroll_end(animate=False)
