"""A thread as Markdown. All that others wrote is fenced, so no viewer renders or fetches it."""

import re
from collections.abc import Iterator

from agent_cockpit.core.analysis.findings.review import findings_of
from agent_cockpit.core.analysis.wording import path_of, run_status, spending, status_words
from agent_cockpit.core.driver import About
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.text.display import clean, one_line
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry, FanOut, Notice


def markdown_blocks(view: RunView, about: About) -> Iterator[str]:
    yield f"# Thread {_span(about.thread)}"
    spent = f" {spending(view.usage)}." if view.usage else ""
    yield f"{_span(about.root)} on {about.source}. Last run: {run_status(view) or 'none'}.{spent}"
    if findings := findings_of(view):
        yield "## Findings"
        for found in findings:
            yield from (f"**{found.rule}**", _fenced(f"{found.message}\nFix: {found.fix}"))
    yield "## Transcript"
    yield from _stream(view.parent)
    for node in view.children.tree.walk():
        if child := node.child:
            yield f"## {_span(path_of(child))} — {status_words(child)}"
            if child.usage:
                yield f"{spending(child.usage)}."
            yield from _stream(child)


def _stream(stream: Stream) -> Iterator[str]:
    for item in stream.transcript.items:
        if isinstance(item, Notice):
            yield from (f"**{item.level}**", _fenced(item.text))
            if item.traceback:
                yield from ("Traceback:", _fenced(item.traceback))
        elif isinstance(item, FanOut):
            yield f"» {_span(item.node.name)}"
        else:
            yield from _message(item)
    if stream.state:
        yield from ("**State**", _fenced(as_text(stream.state, indent=2), "json"))


def _message(entry: Entry) -> Iterator[str]:
    role = ("error" if entry.failed else "result") if entry.role == "tool" else entry.role
    cut = "" if entry.phase == "whole" else ", cut off"
    yield f"**{_span(entry.author or entry.role)}** ({role}{cut})"
    if entry.thinking.length:
        yield from ("Thinking:", _fenced(str(entry.thinking)))
    if entry.text.length:
        yield _fenced(str(entry.text))
    if entry.traceback:
        yield "Traceback:"
        yield _fenced(entry.traceback)
    for call in entry.calls:
        arguments = call.request.malformed or as_text(call.request.args, indent=2)
        yield from (f"Calls {_span(call.request.name)}:", _fenced(arguments, "json"))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    text = one_line(text) or " "
    ticks, pad = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _fenced(text: str, language: str = "text") -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{clean(text)}\n{ticks}"
