"""Why is this here: the rule, the branch and the raw event behind a message or a child."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.core.analysis.placement import Reasons
from agent_cockpit.core.text.display import one_line
from agent_cockpit.widgets.base.sections import Section, Sections
from agent_cockpit.widgets.drawing import look


class WhyScreen(Dialog[None]):
    AUTO_FOCUS = "Sections"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,w", "dismiss")]

    def __init__(self, subject: str, reasons: Reasons) -> None:
        super().__init__(classes="sheet")
        self._subject = subject
        self._reasons = reasons

    def compose(self) -> ComposeResult:
        pane = Sections("why")
        pane.border_title = Text(f"Why is {one_line(self._subject)} here?")
        pane.border_subtitle = "esc close"
        heading = look.STRONG + look.ACCENT
        pane.show([Section([(title, heading)], text) for title, text in self._reasons])
        yield pane
