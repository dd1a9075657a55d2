"""Why a message or a child is where it is."""

import json
from dataclasses import fields
from typing import Any, NamedTuple

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.wording import status_words
from agent_cockpit.core.branch import key_of
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.formats.json import Json, as_text, parse_json
from agent_cockpit.core.view.causes import SYNCS
from agent_cockpit.core.view.streams import Child, Evidence
from agent_cockpit.core.view.transcript import Entry


class Reason(NamedTuple):
    heading: str
    text: str


Reasons = list[Reason]

_EVIDENCE = {
    Evidence.NONE: "No call is known to have started it.",
    Evidence.OLDEST_OPEN_CALL: "A guess: that was the oldest call with no child.",
    Evidence.CONTAINED_TEXT: "A guess: its input and an argument of that call overlap.",
    Evidence.EQUAL_TEXT: "A guess: its input equals an argument of that call.",
    Evidence.EQUAL_RESULT: "A guess: its last reply equals that call's result.",
    Evidence.RESULT_NAMES_CHILD: "Exact: the call's result names the task that ran this child.",
    Evidence.CHILD_NAMES_CALL: "Exact: the source names that call for this child.",
}
_KINDS = {
    "branch": "It is an arm of a fan-out, or a branch that a node opened.",
    "subgraph": "It is a graph that ran as a node, so no call can claim it.",
    "tool": "It runs inside a tool call.",
    "retained": "It is a retained agent, which keeps its history between calls.",
}


def why_message(entry: Entry) -> Reasons:
    cause = entry.cause
    return [
        Reason("Rule", _rule_that_placed(cause)),
        Reason("Branch", key_of(cause.branch) or "none: the root"),
        _event_itself(cause),
    ]


def why_child(child: Child) -> Reasons:
    rule = f"It is a child, as it works apart from the main conversation. {_KINDS[child.kind]}"
    reasons = [Reason("Rule", rule)]
    if child.kind == "tool":
        call = f"{child.call.request.name} ({child.call_id}). " if child.call else ""
        reasons.append(Reason("Its call", call + _EVIDENCE[child.evidence]))
    reasons.append(Reason("Status", f"{status_words(child)}. {_why_its_status(child)}."))
    reasons.append(Reason("Branch", child.key))
    reasons.append(_event_itself(child.cause))
    return reasons


def _why_its_status(child: Child) -> str:
    if child.detail == "waiting":
        return "It has asked you something, and cannot go on until you answer"
    if child.detail == "queued":
        return "Its model call waits for a free slot"
    if child.status == "running":
        return "It has begun, and nothing in the record says that it has ended"
    if child.status == "error" and child.result:
        return f"{child.ended_by}. The cause: {child.result.rstrip('.')}"
    return child.ended_by or "A new message came before its question was answered"


def _rule_that_placed(cause: ev.Event) -> str:
    is_parents = classify(cause) is None
    if isinstance(cause, ev.MessageMoved):
        former = key_of(cause.source) or "the root"
        return f"It was written on {former}, and a node re-stamped it onto this branch."
    if isinstance(cause, SYNCS):
        whose = "the parent's" if is_parents else "that child's"
        return f"It came in {whose} own state, which may also take in a child's messages."
    if is_parents:
        return "It was said in the main conversation, and not on any child's branch."
    return "It was said on a branch of its own, so it stays out of the main conversation."


def _event_itself(event: ev.Event) -> Reason:
    if event.raw:
        heading = f"Raw event at line {event.frame}" if event.frame else "Raw event"
        return Reason(heading, _indented(event.raw))
    text = json.dumps(event, default=_fields_that_are_set, ensure_ascii=False, indent=2)
    return Reason(f"{type(event).__name__} event, as Cockpit records it", text)


def _indented(raw: str) -> str:
    try:
        return as_text(parse_json(raw), indent=2)
    except ValueError:
        return raw  # A long one has been cut.


def _fields_that_are_set(record: Any) -> dict[str, Json]:
    """Of an event, or of a message or call inside one."""
    shown = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if field.repr and value != field.default:
            shown[field.name] = value
    return shown
