"""A comparison in words, for the screen and for plain text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from agent_cockpit.core.analysis.diff.comparison import Comparison
from agent_cockpit.core.analysis.diff.expenses import AgentExpenses, Expense
from agent_cockpit.core.analysis.diff.lining_up import Row
from agent_cockpit.core.analysis.diff.points import Point
from agent_cockpit.core.analysis.wording import spending
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import counted, one_line

_MOST_LISTED = 20
_EXCERPT = 300
_LEAD_IN = 60
_MOST_WORDS_MATCHED = 1000
"""Matching costs up to the square of this. A longer changed stretch is marked whole."""
_WORD = re.compile(r"\w+\s*|\W\s*")


@dataclass(frozen=True, slots=True)
class Stretch:
    text: str
    is_changed: bool


def title_of(row: Row) -> str:
    """Such as "the instruction of critic, in review"."""
    point = row.point
    if point.kind == "child":
        title = f"the child {point.agent}"
    elif point.kind == "message" and point.agent == "user":
        title = "your message"
    elif point.kind == "result" and point.call:
        title = f"the result of {point.agent}'s call to {point.call.request.name}"
    elif point.kind == "state":
        title = f"the state key {next(iter(point.value))!r}"
        if point.agent:
            title += f", as {point.agent} wrote it"
    elif point.agent:
        title = f"the {point.kind} of {point.agent}"
    else:
        title = f"the {point.kind}"
    path = row.section.path
    if path and path != (point.agent,):
        title += f", in {' › '.join(path)}"
    return one_line(title)


def text_of(point: Point | None) -> str:
    """A point's value as it is shown. It is not yet clean."""
    if point is None or point.value is None:
        return "(none)"
    value = point.value
    if value == "":
        return "(empty)"
    if point.kind == "call":
        return f"{value['name']} {as_text(value['args'])}"
    if point.kind == "request":
        return "\n".join(value)
    if point.kind == "tools":
        return ", ".join(value)
    if point.kind == "state":
        return as_text(next(iter(value.values())))
    if point.kind in ("child", "outcome"):
        return "\n".join(f"{label}: {text}" for label, text in value.items() if text)
    return as_text(value)


def marked_words(a: str, b: str) -> tuple[list[Stretch], list[Stretch]]:
    """Each text cut into the stretches that the other shares, and those that it does not."""
    words_a = _WORD.findall(a)
    words_b = _WORD.findall(b)
    start = _shared_length(words_a, words_b)
    end = _shared_length(words_a[start:][::-1], words_b[start:][::-1])
    middle_a = words_a[start : len(words_a) - end]
    middle_b = words_b[start : len(words_b) - end]

    in_a = [Stretch("".join(words_a[:start]), is_changed=False)]
    in_b = list(in_a)
    if max(len(middle_a), len(middle_b)) > _MOST_WORDS_MATCHED:
        in_a.append(Stretch("".join(middle_a), is_changed=True))
        in_b.append(Stretch("".join(middle_b), is_changed=True))
    else:
        for tag, a1, a2, b1, b2 in SequenceMatcher(None, middle_a, middle_b).get_opcodes():
            in_a.append(Stretch("".join(middle_a[a1:a2]), is_changed=tag != "equal"))
            in_b.append(Stretch("".join(middle_b[b1:b2]), is_changed=tag != "equal"))
    ending = Stretch("".join(words_a[len(words_a) - end :]), is_changed=False)
    return [*in_a, ending], [*in_b, ending]


def _shared_length(these: Sequence[str], those: Sequence[str]) -> int:
    for number, (this, that) in enumerate(zip(these, those, strict=False)):
        if this != that:
            return number
    return min(len(these), len(those))


def difference_lines(comparison: Comparison) -> Iterator[str]:
    differences = comparison.differences
    if not differences:
        yield "No differences."
        return
    first, *rest = differences
    yield f"First cause: {title_of(first)}"
    yield from _both_sides(first, "  ")
    yield from _listing("Other causes:", [row for row in rest if row.is_cause])
    yield from _listing("What followed:", [row for row in rest if not row.is_cause])
    yield ""
    yield f"{counted(len(differences), 'difference')}."


def _listing(heading: str, rows: list[Row]) -> Iterator[str]:
    if not rows:
        return
    yield ""
    yield heading
    for row in rows[:_MOST_LISTED]:
        yield f"  {title_of(row)}"
        yield from _both_sides(row, "    ")
    if len(rows) > _MOST_LISTED:
        yield f"  … and {len(rows) - _MOST_LISTED:,} more, which --json lists."


def _both_sides(row: Row, indent: str) -> Iterator[str]:
    """Long texts are shown from just before the place where they part."""
    texts = {"A": text_of(row.a), "B": text_of(row.b)}
    shared = _shared_length(texts["A"], texts["B"])
    skipped = shared - _LEAD_IN if shared > _EXCERPT // 2 else 0
    lead = "…" if skipped else ""
    for side, text in texts.items():
        yield f"{indent}{side}: {lead}{one_line(text[skipped:], _EXCERPT)}"


EXPENSE_HEADINGS = ["agent", "a", "b", "change"]


def expense_cells(expenses: AgentExpenses) -> list[str]:
    agent = one_line(expenses.agent or "unknown")
    return [agent, _spent(expenses.a), _spent(expenses.b), _change(expenses.a, expenses.b)]


def _spent(expense: Expense) -> str:
    parts = []
    if expense.usage:
        parts.append(spending(expense.usage))
    if expense.seconds is not None:
        parts.append(f"{expense.seconds:.1f} s")
    return " · ".join(parts) or "-"


def _change(a: Expense, b: Expense) -> str:
    """Only of the figures that both threads have whole."""
    parts = []
    if a.usage and b.usage and a.usage.is_complete and b.usage.is_complete:
        parts.append(f"{b.usage.total_tokens - a.usage.total_tokens:+,} tokens")
        if a.usage.cost is not None and b.usage.cost is not None:
            parts.append(f"{b.usage.cost - a.usage.cost:+z.4f} $")
    if a.seconds is not None and b.seconds is not None:
        parts.append(f"{b.seconds - a.seconds:+z.1f} s")
    return " · ".join(parts)
