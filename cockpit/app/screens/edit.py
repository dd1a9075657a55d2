"""The dialog in which the user rewrites a message, to fork the thread with it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from agent_cockpit.app.outside_editor import edit_outside
from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.store.fork import Change, Edit, Redo
from agent_cockpit.core.text.display import clean, one_line
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.inputs.editor import Editor


class EditScreen(Dialog[None]):
    """Only a chord forks. If the fork is refused, the dialog stays open with the text and why."""

    AUTO_FOCUS = "Editor"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "fork"),
        Binding("ctrl+e", "edit_outside", priority=True),
        Binding("tab", "next_message"),
        Binding("escape", "dismiss"),
    ]

    def __init__(
        self, messages: Sequence[Entry], fork: Callable[[Change], Awaitable[None]]
    ) -> None:
        super().__init__()
        self.editor = Editor()
        self._messages = messages
        self._fork = fork
        self._index = 0
        self._unchanged = ""
        self._box = Vertical(id="dialog")
        self._effect = Static(id="effect")
        self._problem = Static(id="problem")

    def compose(self) -> ComposeResult:
        with self._box:
            yield self.editor
            yield self._effect
            yield self._problem

    def on_mount(self) -> None:
        self._show_message()

    @property
    def _message(self) -> Entry:
        return self._messages[self._index]

    def _show_message(self) -> None:
        self.editor.text = clean(str(self._message.text))
        self.editor.move_cursor(self.editor.document.end)
        self._unchanged = self.editor.text
        self._box.border_title = Text(f"Edit {one_line(_name_of(self._message))}")
        keys = ["ctrl+s fork", "ctrl+e $EDITOR", "esc close"]
        if len(self._messages) > 1:
            keys.insert(2, f"tab next of {len(self._messages)}")
        self._box.border_subtitle = " · ".join(keys)
        self._effect.update(_effect_on(self._message))
        self._problem.display = False

    def action_next_message(self) -> None:
        if self.editor.text == self._unchanged:
            self._index = (self._index + 1) % len(self._messages)
            self._show_message()
        elif len(self._messages) > 1:
            self._say("That would lose your change. Undo it with ctrl+z first.")

    def action_edit_outside(self) -> None:
        try:
            self.editor.text = clean(edit_outside(self.app, self.editor.text))
        except CockpitError as error:
            self._say(str(error))

    async def action_fork(self) -> None:
        change: Change = Edit(self._message.id, self.editor.text)
        if self.editor.text == self._unchanged:
            if self._message.role == "user":
                self._say("Nothing has changed yet.")
                return
            change = Redo(self._message.id)
        try:
            await self._fork(change)
        except CockpitError as error:
            self._say(str(error))

    def _say(self, problem: str) -> None:
        self._problem.update(Text(clean(problem)))
        self._problem.display = True


def _name_of(entry: Entry) -> str:
    if entry.answers:
        return f"the result of {entry.answers.request.name}"
    if entry.role == "user":
        return "the brief" if entry.cause.branch else "your message"
    return f"{entry.author or entry.role}'s message"


def _effect_on(entry: Entry) -> str:
    sentences = ["This thread stays as it is, and a new one reuses all that it can."]
    if entry.calls:
        sentences.append("Your text replaces this reply's calls too.")
    if entry.role != "user":
        sentences.append("With no change, its call is made again.")
    return " ".join(sentences)
