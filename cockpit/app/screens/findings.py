"""The list of findings, each of which leads to where it arose."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from agent_cockpit.app.screens.list_dialog import ListDialog
from agent_cockpit.app.screens.place import MOST_PLACES, Place
from agent_cockpit.core.analysis.findings.finding import Finding
from agent_cockpit.core.analysis.wording import path_of
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.inputs.choice_list import Row

_LONGEST_TEXT = 2000
_NOTHING_FOUND = (
    "Nothing so far. Signs of bugs, such as a lost update, a repeated call or a result that "
    "nobody saw, are listed here as they arise."
)


class FindingsScreen(ListDialog[Place]):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,exclamation_mark", "dismiss")]

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(enter_does="go there", classes="sheet")
        self._findings = findings

    def compose(self) -> ComposeResult:
        with self.box:
            yield self.choices

    def on_mount(self) -> None:
        title = counted(len(self._findings), "finding")
        if len(self._findings) > MOST_PLACES:
            title += f", the first {MOST_PLACES} here"
        self.box.border_title = title
        rows = [_row(finding) for finding in self._findings[:MOST_PLACES]]
        self.choices.offer(rows, empty=_NOTHING_FOUND, ruled=True)


def _row(finding: Finding) -> Row[Place]:
    style = look.ERROR if finding.severity == "error" else look.WARNING
    label = Text.assemble(
        (finding.heading, style + look.STRONG),
        (f"  in {path_of(finding.stream)}\n", look.MUTED),
        f"{one_line(finding.message, _LONGEST_TEXT)}\n",
    )
    for evidence in finding.evidence:
        label.append(f"  {evidence.label}: ", look.MUTED)
        label.append(f"{evidence.text}\n")
    label.append(f"Fix: {one_line(finding.fix, _LONGEST_TEXT)}", look.MUTED)
    return Row(Place(finding.stream, finding.entry, state_key=finding.state_key), label)
