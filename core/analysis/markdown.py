"""A thread as Markdown. All that others wrote is fenced, so no viewer renders or fetches it."""

import re
from collections.abc import Iterator

from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.wording import path_of, run_status, spending, status_words
from agent_cockpit.core.driver import About
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import clean, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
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
    cut = "" if entry.phase == "whole" else ", cut off"
    yield f"**{_span(entry.author or entry.role)}** ({_kind_of(entry)}{cut})"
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
