"""The two themes. Widgets draw in the dark one's colours, and a filter swaps them on the way out.

So no cache of drawn lines depends on the theme.
"""

from abc import abstractmethod
from functools import lru_cache

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

_PALETTE = {
    "primary": ("#7aa2f7", "#2f5fd0"),
    "secondary": ("#8b93ad", "#5f6780"),
    "foreground": ("#d5daea", "#23273a"),
    "background": ("#14161f", "#fbfbfd"),
    "surface": ("#1c1f2b", "#eef0f6"),
    "panel": ("#3a4058", "#bcc2d4"),
    "success": ("#9ece6a", "#33711a"),
    "warning": ("#e0af68", "#935800"),
    "error": ("#f7768e", "#c0203f"),
    "guide": ("#555d7d", "#9aa1b8"),
    "selected": ("#222637", "#eceef6"),
    "focused": ("#2a3354", "#dae3fb"),
    "code": ("#a9c1ff", "#27479c"),
}
_AGENTS = (
    ("#89b4fa", "#1d5cbf"), ("#73daca", "#09726a"), ("#bb9af7", "#7040c8"), ("#7dcfff", "#066a9c"),
    ("#f5a9d0", "#ad2c72"), ("#ff9e64", "#a84806"), ("#c3e88d", "#4f6e0b"), ("#e39ff6", "#9330b0"),
    ("#d7af87", "#7d5630"), ("#5fd7af", "#0a7548"), ("#ffd580", "#7f6200"),
)  # fmt: skip
COLOURS = {role: dark for role, (dark, _) in _PALETTE.items()}
AGENT_COLOURS = [dark for dark, _ in _AGENTS]


def _theme(name: str, column: int) -> Theme:
    colours = {role: pair[column] for role, pair in _PALETTE.items()}
    return Theme(
        name=f"cockpit-{name}",
        primary=colours["primary"],
        secondary=colours["secondary"],
        accent=colours["primary"],
        foreground=colours["foreground"],
        background=colours["background"],
        surface=colours["surface"],
        panel=colours["panel"],
        success=colours["success"],
        warning=colours["warning"],
        error=colours["error"],
        dark=name == "dark",
        variables={"block-cursor-background": colours["focused"]},
    )


THEMES = {"dark": _theme("dark", 0), "light": _theme("light", 1)}


class _Restyle(LineFilter):
    def __init__(self) -> None:
        super().__init__()
        self._restyled = lru_cache(maxsize=4096)(self.restyle)

    @abstractmethod
    def restyle(self, style: Style) -> Style: ...

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and self._restyled(style)) for text, style, _ in segments]


class Lighten(_Restyle):
    _LIGHT = {  # noqa: RUF012
        RichColor.parse(dark).triplet: RichColor.parse(light)
        for dark, light in (*_PALETTE.values(), *_AGENTS)
    }

    def restyle(self, style: Style) -> Style:
        colours = (each and self._LIGHT.get(each.triplet) for each in (style.color, style.bgcolor))
        return style + Style.from_color(*colours)


class Uncolour(_Restyle):
    """For NO_COLOR. Textual's own filter turns colours into greys, which are still colours."""

    _CURSOR = RichColor.parse(COLOURS["focused"]).triplet

    def restyle(self, style: Style) -> Style:
        is_cursor = style.bgcolor is not None and style.bgcolor.triplet == self._CURSOR
        return style + Style(color="default", bgcolor="default", reverse=is_cursor or None)
