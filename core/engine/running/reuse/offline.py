"""Says how a call that an offline fork would have to make differs from the record."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.running.reuse.content import Content, changed_parts, substance_of
from agent_cockpit.core.engine.running.reuse.plan import ForkPlan, RecordedCall
from agent_cockpit.core.engine.running.reuse.requests import requests_in
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.errors import MismatchError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.models.base import ModelRequest
from agent_cockpit.core.store.codec import read_event
from agent_cockpit.core.store.hiding import hidden

NOT_ON_RECORD = "The fork is offline, and the record does not answer"

_BEFORE = 60
_AFTER = 140
"""How many characters are shown before and after the first that differs."""
_CHANGES_IN_WORDS = {
    "definitions": "The description or the parameters of one of its tools have changed.",
    "settings": "Its settings have changed.",
    "script": "Its replies in the script have changed.",
    "state": "The state that it is given has changed.",
    "code": "The function's code has changed.",
}


def request_not_on_record(
    plan: ForkPlan, nearest: RecordedCall | None, content: Content, request: ModelRequest
) -> MismatchError:
    what = f"a model call of {request.agent}"
    if nearest is None:
        return not_on_record(what, ["It made no such call in the origin."])
    parts = changed_parts(nearest.content, content)
    lines = _reasons(nearest, parts)
    if "model" in parts:
        lines += _both("Its model", nearest.content["model"], content["model"])
    recorded = dict(requests_in(_events_of(plan), {nearest.step})).get(nearest.step)
    if recorded:
        lines += _request_differences(hidden(recorded), hidden(request), parts)
    return not_on_record(what, lines)


def call_not_on_record(
    plan: ForkPlan,
    nearest: RecordedCall | None,
    content: Content,
    name: str,
    args: Mapping[str, Json],
) -> MismatchError:
    what = f"a call of {name} by {content['agent']}"
    now = as_text(hidden(args))
    if nearest is None:
        lines = ["It made no such call in the origin.", f"  now:      {_excerpt(now, 0)}"]
        return not_on_record(what, lines)
    parts = changed_parts(nearest.content, content)
    lines = _reasons(nearest, parts)
    if "arguments" in parts:
        recorded = tool_calls_in(_events_of(plan)).get(nearest.step)
        if recorded:
            lines += _both("Its input", as_text(recorded.args), now)
        else:
            lines += ["Its input differs:", f"  now:      {_excerpt(now, 0)}"]
    return not_on_record(what, lines)


def not_on_record(what: str, lines: list[str]) -> MismatchError:
    return MismatchError("\n".join([f"{NOT_ON_RECORD} {what}.", *lines]))


def tool_calls_in(events: list[ev.Event]) -> dict[str, ToolCall]:
    """The model's call behind each tool result, by the step that carried it out."""
    asked: dict[tuple[str, str | None], ToolCall] = {}
    by_step = {}
    for event in events:
        if not isinstance(event, ev.MessageDone) or event.step is None:
            continue
        path = StepId(event.step).path
        for call in event.message.tool_calls:
            asked[path, call.id] = call
        if (path, event.message.tool_call_id) in asked:
            by_step[event.step] = asked[path, event.message.tool_call_id]
    return by_step


def _events_of(plan: ForkPlan) -> list[ev.Event]:
    return [read_event(each["kind"], each["event"]) for each in plan.events]


def _reasons(nearest: RecordedCall, parts: list[str]) -> list[str]:
    if not parts and nearest.standing == "redo":
        return ["You asked for it to be made again."]
    if not parts:
        return ["Its recorded result cannot be used."]
    return [_CHANGES_IN_WORDS[part] for part in parts if part in _CHANGES_IN_WORDS]


def _request_differences(
    recorded: ModelRequest, now: ModelRequest, parts: list[str]
) -> Iterator[str]:
    if "instruction" in parts:
        yield from _both("Its instruction", recorded.instruction, now.instruction)
    if "tools" in parts:
        yield from _both("Its list of tools", _tool_names(recorded), _tool_names(now))
    if "messages" not in parts:
        return
    for number, (before, after) in enumerate(zip_longest(recorded.messages, now.messages), 1):
        if before is None or after is None or substance_of(before) != substance_of(after):
            yield from _both(f"Its message {number}", _in_words(before), _in_words(after))
            return
    yield "Its messages differ."


def _tool_names(request: ModelRequest) -> str:
    return ", ".join(tool.name for tool in request.tools) or "(none)"


def _in_words(message: Message | None) -> str:
    if message is None:
        return "(none)"
    words = [f"{message.role}:", message.text]
    words += [f"{call.name}({as_text(call.args)})" for call in message.tool_calls]
    words += [attachment.label for attachment in message.attachments]
    return " ".join(filter(None, words))


def _both(what: str, recorded: str, now: str) -> list[str]:
    first = _first_difference(recorded, now)
    return [
        f"{what} differs:",
        f"  recorded: {_excerpt(recorded, first)}",
        f"  now:      {_excerpt(now, first)}",
    ]


def _first_difference(this: str, that: str) -> int:
    for position, (here, there) in enumerate(zip_longest(this, that)):
        if here != there:
            return position
    return 0


def _excerpt(text: str, around: int) -> str:
    start = max(around - _BEFORE, 0)
    end = around + _AFTER
    opening = "…" if start else ""
    closing = "…" if end < len(text) else ""
    return opening + text[start:end].replace("\n", "\\n") + closing
