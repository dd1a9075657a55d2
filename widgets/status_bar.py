"""The top line: what is being watched, and how many children are in each status."""

from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.core.driver import About
from agent_cockpit.core.text import one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.summaries import counts, spending
from agent_cockpit.widgets import look

_DOT = (" · ", look.GUIDE)


class StatusBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, view: RunView, about: About) -> None:
        super().__init__()
        self.view, self.about = view, about

    def render_line(self, y: int) -> Strip:
        about, width = self.about, self.size.width
        figures = [(f"{n} {word}", look.STATUS[word][1]) for word, n in counts(self.view)]
        if self.view.usage:
            figures.append((spending(self.view.usage), look.MUTED))
        right = [("  ", look.PLAIN), *[piece for each in figures for piece in (_DOT, each)][1:]]
        left = [("cockpit", look.STRONG + look.ACCENT)]
        for label in (about.root, about.model or about.source):
            left += [_DOT, (one_line(label), look.PLAIN)]
        thread = [_DOT, (one_line(about.thread), look.MUTED)]
        if look.width_of(left + thread + right) <= width:
            left += thread
        return look.line(width, left, right).apply_style(self.rich_style)
