"""Where the user writes a message: several lines, with the earlier ones an arrow key away."""

from collections.abc import Callable

from textual import events
from textual.content import Content

from agent_cockpit.core.text.display import clean
from agent_cockpit.widgets.base.messages import Typed
from agent_cockpit.widgets.inputs.editor import Editor

_NEW_LINE_KEYS = ("shift+enter", "alt+enter", "ctrl+j")
_HOW_TO_REACH = "Press i to write a message"


class Prompt(Editor):
    """The box for a message. It invites the user to type only while it would get the keys."""

    def __init__(self, complete: Callable[[str], str], invitation: str, *, disabled: bool) -> None:
        """`complete` gives what may follow the text so far."""
        self._complete = complete  # TextArea asks for a suggestion as it is made.
        super().__init__(highlight_cursor_line=False, disabled=disabled)
        self._invitation = Content(clean(invitation))
        self.placeholder = self._invitation if disabled else _HOW_TO_REACH
        self._sent: list[str] = []
        self._recalled = 0
        """How many messages back it is showing."""
        self._draft = ""
        """What was there before a message was recalled."""

    def remember(self, text: str) -> None:
        if not self._sent or self._sent[-1] != text:
            self._sent.append(text)
        self._recalled = 0

    def put(self, text: str) -> None:
        """Replace all that it holds."""
        self.replace(clean(text), (0, 0), self.document.end, maintain_selection_offset=False)

    def update_suggestion(self) -> None:
        self.suggestion = self._complete(self.text)

    def on_focus(self) -> None:
        self.placeholder = self._invitation

    def on_blur(self) -> None:
        self.placeholder = _HOW_TO_REACH

    def on_key(self, event: events.Key) -> None:
        # These are not bindings, which could overtake the characters typed just before them.
        if event.key == "enter":
            self.post_message(Typed(self.text))
        elif event.key in _NEW_LINE_KEYS:
            self.write("\n")
        elif event.key == "ctrl+r":
            # A shell user expects history here. Passed on, it would retry a child.
            self._recall(self._recalled + 1)
        elif event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(self._recalled + 1)
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(self._recalled - 1)
        else:
            return
        event.prevent_default().stop()

    def _recall(self, back: int) -> None:
        if not 0 <= back <= len(self._sent):
            return
        if self._recalled == 0:
            self._draft = self.text
        self._recalled = back
        self.put(self._sent[-back] if back else self._draft)
