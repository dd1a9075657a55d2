"""Markdown and code as lines. Blocks are cached, so only the last one is redone."""

import re
from collections.abc import Iterator
from functools import lru_cache
from io import StringIO
from typing import ClassVar, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Table
from rich.theme import Theme
from textual.strip import Strip

from agent_cockpit.core.text.display import clean
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import LONGEST_STYLED, plain_lines
from agent_cockpit.widgets.drawing.themes import AGENT_COLOURS, COLOURS

_CODE_CHUNK_LINES = 40
_FENCE = re.compile(r"(?P<marker>`{3,}(?=[^`]*$)|~{3,})\s*(?P<language>[\w+#.-]*)")

_CONSOLE = Console(
    file=StringIO(),
    force_terminal=True,
    color_system="truecolor",
    markup=False,
    emoji=False,
    highlight=False,
    theme=Theme(
        {
            "markdown.code": Style(color=COLOURS["code"]) + look.CODE_GROUND,
            "markdown.block_quote": look.MUTED,
            "markdown.h1": look.STRONG + Style(underline=True),
            **{f"markdown.h{level}": look.STRONG + look.ACCENT for level in range(2, 7)},
            "markdown.hr": look.GUIDE,
            "markdown.item.bullet": look.MUTED,
            "markdown.item.number": look.MUTED,
            "markdown.link": look.PLAIN,
            "markdown.link_url": look.ACCENT,
            "markdown.table.border": look.GUIDE,
            "markdown.table.header": look.STRONG,
        }
    ),
)
_CODE_THEME = ANSISyntaxTheme(
    {
        ("Comment",): look.MUTED + Style(italic=True),
        ("Keyword",): Style(color=AGENT_COLOURS[2]),
        ("Name", "Builtin"): Style(color=AGENT_COLOURS[3]),
        ("Name", "Class"): look.WARNING,
        ("Name", "Decorator"): look.WARNING,
        ("Name", "Function"): look.ACCENT,
        ("Name", "Tag"): look.ACCENT,
        ("Literal", "Number"): Style(color=AGENT_COLOURS[5]),
        ("Literal", "String"): look.SUCCESS,
        ("Generic", "Deleted"): look.ERROR,
        ("Generic", "Inserted"): look.SUCCESS,
    }
)
# Rich draws nothing for HTML, an image's address or a link definition, so those stay text.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["strikethrough", "table"])
    .disable(["image", "reference", "autolink"])
)


class _Block(NamedTuple):
    text: str
    language: str | None = None
    """Set, perhaps to nothing, for fenced code."""


class _Heading(Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _NestedCode(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield _highlighted(str(self.text).rstrip(), self.lexer_name)


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _NestedCode,
        "code_block": _NestedCode,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        _clean_tokens(self.parsed)


def _clean_tokens(tokens: list[Token]) -> None:
    for token in tokens:
        # Parsing turns entities such as &#x202e; into the characters that were cleaned out.
        token.content = clean(token.content)
        if token.type == "softbreak":
            token.type = "hardbreak"
        _clean_tokens(token.children or [])


def markdown_lines(text: str, width: int) -> list[Strip]:
    lines: list[Strip] = []
    for block in _blocks(clean(text)):
        if lines:
            lines.append(Strip.blank(0))
        if block.language is not None:
            lines += _code_in_chunks(block.text, block.language, width)
        elif len(block.text) <= LONGEST_STYLED:
            lines += _prose(block.text, width)
        else:
            lines += plain_lines(block.text, width)
    return lines


def _code_in_chunks(code: str, language: str, width: int) -> list[Strip]:
    """A string that spans two chunks may be miscoloured, but the cost stays level."""
    rows = code.split("\n")
    lines = []
    for start in range(0, len(rows), _CODE_CHUNK_LINES):
        chunk = "\n".join(rows[start : start + _CODE_CHUNK_LINES])
        if len(chunk) <= LONGEST_STYLED:
            lines += _code(chunk, language, width)
        else:
            lines += plain_lines(chunk, width)
    return lines


def _blocks(text: str) -> Iterator[_Block]:
    """Split at unindented fences, and at blank lines that nothing indented follows."""
    prose: list[str] = []
    rows = iter(text.split("\n"))
    for row in rows:
        fence = _FENCE.match(row)
        if prose and (fence or _starts_paragraph(row, after=prose[-1])):
            yield _Block("\n".join(prose))
            prose = []
        if fence:
            yield from _fenced_code(rows, fence["marker"], fence["language"])
        elif prose or row.strip():
            prose.append(row)
    if prose:
        yield _Block("\n".join(prose))


def _starts_paragraph(row: str, after: str) -> bool:
    is_unindented = bool(row[:1].strip())
    return is_unindented and not after.strip()


def _fenced_code(rows: Iterator[str], marker: str, language: str) -> Iterator[_Block]:
    """Take rows up to the closing fence. A reply that still streams may have none yet."""
    code: list[str] = []
    for row in rows:
        bare = row.strip()
        if bare.startswith(marker) and not bare.strip(marker[0]):
            yield _Block("\n".join(code), language)
            return
        code.append(row)
    if code:
        yield _Block("\n".join(code), language)


@lru_cache(maxsize=512)
def _prose(text: str, width: int) -> list[Strip]:
    lines = _render(_Markdown(text), width)
    inked = [number for number, strip in enumerate(lines) if strip.text.strip()]
    if not inked:
        return plain_lines(text.strip(), width)
    return lines[inked[0] : inked[-1] + 1]


@lru_cache(maxsize=256)
def _code(code: str, language: str, width: int) -> list[Strip]:
    return _render(_highlighted(code, language), width)


def _highlighted(code: str, language: str) -> RenderableType:
    syntax = Syntax(
        code,
        language or "text",
        theme=_CODE_THEME,
        background_color=COLOURS["surface"],
        word_wrap=True,
    )
    return Padding(syntax, (0, 1), style=look.CODE_GROUND)


def _render(renderable: RenderableType, width: int) -> list[Strip]:
    options = _CONSOLE.options.update_width(max(width, 8))
    return [Strip(row) for row in _CONSOLE.render_lines(renderable, options, pad=False)]
