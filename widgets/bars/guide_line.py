"""The line in which a demo says what to do next."""

from textual.strip import Strip
from textual.widget import Widget

from agent_cockpit.widgets.drawing import look


class GuideLine(Widget):
    """One sentence, in which what stands between backticks is drawn as a key."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self._sentence = ""

    def show(self, sentence: str) -> None:
        if sentence != self._sentence:
            self._sentence = sentence
            self.display = True
            self.refresh()

    def render_line(self, y: int) -> Strip:
        pieces = [("▸ ", look.ACCENT)]
        for position, part in enumerate(self._sentence.split("`")):
            is_key = position % 2 == 1
            pieces.append((part, look.STRONG + look.ACCENT if is_key else look.STRONG))
        return look.line(self.size.width, pieces).apply_style(self.rich_style)
