"""A run in a few lines, for the output of a test that has failed."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.warnings import warnings_of
from agent_cockpit.core.analysis.wording import call_status, marks, speaker, status_words
from agent_cockpit.core.driver import About
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import counted, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream, TreeNode
from agent_cockpit.core.view.transcript import Call

_MOST_MESSAGES = 10
_LONGEST_TEXT = 100
_LONGEST_ERROR = 1000


def summary_of(view: RunView, about: About, home: Path | None) -> str:
    """Its outcome, its tree with what each agent did, and its findings."""
    lines = [f"{one_line(about.root)} — {view.outcome or 'aborted'}"]
    for node in view.children.tree.walk():
        lines += _lines_of(node, view)
    if view.error:
        lines.append(f"Error: {one_line(view.error, _LONGEST_ERROR)}")
    for question in view.pending.values():
        lines.append(f"Waiting for an answer: {one_line(question.text, _LONGEST_ERROR)}")
    for warning in warnings_of(view):
        lines.append(f"Warning: {one_line(warning, _LONGEST_ERROR)}")
    lines += [finding.as_text() for finding in findings_of(view)] or ["No findings."]
    if home:
        command = shlex.join(["cockpit", "replay", about.thread])
        lines.append(f"To open it: COCKPIT_HOME={shlex.quote(str(home))} {command}")
    return "\n".join(lines)


def _lines_of(node: TreeNode, view: RunView) -> list[str]:
    lines = []
    guides = "".join("   " if _is_last(above) else "│  " for above in node.path())
    if node.above is not None:
        fork = "└─ " if _is_last(node) else "├─ "
        status = f" — {status_words(node.child)}" if node.child else ""
        lines.append(f"{guides[: -len(fork)]}{fork}{one_line(node.name)}{status}")
    if not node.is_group:
        guides += "│  " if node.below else "   "
        lines += [guides + line for line in _what_was_said(node.child or view.parent)]
    return lines


def _is_last(node: TreeNode) -> bool:
    return node.above is None or node.above.below[-1] is node


def _what_was_said(stream: Stream) -> Iterator[str]:
    """A line for each of the last messages and calls."""
    entries = [entry for entry in stream.transcript.entries if entry.role != "tool"]
    if len(entries) > _MOST_MESSAGES:
        yield f"({counted(len(entries) - _MOST_MESSAGES, 'earlier message')})"
    for entry in entries[-_MOST_MESSAGES:]:
        who = one_line(speaker(entry))
        if entry.text.length:
            notes = "".join(f" [{mark}]" for mark in marks(entry))
            yield f"{who}: {one_line(str(entry.text), _LONGEST_TEXT)}{notes}"
        for call in entry.calls:
            yield f"{who} ▸ {_call_line(call)}"


def _call_line(call: Call) -> str:
    args = one_line(as_text(call.request.args), _LONGEST_TEXT)
    ending = str(call.result.text) if call.result else call_status(call)
    return f"{one_line(call.request.name)} {args} → {one_line(ending, _LONGEST_TEXT)}"
