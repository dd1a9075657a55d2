"""The shapes in which LangChain asks for a call to be approved, and takes the decision."""

from dataclasses import dataclass

from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    string,
    strings,
)

DECISIONS = "decisions"
"""The human-in-the-loop middleware wants a list, with a decision for each call."""
JS_DECISIONS = "js decisions"
"""The same in LangChain.js, whose keys are in camel case."""
PER_CALL = "per call"
"""The same middleware, with one interrupt and one decision for each call."""
INBOX = "inbox"
"""The older Agent Inbox wants a reply for each request."""

_INBOX_PERMISSIONS = {
    "approve": "allow_accept",
    "edit": "allow_edit",
    "reject": "allow_ignore",
    "respond": "allow_respond",
}
_FLAGS = {
    "approve": "--approve",
    "edit": "--edit",
    "reject": "--deny",
    "respond": "--answer",
}


@dataclass(frozen=True, slots=True)
class GatedCall:
    """This is a call that may not run until the user has decided."""

    shape: str
    name: str
    args: JsonObject
    description: str = ""
    allowed: tuple[str, ...] | None = None
    """None if the interrupt does not say."""
    call_id: str | None = None


def gated_calls(value: Json, response_schema: Json) -> list[GatedCall]:
    """The calls that an interrupt asks about. There are none if it is the graph's own question."""
    fields = mapping(value)
    if actions := mappings(fields.get("action_requests")):
        return _of_batch(DECISIONS, actions, mappings(fields.get("review_configs")))
    if actions := mappings(fields.get("actionRequests")):
        return _of_batch(JS_DECISIONS, actions, mappings(fields.get("reviewConfigs")))
    if fields.get("type") == "tool_approval" and "tool_call_id" in fields:
        return [_call(PER_CALL, fields, _allowed_by_schema(mapping(response_schema)))]
    requests = mappings(value) or [fields]
    return [_of_inbox(each) for each in requests if mapping(each.get("action_request"))]


def _call(shape: str, action: JsonObject, allowed: tuple[str, ...] | None) -> GatedCall:
    return GatedCall(
        shape=shape,
        name=string(action.get("name") or action.get("action")),
        args=mapping(action.get("args") or action.get("arguments")),
        description=string(action.get("description")),
        allowed=allowed,
        call_id=string(action.get("tool_call_id")) or None,
    )


def _of_batch(shape: str, actions: list[JsonObject], configs: list[JsonObject]) -> list[GatedCall]:
    allowed_by_tool = {}
    for config in configs:
        name = string(config.get("action_name") or config.get("actionName"))
        allowed = strings(config.get("allowed_decisions") or config.get("allowedDecisions"))
        allowed_by_tool[name] = tuple(allowed) or None
    return [_call(shape, each, allowed_by_tool.get(string(each.get("name")))) for each in actions]


def _allowed_by_schema(schema: JsonObject) -> tuple[str, ...] | None:
    """The schema is a union told apart by `type`, or else the one decision that is allowed."""
    if only := string(nested(schema, "properties", "type", "const")):
        return (only,)
    return tuple(mapping(nested(schema, "discriminator", "mapping"))) or None


def _of_inbox(request: JsonObject) -> GatedCall:
    config = mapping(request.get("config"))
    allowed = tuple(name for name, key in _INBOX_PERMISSIONS.items() if config.get(key))
    action = request["action_request"] | {"description": request.get("description")}
    return _call(INBOX, action, allowed or None)


def reply_to(call: GatedCall, answer: Answer) -> JsonObject:
    """Raises InputError for a decision that is not allowed, which would kill the thread."""
    decision = _decision_in(answer, call)
    if not _allows(call, decision):
        ways = [f"{each} ({_FLAGS[each]})" for each in call.allowed or () if each in _FLAGS]
        raise InputError(
            f"{call.name} does not allow the decision {decision!r}. It allows: {', '.join(ways)}."
        )
    if call.shape == INBOX:
        return _inbox_reply(decision, call, answer)
    if decision == "edit":
        key = "editedAction" if call.shape == JS_DECISIONS else "edited_action"
        return {"type": decision, key: {"name": call.name, "args": answer.args}}
    if decision != "approve" and answer.text:
        return {"type": decision, "message": answer.text}
    return {"type": decision}


def resume_with(shape: str, replies: list[JsonObject]) -> Json:
    """The value that resumes one interrupt, from the replies to its calls in order."""
    if shape == INBOX:
        return replies
    if shape == PER_CALL:
        return replies[0]
    return {"decisions": replies}


def _allows(call: GatedCall, decision: str) -> bool:
    return call.allowed is None or decision in call.allowed


def _decision_in(answer: Answer, call: GatedCall) -> str:
    if not answer.approve:
        # The Agent Inbox has no other place for a reason.
        can_give_reason = call.shape == INBOX and _allows(call, "respond")
        return "respond" if can_give_reason and answer.text else "reject"
    if answer.args is None:
        return "respond" if answer.text else "approve"
    is_unchanged = answer.args == call.args
    return "approve" if is_unchanged and _allows(call, "approve") else "edit"


def _inbox_reply(decision: str, call: GatedCall, answer: Answer) -> JsonObject:
    if decision == "edit":
        return {"type": "edit", "args": {"action": call.name, "args": answer.args}}
    if decision == "respond":
        return {"type": "response", "args": answer.text}
    return {"type": "accept" if decision == "approve" else "ignore", "args": None}
