"""AG-UI's interrupts as questions, and the user's answers as the fields of the next request.

A question that came from LangGraph has a `form`, and is answered as LangGraph expects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import as_text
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


def question(interrupt: JsonObject, calls: Mapping[str, ToolCall], origin: ev.Origin) -> ev.Asked:
    """For an interrupt in a run's outcome. `calls` are those that have streamed, by id."""
    id = string(interrupt.get("id"))
    from_langgraph = mapping(nested(interrupt, "metadata", "langgraph"))
    if "raw" in from_langgraph:
        asked = langgraph.question(id, from_langgraph["raw"], origin)
        return replace(asked, form=mapping(asked.form) | {"has_outcome": True})
    call_id = string(interrupt.get("toolCallId")) or None
    text = string(interrupt.get("message")) or string(interrupt.get("reason"))
    schema = mapping(interrupt.get("responseSchema"))
    if _is_approval(schema, call_id):
        call = calls.get(call_id or "")
        args = call.args if call else {}
        return ev.Asked(
            **origin, question_id=id, question=text, kind="approval", args=args, call_id=call_id
        )
    if schema:
        text = f"{text} (as {as_text(schema)})"
    return ev.Asked(**origin, question_id=id, question=text, kind="question", call_id=call_id)


def _is_approval(schema: JsonObject, call_id: str | None) -> bool:
    if schema:
        return "approved" in mapping(schema.get("properties"))
    return call_id is not None


def hinted_question(event: JsonObject, origin: ev.Origin) -> ev.Asked:
    """For the CUSTOM event by which ag-ui-langgraph reports an interrupt, with no id."""
    value = event.get("value")
    if isinstance(value, str):
        value = typed_value(value)
    return langgraph.question("", value, origin)


def resume_fields(answers: Sequence[AnsweredQuestion]) -> JsonObject:
    if _needs_langgraph_command(answers):
        command = {"resume": langgraph.resume_argument(answers)}
        return {"forwardedProps": {"command": command}}
    return {"resume": [_resume_entry(given) for given in answers]}


def _needs_langgraph_command(answers: Sequence[AnsweredQuestion]) -> bool:
    """ag-ui-langgraph fails on a `resume` with two entries, and by default gives no ids."""
    forms = [mapping(given.asked.form) for given in answers]
    if not all(forms):
        return False
    return len(forms) > 1 or not forms[0].get("has_outcome")


def _resume_entry(given: AnsweredQuestion) -> JsonObject:
    asked = given.asked
    answer = given.answer
    if asked.form:
        payload = langgraph.resume_value(asked, answer)
    elif asked.kind == "approval":
        payload = {"approved": answer.approve}
        if answer.args is not None:
            payload["editedArgs"] = answer.args
    elif answer.approve:
        payload = typed_value(answer.text)
    else:
        return {"interruptId": asked.question_id, "status": "cancelled"}
    return {"interruptId": asked.question_id, "status": "resolved", "payload": payload}
