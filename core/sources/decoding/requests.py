"""Turns whole model requests into events that hold only what is new."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.messages import Message


@dataclass(frozen=True, slots=True)
class _Sent:
    messages: Sequence[Message] = ()
    instruction: str | None = None
    tools: tuple[str, ...] | None = None


class RequestLog:
    """A RequestLog remembers a thread's requests, so that their record grows only as it does."""

    def __init__(self) -> None:
        self._latest: dict[tuple[Branch, str | None], _Sent] = {}
        """By branch and agent."""
        self._given: dict[str, Message] = {}
        """By id, each message as an event last held it."""

    def called(
        self,
        origin: ev.Origin,
        reply_id: str,
        messages: Sequence[Message],
        *,
        instruction: str = "",
        tools: Sequence[str] | None = None,
        model: str | None = None,
    ) -> ev.ModelCalled:
        """The event for a request as it went out. `tools` is None if the source does not say.

        System messages at its start join the instruction. A message may have an empty id.
        """
        opening = list(takewhile(lambda message: message.role == "system", messages))
        parts = [instruction, *(message.text for message in opening)]
        now = _Sent(
            messages=[_as_sent(message) for message in messages[len(opening) :]],
            instruction="\n\n".join(part for part in parts if part),
            tools=None if tools is None else tuple(tools),
        )
        agent = (origin.get("branch", ROOT), origin.get("author"))
        before = self._latest.get(agent, _Sent())
        self._latest[agent] = now
        kept = _shared_start(now.messages, before.messages)
        added = now.messages[kept:]
        return ev.ModelCalled(
            **origin,
            message_id=reply_id,
            verbatim=True,
            kept=kept,
            added=tuple(message.id for message in added),
            messages=self._not_yet_given(added),
            instruction=None if now.instruction == before.instruction else now.instruction,
            tools=None if now.tools == before.tools else now.tools or (),
            model=model or None,
        )

    def _not_yet_given(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        new = []
        for message in messages:
            if self._given.get(message.id) != message:
                self._given[message.id] = message
                new.append(message)
        return tuple(new)


def _as_sent(message: Message) -> Message:
    """Only what a model reads of it. One with no id is named for its content."""
    sent = Message(
        id=message.id,
        role=message.role,
        author=message.author,
        text=message.text,
        tool_calls=message.tool_calls,
        tool_call_id=message.tool_call_id,
        failed=message.failed,
        is_summary=message.is_summary,
    )
    if sent.id:
        return sent
    calls = [[call.id, call.name, call.args] for call in sent.tool_calls]
    content = json.dumps([sent.role, sent.text, sent.tool_call_id, calls])
    return replace(sent, id=f"sent-{hashlib.sha256(content.encode()).hexdigest()[:16]}")


def _shared_start(these: Sequence[Message], those: Sequence[Message]) -> int:
    """How many messages the two have in common before they first differ."""
    shared = 0
    for this, that in zip(these, those, strict=False):
        if this != that:
            break
        shared += 1
    return shared
