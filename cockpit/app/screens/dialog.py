"""What every dialog shares."""

from typing import TypeVar

from textual.await_complete import AwaitComplete
from textual.screen import ModalScreen

Result = TypeVar("Result")


class Dialog(ModalScreen[Result]):
    """A screen over the panes that closes once, however many keys and clicks ask it to."""

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        # Textual would give the result again, and close whichever screen is now on top.
        if self.app.screen is not self:
            return AwaitComplete()
        return super().dismiss(result)
