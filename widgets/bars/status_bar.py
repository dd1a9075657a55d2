"""The top line: what is being watched, and how many children are in each status."""

from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.core.analysis.wording import counts, spending
from agent_cockpit.core.driver import About
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.drawing import look

_DOT = (" · ", look.GUIDE)


class StatusBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, view: RunView, about: About) -> None:
        super().__init__()
        self.view, self.about = view, about
        self.findings = self.quiet = 0
        self.reading: int | None = None
        """How many events have come, while a thread or file is still being read."""
        self._painted: Strip | None = None

    def refresh_if_changed(self) -> None:
        """It spans the screen, so repainting it makes Textual go over every pane below."""
        if self._draw() != self._painted:
            self.refresh()

    def render_line(self, y: int) -> Strip:
        self._painted = self._draw()
        return self._painted

    def _draw(self) -> Strip:
        about, width = self.about, self.size.width
        left = [("cockpit", look.STRONG + look.ACCENT)]
        # The counts come first: they lose their words before any is left out.
        right = self._figures(in_words=True)
        if look.width_of(left + right) + len(about.root) + len(_DOT[0]) > width:
            right = self._figures(in_words=False)
        labels = (about.root, look.PLAIN), (about.model or about.source, look.PLAIN)
        for label, style in (*labels, (about.thread, look.MUTED)):
            more = [_DOT, (one_line(label), style)]
            if look.width_of(left + more + right) <= width or len(left) == 1:
                left += more
        return look.line(width, left, right).apply_style(self.rich_style)

    def _figures(self, *, in_words: bool) -> list[look.Piece]:
        figures = [
            (f"{n:,} {word}" if in_words else f"{look.STATUS[word][0]} {n:,}", look.STATUS[word][1])
            for word, n in counts(self.view)
        ]
        if self.reading:
            figures.insert(0, (f"reading event {self.reading:,}", look.ACCENT))
        if self.quiet:
            figures.append((f"{self.quiet:,} quiet", look.WARNING + look.STRONG))
        if self.findings:
            label = counted(self.findings, "finding") if in_words else f"{self.findings:,}"
            figures.append((f"! {label}", look.WARNING + look.STRONG))
        if self.view.usage:
            figures.append((spending(self.view.usage), look.MUTED))
        return [("  ", look.PLAIN), *[piece for each in figures for piece in (_DOT, each)][1:]]
