"""Where the user writes a message: several lines, with the earlier ones an arrow key away."""

from collections.abc import Callable

from textual import events
from textual.widgets import TextArea

from agent_cockpit.core.text.display import clean
from agent_cockpit.widgets.base.messages import Typed

_NEW_LINE = ("shift+enter", "alt+enter", "ctrl+j")


class Prompt(TextArea):
    def __init__(self, complete: Callable[[str], str]) -> None:
        """`complete` gives what may follow the text so far."""
        self._complete = complete
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self._sent: list[str] = []
        self._recalled, self._draft = 0, ""
        """How many messages back it is showing, and what was there before."""

    def remember(self, text: str) -> None:
        if self._sent[-1:] != [text]:
            self._sent.append(text)
        self._recalled = 0

    def put(self, text: str) -> None:
        self.replace(clean(text), (0, 0), self.document.end, maintain_selection_offset=False)

    def update_suggestion(self) -> None:
        self.suggestion = self._complete(self.text)

    def on_key(self, event: events.Key) -> None:
        # Not bindings, which could overtake the characters typed just before them.
        place, lines = self.cursor_location, self.navigator
        if event.key == "enter":
            self.post_message(Typed(self.text))
        elif event.key in _NEW_LINE:
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        elif event.key == "up" and lines.is_first_wrapped_line(place):
            self._recall(self._recalled + 1)
        elif event.key == "down" and lines.is_last_wrapped_line(place):
            self._recall(self._recalled - 1)
        else:
            return
        event.prevent_default().stop()

    def on_paste(self, event: events.Paste) -> None:
        # TextArea would draw any escape in it raw. Terminals paste a line break as CR.
        event.prevent_default().stop()
        text = clean(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def _recall(self, back: int) -> None:
        if 0 <= back <= len(self._sent):
            self._draft = self._draft if self._recalled else self.text
            self._recalled = back
            self.put(self._sent[-back] if back else self._draft)
