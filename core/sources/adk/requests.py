"""What an ADK run waits for: confirmations, input, and the results of long-running tools."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.sources.adk.fields import pick, read_call
from agent_cockpit.core.sources.decoding.loose_json import mapping, string, typed_value

CONFIRMATION = "adk_request_confirmation"
FRAMEWORK_CALLS = (CONFIRMATION, "adk_request_input", "adk_request_credential")
_STOCK_HINT = "Please approve or reject the tool call"


def question(call: ToolCall, origin: ev.Origin) -> ev.Asked:
    form = {"function": call.name}
    if call.name == CONFIRMATION:
        original = read_call(pick(call.args, "originalFunctionCall"))
        hint = string(pick(call.args, "toolConfirmation", "hint"))
        return ev.Asked(
            **origin,
            question_id=call.id,
            question=f"Run {original.name}? {'' if hint.startswith(_STOCK_HINT) else hint}".strip(),
            kind="approval",
            args=original.args,
            call_id=original.id,
            form=form,
        )
    if call.name == "adk_request_credential":
        # With no kind, Cockpit takes no answer: a credential must not pass through the journal.
        text = "A tool needs a credential. Give it in the app that serves this agent."
        return ev.Asked(**origin, question_id=call.id, question=text)
    if call.name in FRAMEWORK_CALLS:
        payload = call.args.get("payload")
        text = string(call.args.get("message")) or "The workflow needs your input."
        text += "" if payload is None else f" {as_text(payload)}"
    else:
        text = f"What is the result of {call.name} {as_text(call.args)}?"
    return ev.Asked(
        **origin, question_id=call.id, question=text, kind="question", call_id=call.id, form=form
    )


def answer_part(asked: ev.Asked, answer: Answer) -> Json:
    """The part of a user's message that answers this question."""
    function = mapping(asked.form).get("function")
    if function is None:  # A task agent takes its answer as an ordinary message.
        return {"text": answer.text or "No."}
    if function == CONFIRMATION:
        if answer.args is not None:
            raise InputError("ADK cannot run a call with other arguments. Approve or deny it.")
        response: Json = {"confirmed": answer.approve}
    elif not answer.approve:
        response = {"error": answer.text or "The user declined."}
    else:
        value = typed_value(answer.text)
        response = value if isinstance(value, dict) else {"result": answer.text}
    return {"functionResponse": {"id": asked.question_id, "name": function, "response": response}}
