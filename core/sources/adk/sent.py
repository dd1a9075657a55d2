"""Reads the contents of a recorded request, and finds which of the session's messages each is.

A trace gives no ids, and ADK rewrites what other agents said as a quotation in the user's role.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.adk.event import AdkEvent, Speaker, result_text
from agent_cockpit.core.sources.adk.log import Logged, SessionLog, is_visible

_PREAMBLE = "For context:"
_QUOTATION = re.compile(
    r"\[(?P<author>[^\]\n]+)\] "
    r"(?:said:(?P<said>.*)|called tool `(?P<called>[^`]*)`|`(?P<returned>[^`]*)` tool returned)",
    re.DOTALL,
)
_FENCE = re.compile(r"<<<(?:BEGIN|END)_QUOTED_AGENT_CONTENT>>>")


class _Likeness(NamedTuple):
    """What a message still has in common with its copy in a request."""

    kind: str
    author: str = ""
    words: str = ""
    tools: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Copy:
    message: Message
    """As it was sent, with no id."""
    likenesses: tuple[_Likeness, ...] = ()
    """The most telling first."""


class SentMessages:
    """This gives each message of a request the id of the session's message that it copies."""

    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self._by_likeness: defaultdict[_Likeness, list[Logged]] = defaultdict(list)
        self._filed = 0

    def read(self, contents: list[Json], reader: Speaker, log_length: int) -> list[Message]:
        """The messages of a request that went out when the log was this long."""
        self._file_new_messages()
        copies = [copy for content in contents for copy in _copies_in(content, reader.author)]
        untaken: dict[_Likeness, list[Logged]] = {}
        taken: set[Logged] = set()
        messages = []
        # From the end, because a request that lacks some of the history lacks its start.
        for copy in reversed(copies):
            for likeness in copy.likenesses:
                if likeness not in untaken:
                    untaken[likeness] = self._candidates(likeness, reader, log_length)
            original = _take((untaken[likeness] for likeness in copy.likenesses), taken)
            messages.append(_named_for(original, copy.message))
        messages.reverse()
        return messages

    def _file_new_messages(self) -> None:
        for logged in self._log.all[self._filed :]:
            for likeness in _likenesses_of(logged):
                self._by_likeness[likeness].append(logged)
        self._filed = len(self._log.all)

    def _candidates(self, likeness: _Likeness, reader: Speaker, log_length: int) -> list[Logged]:
        """The likeliest last."""
        alike = [each for each in self._by_likeness.get(likeness, ()) if each.stood_at(log_length)]
        return sorted(alike, key=lambda each: is_visible(each.speaker.branch, reader.branch))


def _take(choices: Iterable[list[Logged]], taken: set[Logged]) -> Logged | None:
    for candidates in choices:
        while candidates:
            candidate = candidates.pop()
            if candidate not in taken:
                taken.add(candidate)
                return candidate
    return None


def _named_for(original: Logged | None, sent: Message) -> Message:
    """ADK takes its own ids of calls out of a request, so those are put back too."""
    if original is None:
        return sent
    known = original.message
    named = replace(sent, id=known.id, is_summary=known.is_summary)
    if sent.role != known.role:
        return named
    named.author = known.author
    named.tool_call_id = known.tool_call_id
    named.failed = known.failed
    pairs = zip(sent.tool_calls, known.tool_calls, strict=False)
    named.tool_calls = tuple(replace(call, id=known_call.id) for call, known_call in pairs)
    return named


def _likenesses_of(logged: Logged) -> Iterator[_Likeness]:
    message = logged.message
    author = logged.speaker.author
    words = _words(message.text)
    if message.is_summary:
        yield _Likeness("summary", words=words)
    elif message.tool_call_id:
        yield _Likeness("result", words=words)
        yield _Likeness("quoted result", author, tools=(message.author or "",))
    elif message.role == "user":
        yield _Likeness("prompt", words=words)
    else:
        yield _Likeness("reply", author, words, _names(message.tool_calls))
    if logged.is_node_output:
        yield _Likeness("output", words=words)


def _copies_in(content: Json, reader: str) -> Iterator[_Copy]:
    event = AdkEvent({"content": content})
    words = _words(event.text)
    if event.role == "model":
        message = Message("", "assistant", reader, event.text, tool_calls=tuple(event.calls))
        reply = _Likeness("reply", reader, words, _names(event.calls))
        yield _Copy(message, (reply, _Likeness("summary", words=words)))
        return
    for response in event.responses:
        text = result_text(response.value)
        message = Message("", "tool", response.name or None, text, tool_call_id=response.call_id)
        yield _Copy(message, (_Likeness("result", words=_words(text)),))
    if event.text.startswith(_PREAMBLE):
        yield from _quotations(event.part_texts)
    elif event.text:
        likenesses = (_Likeness("prompt", words=words), _Likeness("output", words=words))
        yield _Copy(Message("", "user", text=event.text), likenesses)


def _quotations(parts: list[str]) -> Iterator[_Copy]:
    """One content quotes one event: a reply with its calls, or any number of results."""
    pending: list[str] = []
    author = ""
    said = ""
    called: list[str] = []
    for part in parts:
        pending.append(part)
        quotation = _QUOTATION.match(part)
        if quotation is None:
            continue
        author = quotation["author"]
        if quotation["returned"]:
            result = _Likeness("quoted result", author, tools=(quotation["returned"],))
            yield _Copy(Message("", "user", author, "\n".join(pending)), (result,))
            pending = []
        elif quotation["called"]:
            called.append(quotation["called"])
        else:
            said += _words(_FENCE.sub("", quotation["said"] or ""))
    if pending:
        reply = _Likeness("reply", author, said, tuple(called))
        likenesses = (reply, _Likeness("summary", words=said))
        yield _Copy(Message("", "user", author or None, "\n".join(pending)), likenesses)


def _words(text: str) -> str:
    """Quoting adds white space, and drops parts that hold nothing else."""
    return "".join(text.split())


def _names(calls: Iterable[ToolCall]) -> tuple[str, ...]:
    return tuple(call.name for call in calls)
