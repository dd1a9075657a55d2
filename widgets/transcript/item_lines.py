"""One item of a transcript as lines."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache

from rich.style import Style
from textual.strip import Strip

from agent_cockpit.core.analysis.wording import call_label, call_status, marks
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import one_line, revealed
from agent_cockpit.core.view.transcript import Call, Entry, FanOut, Item, Notice
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.plain import plain_lines

Fold = Call | Entry | Notice
"""What the user can unfold: a call, a reply's thinking, a lone result or a warning's traceback."""

_THINKING = look.MUTED + Style(italic=True)


def is_drawn_elsewhere(item: Item) -> bool:
    """A result is drawn under its call."""
    return isinstance(item, Entry) and item.answers is not None and not item.answers.entry.hidden


def folds_of(item: Item) -> list[Fold]:
    if isinstance(item, Notice) and item.traceback:
        return [item]
    if not isinstance(item, Entry) or is_drawn_elsewhere(item):
        return []
    if item.thinking.length or item.role == "tool":
        return [item, *item.calls]
    return list(item.calls)


def _markdown_lines(text: str, width: int) -> list[Strip]:
    # It is slow to import, and the first frame does without it.
    from agent_cockpit.widgets.drawing.markdown import markdown_lines

    return markdown_lines(text, width)


@lru_cache(maxsize=4096)  # A reply with a thousand calls is redrawn whenever one of them ends.
def _fitted(width: int, label: tuple[look.Piece, ...], status: tuple[look.Piece, ...]) -> Strip:
    """The status comes right after the label, which gives way to it."""
    return look.line(min(width, look.width_of([*label, *status])), [*label], [*status])


class ItemLines:
    """ItemLines is one message, fan-out or notice, drawn at one width."""

    def __init__(
        self,
        item: Item,
        previous: Item | None,
        width: int,
        is_open: Callable[[Fold], bool],
        cast: Mapping[str, int],
    ) -> None:
        self.lines = [Strip.blank(0)] if previous else []
        self.start = len(self.lines)
        """Its first line after the gap above it."""
        self.folds: dict[int, Fold] = {}
        """By the line that opens each."""
        self._width = width
        self._is_open = is_open
        self._cast = cast
        if isinstance(item, Notice):
            self._notice(item)
        elif isinstance(item, FanOut):
            self._fan_out(item)
        elif is_drawn_elsewhere(item):
            self.lines.clear()
        elif item.role == "tool":
            self._lone_result(item)
        else:
            self._message(item, previous)

    def _notice(self, notice: Notice) -> None:
        style = look.NOTICE[notice.level]
        lines = plain_lines(notice.text, self._width - 2, style)
        self.lines += look.indented(("▌ ", style), lines)
        if notice.traceback:
            self._fold_line(notice, [("traceback", look.MUTED)])
            if self._is_open(notice):
                self._inset(notice.traceback, look.MUTED)

    def _lone_result(self, result: Entry) -> None:
        """One whose call is not in this transcript."""
        tool = one_line(result.author or "a tool")
        self._fold_line(result, [(" · ".join([f"result of {tool}", *marks(result)]), look.MUTED)])
        if self._is_open(result):
            self._inset(str(result.text), look.MUTED)
            self._traceback(result)

    def _message(self, entry: Entry, previous: Item | None) -> None:
        remarks = _remarks_on(entry)
        if remarks:
            style = look.WARNING if entry.removed or entry.cutoff else look.MUTED
            self._line([*self._heading(entry), (f"  {' · '.join(remarks)}", style)])
        elif not _has_same_speaker(entry, previous):
            self._line(self._heading(entry))
        elif not entry.text.length:
            # More calls by the same agent follow on with no gap.
            self.lines.clear()
            self.start = 0
        if entry.thinking.length:
            self._thinking(entry)
        if entry.text.length:
            self.lines += self._text_lines(entry)
        elif entry.phase == "whole" and not entry.calls and not entry.thinking.length:
            self._line([("(empty)", look.MUTED)])
        self._attachments(entry)
        if entry.phase == "cut":
            self._line([("■ cut off here", look.WARNING)])
        for call in entry.calls:
            self._call(call)

    def _text_lines(self, entry: Entry) -> list[Strip]:
        text = str(entry.text)
        if entry.removed:
            # The rule keeps it marked where its heading has scrolled away, and without colour.
            lines = plain_lines(text, self._width - 2, look.MUTED)
            return look.indented(("╎ ", look.WARNING), lines)
        if entry.role == "assistant":
            return _markdown_lines(text, self._width)
        return plain_lines(text, self._width)

    def _heading(self, entry: Entry) -> list[look.Piece]:
        if entry.is_from_user:
            return [("You", look.STRONG)]
        name = self._name(entry.author or entry.role)
        if entry.role == "user":
            return [("From ", look.MUTED), name]
        return [name]

    def _thinking(self, entry: Entry) -> None:
        thinking = str(entry.thinking)
        if self._is_open(entry):
            gist = ""
        elif entry.phase == "streaming" and not entry.text.length:
            gist = look.clip_start(one_line(thinking[-200:]), self._width - 12)
        else:
            gist = one_line(thinking)
        self._fold_line(entry, [("thinking  ", look.MUTED), (gist, _THINKING)])
        if self._is_open(entry):
            self._inset(thinking, _THINKING)

    def _call(self, call: Call) -> None:
        word = call_status(call)
        mark = look.STATUS[word]
        status = [(f"  {mark.glyph} {word}", mark.style)]
        if call.result and call.result.provenance:
            status.append((f" · {call.result.provenance}", look.MUTED))
        self._fold_line(call, self._call_label(call), status)
        if call.waiting and not call.abandoned and call.request.args:
            # The user is to judge these, so they are never folded or cut.
            self._inset(revealed(_arguments_of(call)), look.PLAIN)
            return
        if not self._is_open(call):
            return
        self._inset(_arguments_of(call), look.MUTED)
        if call.error is not None:
            self._subheading("error")
            self._inset(call.error, look.ERROR)
        if call.result:
            self._subheading(" · ".join(["result", *_remarks_on(call.result)]))
            self._inset(str(call.result.text), look.ERROR if call.result.failed else look.PLAIN)
            self._attachments(call.result)
            self._traceback(call.result)

    def _call_label(self, call: Call) -> list[look.Piece]:
        """The tool's name, and then the children that it started or else its arguments."""
        separator = " "
        rest_style = look.MUTED
        if call.children:
            separator = " → "
            rest_style = look.agent_style(call.children[0].name, self._cast)
        name, gap, rest = call_label(call).partition(separator)
        return [(name, look.PLAIN), (gap, look.MUTED), (rest, rest_style)]

    def _attachments(self, entry: Entry) -> None:
        if entry.filled_from:
            for attachment in entry.filled_from.attachments:
                self._line([(one_line(attachment.label), look.ACCENT)])

    def _traceback(self, result: Entry) -> None:
        if result.traceback:
            self._subheading("traceback, not sent to the model")
            self._inset(result.traceback, look.MUTED)

    def _fan_out(self, fan_out: FanOut) -> None:
        label = [("» ", look.MUTED), self._name(fan_out.node.name)]
        statuses = []
        for word, number in Counter(fan_out.statuses()).items():
            mark = look.STATUS[word]
            count = f"{number} " if len(fan_out.endings) > 1 else ""
            statuses.append((f"  {mark.glyph} {count}{word}", mark.style))
        if look.width_of(label + statuses) <= self._width:
            self._line(label + statuses)
            return
        self._line(label)
        for status in statuses:
            self._line([status])

    def _name(self, name: str) -> look.Piece:
        return look.named(name, self._cast)

    def _fold_line(
        self, fold: Fold, label: list[look.Piece], status: list[look.Piece] | None = None
    ) -> None:
        self.folds[len(self.lines)] = fold
        arrow = "▾ " if self._is_open(fold) else "▸ "
        self._line([(arrow, look.MUTED), *label], status)

    def _subheading(self, text: str) -> None:
        self._line([("  ├ ", look.GUIDE), (text, look.MUTED)])

    def _line(self, label: list[look.Piece], status: list[look.Piece] | None = None) -> None:
        self.lines.append(_fitted(self._width, tuple(label), tuple(status or ())))

    def _inset(self, text: str, style: Style) -> None:
        lines = plain_lines(text.rstrip("\n"), self._width - 4, style)
        self.lines += look.indented(("  │ ", look.GUIDE), lines)


def _remarks_on(entry: Entry) -> list[str]:
    """In a fork, also whether it was reused or edited."""
    if entry.provenance:
        return [*marks(entry), entry.provenance]
    return marks(entry)


def _has_same_speaker(entry: Entry, previous: Item | None) -> bool:
    if not isinstance(previous, Entry) or _remarks_on(previous):
        return False
    return previous.role == entry.role and previous.author == entry.author


def _arguments_of(call: Call) -> str:
    if call.request.malformed:
        return call.request.malformed
    lines = [f"{key}: {as_text(value, indent=2)}" for key, value in call.request.args.items()]
    return "\n".join(lines) or "no arguments"
