"""Judges a run whose stream stopped without saying how the run ended."""

from dataclasses import dataclass, field

from agent_cockpit.core.events import Outcome
from agent_cockpit.core.view.children import is_speaking
from agent_cockpit.core.view.streams import Stream


@dataclass(slots=True)
class Signs:
    """What the parent's own events have shown in this run. A child's prove nothing."""

    paused: bool = False
    syncs: int = 0
    worked: bool = False
    """Whether any node has spoken or finished."""
    spoke_at: int = 0
    unreported_nodes: dict[str, None] = field(default_factory=dict)
    """Nodes that have spoken, and not been reported finished since."""


def judge(parent: Stream, signs: Signs) -> tuple[Outcome, str | None]:
    if is_speaking(parent):
        return _cut("in the middle of a message")
    if signs.paused:
        return "interrupted", None
    for child in parent.running_children:
        if child.heard_at > (parent.synced_at or signs.spoke_at):
            return _cut(f"while {child.name!r} was still running")
    if parent.reports_nodes and signs.unreported_nodes:
        return _cut(f"before {next(iter(signs.unreported_nodes))!r} had finished")
    last = parent.transcript.last_reply
    for call in parent.transcript.open_calls:
        if call.entry is last and not last.hidden:
            return _cut(f"before the call to {call.request.name!r} had a result")
    if not signs.worked and signs.syncs < 2 and not _ends_with_reply(parent):
        return _cut("before the run had done anything")
    return "success", None


def _ends_with_reply(parent: Stream) -> bool:
    items = parent.transcript.items
    return bool(items) and items[-1] is parent.transcript.last_reply


def _cut(where: str) -> tuple[Outcome, str]:
    return "aborted", f"The stream stopped {where}."
