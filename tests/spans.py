"""Makes OTLP exports by the GenAI conventions. Times are in seconds."""

import json

from agent_cockpit.core.view.run_view import RunView
from tests.support import report_of


def folded(events):
    view = RunView()
    for event in events:
        view.apply(event)
    return report_of(view)


def span(id, parent, start, end, operation, trace="aa", error=None, **attributes):
    values = {"operation_name": operation} | attributes
    keys = {key: "gen_ai." + key.replace("_", ".") for key in values}
    return {
        "traceId": trace,
        "spanId": id,
        "parentSpanId": parent,
        "name": "any name",
        "startTimeUnixNano": str(int(start * 1e9)),
        "endTimeUnixNano": str(int(end * 1e9)),
        "status": {"code": 2, "message": error} if error else {},
        "attributes": [
            {"key": keys[key], "value": {"stringValue": value}} for key, value in values.items()
        ],
    }


def agent(name, parent, start, end, **more):
    return span(name, parent, start, end, "invoke_agent", agent_name=name, **more)


def chat(id, parent, start, end, asked, said, calls=(), history=(), **more):
    def message(role, text):
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    request = [message(role, text) for role, text in (*history, ("user", asked))]
    reply = message("assistant", said)
    reply["parts"] += [{"type": "tool_call", **call} for call in calls]
    content = {"input_messages": json.dumps(request), "output_messages": json.dumps([reply])}
    return span(id, parent, start, end, "chat", **content, **more)


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


ASKS = {"id": "call_1", "name": "ask", "arguments": {"task": "Find the range."}}
DELEGATION = [
    chat("c1", "lead", 1, 2, "Tides?", "I'll ask.", [ASKS]),
    chat("c2", "scout", 3, 4, "Find the range.", "16 m."),
    agent("scout", "t1", 2.5, 4.5),
    span("t1", "lead", 2.2, 5, "execute_tool", tool_name="ask", tool_call_result="16 m."),
    chat("c3", "lead", 6, 7, "Tides?", "They reach 16 m."),
    agent("lead", "", 0.5, 8, conversation_id="tides"),
]
"""In the order in which an exporter sends them."""
