"""The two themes. Widgets draw in the dark one's colours, and a filter swaps them on the way out.

So no cache of drawn lines depends on the theme.
"""

from abc import abstractmethod
from functools import lru_cache
from typing import NamedTuple

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme


class _Colour(NamedTuple):
    dark: str
    light: str


_PALETTE = {
    "primary": _Colour("#7aa2f7", "#2f5fd0"),
    "secondary": _Colour("#8b93ad", "#5f6780"),
    "foreground": _Colour("#d5daea", "#23273a"),
    "background": _Colour("#14161f", "#fbfbfd"),
    "surface": _Colour("#1c1f2b", "#eef0f6"),
    "panel": _Colour("#3a4058", "#bcc2d4"),
    "success": _Colour("#9ece6a", "#33711a"),
    "warning": _Colour("#e0af68", "#935800"),
    "error": _Colour("#f7768e", "#c0203f"),
    "guide": _Colour("#555d7d", "#9aa1b8"),
    "selected": _Colour("#222637", "#eceef6"),
    "focused": _Colour("#2a3354", "#dae3fb"),
    "code": _Colour("#a9c1ff", "#27479c"),
}
_AGENTS = (
    _Colour("#89b4fa", "#1d5cbf"),
    _Colour("#73daca", "#09726a"),
    _Colour("#bb9af7", "#7040c8"),
    _Colour("#7dcfff", "#066a9c"),
    _Colour("#f5a9d0", "#ad2c72"),
    _Colour("#ff9e64", "#a84806"),
    _Colour("#c3e88d", "#4f6e0b"),
    _Colour("#e39ff6", "#9330b0"),
    _Colour("#d7af87", "#7d5630"),
    _Colour("#5fd7af", "#0a7548"),
    _Colour("#ffd580", "#7f6200"),
)
COLOURS = {role: colour.dark for role, colour in _PALETTE.items()}
AGENT_COLOURS = [colour.dark for colour in _AGENTS]
_LIGHT_COLOURS = {role: colour.light for role, colour in _PALETTE.items()}
_LIGHT_FOR_DARK = {
    RichColor.parse(colour.dark).triplet: RichColor.parse(colour.light)
    for colour in (*_PALETTE.values(), *_AGENTS)
}


def _theme(name: str, colours: dict[str, str]) -> Theme:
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


THEMES = {"dark": _theme("dark", COLOURS), "light": _theme("light", _LIGHT_COLOURS)}


class _Restyle(LineFilter):
    def __init__(self) -> None:
        super().__init__()
        self._restyled = lru_cache(maxsize=4096)(self.restyle)

    @abstractmethod
    def restyle(self, style: Style) -> Style: ...

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and self._restyled(style)) for text, style, _ in segments]


class Lighten(_Restyle):
    """Turns the dark theme's colours into the light one's."""

    def restyle(self, style: Style) -> Style:
        return style + Style.from_color(_lightened(style.color), _lightened(style.bgcolor))


def _lightened(colour: RichColor | None) -> RichColor | None:
    if colour is None:
        return None
    return _LIGHT_FOR_DARK.get(colour.triplet)


class Uncolour(_Restyle):
    """For NO_COLOR. Textual's own filter turns colours into greys, which are still colours."""

    _CURSOR = RichColor.parse(COLOURS["focused"]).triplet

    def restyle(self, style: Style) -> Style:
        is_cursor = style.bgcolor is not None and style.bgcolor.triplet == self._CURSOR
        reverse = True if is_cursor else None  # None leaves it as it is.
        return style + Style(color="default", bgcolor="default", reverse=reverse)
