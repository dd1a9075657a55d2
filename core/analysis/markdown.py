"""A thread as Markdown. All that others wrote is fenced, so no viewer renders or fetches it."""

import re
from collections.abc import Iterator

from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.wording import marks, path_of, run_status, spending, status_words
from agent_cockpit.core.driver import About
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.text.display import clean, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream, Visit
from agent_cockpit.core.view.transcript import Entry, FanOut, Notice


def markdown_blocks(view: RunView, about: About) -> Iterator[str]:
    yield f"# Thread {_span(about.thread)}"
    yield _summary(view, about)
    findings = findings_of(view)
    if findings:
        yield "## Findings"
    for finding in findings:
        yield f"**{finding.heading}**"
        yield _fenced("\n".join([finding.message, *finding.details()]))
    yield "## Transcript"
    yield from _stream(view.parent)
    for node in view.children.tree.walk():
        if node.child:
            yield from _child(node.child)
    if view.visits.all:
        yield "## Visits"
        yield "\n".join(_visit(number, visit) for number, visit in enumerate(view.visits.all, 1))
    if view.usage:
        yield from _usage_list("agent", view.spending.by_agent())
        yield from _usage_list("model", view.spending.by_model())


def _visit(number: int, visit: Visit) -> str:
    name = _span(visit.name)
    if isinstance(visit.stream, Child):
        name += f" in {_span(path_of(visit.stream))}"
    parts = [f"{number}. {name} — {visit.status}"]
    if visit.error:
        parts.append(_span(visit.error))
    if visit.wrote:
        parts.append("wrote " + ", ".join(_span(key) for key in visit.wrote))
    if visit.usage:
        parts.append(spending(visit.usage))
    return " · ".join(parts)


def _usage_list(kind: str, totals: dict[str | None, Usage]) -> Iterator[str]:
    yield f"## Usage by {kind}"
    rows = []
    for name, total in totals.items():
        label = _span(name) if name else f"Unknown {kind}"
        rows.append(f"- {label}: {spending(total)}")
    yield "\n".join(rows)


def _summary(view: RunView, about: About) -> str:
    summary = f"{_span(about.root)} on {about.source}. Last run: {run_status(view) or 'none'}."
    if view.usage:
        summary += f" {spending(view.usage)}."
    return summary


def _child(child: Child) -> Iterator[str]:
    yield f"## {_span(path_of(child))} — {status_words(child)}"
    if child.usage:
        yield f"{spending(child.usage)}."
    yield from _stream(child)


def _stream(stream: Stream) -> Iterator[str]:
    for item in stream.transcript.items:
        if isinstance(item, Notice):
            yield f"**{item.level}**"
            yield _fenced(item.text)
            yield from _traceback(item.traceback)
        elif isinstance(item, FanOut):
            yield f"» {_span(item.node.name)}"
        else:
            yield from _message(item)
    if stream.state:
        yield "**State**"
        yield _fenced(as_text(stream.state, indent=2), "json")


def _message(entry: Entry) -> Iterator[str]:
    remarks = marks(entry)
    if entry.role != "system":  # Its mark says so.
        remarks.insert(0, _kind_of(entry))
    if entry.phase != "whole":
        remarks.append("cut off")
    yield f"**{_span(entry.author or entry.role)}** ({', '.join(remarks)})"
    if entry.thinking.length:
        yield "Thinking:"
        yield _fenced(str(entry.thinking))
    if entry.text.length:
        yield _fenced(str(entry.text))
    yield from _traceback(entry.traceback)
    for call in entry.calls:
        arguments = call.request.malformed or as_text(call.request.args, indent=2)
        yield f"Calls {_span(call.request.name)}:"
        yield _fenced(arguments, "json")


def _kind_of(entry: Entry) -> str:
    if entry.role != "tool":
        return entry.role
    return "error" if entry.failed else "result"


def _traceback(text: str) -> Iterator[str]:
    if text:
        yield "Traceback:"
        yield _fenced(text)


def _ticks(text: str, at_least: int) -> str:
    """More backticks than the text has in a row, so that it cannot close them."""
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)


def _span(text: str) -> str:
    text = one_line(text) or " "
    ticks = _ticks(text, at_least=1)
    if "`" in text:
        text = f" {text} "
    return f"{ticks}{text}{ticks}"


def _fenced(text: str, language: str = "text") -> str:
    ticks = _ticks(text, at_least=3)
    return f"{ticks}{language}\n{clean(text)}\n{ticks}"
