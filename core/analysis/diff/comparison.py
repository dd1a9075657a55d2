"""Compares two threads. docs/comparing.md describes the result."""

from dataclasses import dataclass

from agent_cockpit.core.analysis.diff.causes import ordered_by_cause
from agent_cockpit.core.analysis.diff.expenses import AgentExpenses, expenses_by_agent
from agent_cockpit.core.analysis.diff.lining_up import Row, Section, line_up
from agent_cockpit.core.analysis.diff.thread import ComparedThread
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.view.run_view import RunView


@dataclass(frozen=True, slots=True)
class Comparison:
    """A Comparison is two threads side by side, with what differs listed cause first."""

    sections: list[Section]
    differences: list[Row]
    expenses: list[AgentExpenses]

    def as_json(self) -> Json:
        differences = [row.as_json() for row in self.differences]
        return {
            "same": not differences,
            "first": differences[0] if differences else None,
            "differences": differences,
            "spending": [each.as_json() for each in self.expenses],
        }


def compare(a: RunView, b: RunView) -> Comparison:
    sections = line_up(ComparedThread(a, other=b), ComparedThread(b, other=a))
    differences = _without_repeats(ordered_by_cause(sections))
    return Comparison(sections, differences, expenses_by_agent(a, b))


def _without_repeats(differences: list[Row]) -> list[Row]:
    """An agent's every request repeats its instruction, and the last state repeats a write."""
    said = set()
    kept = []
    for row in differences:
        kind = row.point.kind
        if kind in ("instruction", "model", "tools", "state"):
            whose = None if kind == "state" else row.point.agent
            gist = kind, whose, repr(row.a and row.a.value), repr(row.b and row.b.value)
            if gist in said:
                continue
            said.add(gist)
        kept.append(row)
    return kept
