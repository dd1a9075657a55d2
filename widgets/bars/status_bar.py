"""The top line: what is being watched, and how many children are in each status."""

from dataclasses import dataclass

from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.core.analysis.wording import counts, spending
from agent_cockpit.core.driver import About
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.drawing import look

_SEPARATOR = (" · ", look.GUIDE)
_NAME = ("cockpit", look.STRONG + look.ACCENT)


@dataclass(frozen=True, slots=True)
class Status:
    """All that the top line is drawn from."""

    view: RunView
    about: About
    findings: int = 0
    has_error: bool = False
    """Whether any finding is more than a warning."""
    quiet: int = 0
    """How many running children have said nothing for a while."""
    events_read: int = 0
    """How many events have come, while a thread or file is still being read."""


class StatusBar(Widget):
    """The row with the run's labels on the left, and its figures on the right."""

    ALLOW_SELECT = False

    def __init__(self, status: Status) -> None:
        super().__init__()
        self._status = status
        self._painted: Strip | None = None

    def show(self, status: Status) -> None:
        self._status = status
        # It spans the screen, so repainting it makes Textual go over every pane below.
        if self._draw() != self._painted:
            self.refresh()

    def render_line(self, y: int) -> Strip:
        self._painted = self._draw()
        return self._painted

    def _draw(self) -> Strip:
        about = self._status.about
        width = self.size.width
        left = [_NAME, _SEPARATOR, (one_line(about.root), look.PLAIN)]
        # The figures come first: they lose their words before any is left out.
        right = self._figures(in_words=True)
        if look.width_of(left + right) > width:
            right = self._figures(in_words=False)
        labels = [
            (one_line(about.model or about.source), look.PLAIN),
            (one_line(about.thread), look.MUTED),
        ]
        origin = self._status.view.fork.origin
        if origin:
            labels.insert(0, (f"fork of {one_line(origin)}", look.ACCENT))
        for label in labels:
            longer = [*left, _SEPARATOR, label]
            if look.width_of(longer + right) <= width:
                left = longer
        return look.line(width, left, right).apply_style(self.rich_style)

    def _figures(self, *, in_words: bool) -> list[look.Piece]:
        status = self._status
        figures = []
        if status.events_read:
            figures.append((f"reading event {status.events_read:,}", look.ACCENT))
        for word, number in counts(status.view):
            glyph, style = look.STATUS[word]
            text = f"{number:,} {word}" if in_words else f"{glyph} {number:,}"
            figures.append((text, style))
        reused = status.view.fork.reused_calls
        if reused:
            figures.append((f"{counted(reused, 'call')} reused", look.ACCENT))
        if status.quiet:
            figures.append((f"{status.quiet:,} quiet", look.WARNING + look.STRONG))
        if status.findings:
            text = counted(status.findings, "finding") if in_words else f"{status.findings:,}"
            style = look.ERROR if status.has_error else look.WARNING
            figures.append((f"! {text}", style + look.STRONG))
        if status.view.usage:
            figures.append((spending(status.view.usage), look.MUTED))
        return [("  ", look.PLAIN), *_separated(figures)]


def _separated(figures: list[look.Piece]) -> list[look.Piece]:
    pieces: list[look.Piece] = []
    for figure in figures:
        if pieces:
            pieces.append(_SEPARATOR)
        pieces.append(figure)
    return pieces
