"""AG-UI's interrupts as questions, and the user's answers as the fields of the next request.

A question that came from LangGraph has a `form`, and is answered as LangGraph expects.
"""

from collections.abc import Sequence
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    nested,
    string,
    typed_value,
)
from agent_cockpit.core.sources.langgraph import interrupts as langgraph
from agent_cockpit.core.sources.live.answers import AnsweredQuestion


def questions(interrupt: JsonObject, call: ToolCall | None, origin: ev.Origin) -> list[ev.Asked]:
    """For an interrupt in a run's outcome. `call` is the one that it names, if that is known."""
    from_langgraph = mapping(nested(interrupt, "metadata", "langgraph"))
    if "raw" not in from_langgraph:
        return [_question(interrupt, call, origin)]
    id = string(interrupt.get("id"))
    schema = interrupt.get("responseSchema")
    asked = langgraph.questions_of(id, from_langgraph["raw"], origin, schema)
    return [replace(each, form=mapping(each.form) | {"has_outcome": True}) for each in asked]


def _question(interrupt: JsonObject, call: ToolCall | None, origin: ev.Origin) -> ev.Asked:
    call_id = string(interrupt.get("toolCallId")) or None
    schema = mapping(interrupt.get("responseSchema"))
    asked = ev.Asked(
        **origin,
        question_id=string(interrupt.get("id")),
        question=string(interrupt.get("message")) or string(interrupt.get("reason")),
        kind="question",
        call_id=call_id,
    )
    if _is_approval(schema, call_id):
        args = call.args if call else {}
        return replace(asked, kind="approval", args=args, decisions=_decisions(schema))
    if schema:
        return replace(asked, question=f"{asked.question} (as {as_text(schema)})")
    return asked


def _decisions(schema: JsonObject) -> tuple[str, ...] | None:
    """A server that takes edits says so in its schema. Any other would run the call as it is."""
    if not schema:
        return None
    if "editedArgs" in mapping(schema.get("properties")):
        return ("approve", "edit", "reject")
    return ("approve", "reject")


def _is_approval(schema: JsonObject, call_id: str | None) -> bool:
    if schema:
        return "approved" in mapping(schema.get("properties"))
    return call_id is not None


def hinted_questions(event: JsonObject, origin: ev.Origin) -> list[ev.Asked]:
    """For the CUSTOM event by which ag-ui-langgraph reports an interrupt.

    It has an id only if the adapter's raw events are on.
    """
    value = event.get("value")
    if isinstance(value, str):
        value = typed_value(value)
    return langgraph.questions_of(string(nested(event, "rawEvent", "id")), value, origin)


def resume_fields(answers: Sequence[AnsweredQuestion]) -> JsonObject:
    if not all(given.asked.form for given in answers):
        return {"resume": [_resume_entry(given) for given in answers]}
    values = langgraph.resume_values(answers)
    # ag-ui-langgraph fails on a `resume` with two entries, and by default gives no outcome.
    if len(values) == 1 and nested(answers[0].asked.form, "has_outcome"):
        id, payload = values.popitem()
        return {"resume": [{"interruptId": id, "status": "resolved", "payload": payload}]}
    return {"forwardedProps": {"command": {"resume": langgraph.resume_argument(answers)}}}


def _resume_entry(given: AnsweredQuestion) -> JsonObject:
    asked = given.asked
    answer = given.answer
    payload: Json
    if asked.kind == "approval":
        payload = {"approved": answer.approve}
        if answer.args is not None and answer.args != asked.args:
            _require_editable(asked)
            payload["editedArgs"] = answer.args
    elif answer.approve:
        payload = typed_value(answer.text)
    else:
        return {"interruptId": asked.question_id, "status": "cancelled"}
    return {"interruptId": asked.question_id, "status": "resolved", "payload": payload}


def _require_editable(asked: ev.Asked) -> None:
    if asked.decisions is not None and "edit" not in asked.decisions:
        raise InputError("The server takes no edit of this call. Approve it or deny it.")


def is_answer(request: JsonObject) -> bool:
    """Whether a run's input goes on from a pause."""
    return bool(request.get("resume")) or "command" in mapping(request.get("forwardedProps"))
