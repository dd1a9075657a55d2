"""What the parts of the app may ask of it."""

from collections.abc import Callable, Coroutine
from typing import Protocol, TypeVar

from textual.timer import Timer

from agent_cockpit.app.screens.dialog import Dialog

Result = TypeVar("Result")


class Services(Protocol):
    """The few things that only a running Textual app can do."""

    def paint(self) -> None:
        """Bring every pane and bar up to date, now."""

    def warn(self, warning: str, title: str = "") -> None: ...

    def bell(self) -> None: ...

    def open_dialog(
        self, dialog: Dialog[Result], then: Callable[[Result | None], None] | None = None
    ) -> None:
        """`then` gets the dialog's result, or None if the user only closed it."""

    def start_task(self, work: Coroutine[None, None, None]) -> None:
        """Run this beside the keys, until it ends or the app does."""

    def set_timer(self, delay: float, callback: Callable[[], None]) -> Timer: ...

    def set_interval(self, interval: float, callback: Callable[[], None]) -> Timer: ...

    def call_after_refresh(self, callback: Callable[[], None]) -> bool: ...
