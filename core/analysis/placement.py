"""Why a message or a child is where it is."""

from contextlib import suppress

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.wording import status_words
from agent_cockpit.core.branch import key_of
from agent_cockpit.core.classifier import classify
from agent_cockpit.core.formats.json import as_text, parse_json
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.view.causes import SYNCS
from agent_cockpit.core.view.streams import Child, Evidence
from agent_cockpit.core.view.transcript import Entry

Reasons = list[tuple[str, str]]
"""Each under a heading."""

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
    whose = "the parent's" if classify(cause) is None else "that child's"
    if isinstance(cause, ev.MessageMoved):
        source = key_of(cause.source) or "the root"
        rule = f"It was written on {source}, and a node re-stamped it onto this branch."
    elif isinstance(cause, SYNCS):
        rule = f"It came in {whose} own state, which may also take in a child's messages."
    elif classify(cause) is None:
        rule = "Its event has no branch, so it is the parent's."
    else:
        rule = "Its event has a branch, and any branch means a child."
    return [("Rule", rule), *_of_event(cause)]


def why_child(child: Child) -> Reasons:
    reasons = [("Rule", f"An event on or below its branch made it a child. {_KINDS[child.kind]}")]
    if child.kind == "tool":
        call = f"{child.call.request.name} ({child.call_id}). " if child.call else ""
        reasons.append(("Its call", call + _EVIDENCE[child.evidence]))
    why = "Nothing has said that it ended" if child.status == "running" else child.ended_by
    reasons.append(("Status", f"{status_words(child)}. {why}."))
    return [*reasons, ("Branch", child.key), *_of_event(child.cause)[1:]]


def _of_event(event: ev.Event) -> Reasons:
    line = f" at line {event.frame}" if event.frame else ""
    branch = "Branch", key_of(event.branch) or "none: the root"
    if raw := event.raw:
        with suppress(ValueError):  # A long one has been cut.
            raw = as_text(parse_json(raw), indent=2)
        return [branch, (f"Raw event{line}", raw)]
    heading = f"{type(event).__name__} event, as Cockpit records it"
    return [branch, (heading, as_text(as_stored(event), indent=2))]
