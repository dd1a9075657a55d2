"""Recordings of any size, in the shapes that are hardest for each source."""

import json


def _frame(data, event=None):
    head = f"event: {event}\n" if event else ""
    return f"{head}data: {json.dumps(data)}\n\n"


def langgraph_twins(children):
    """Children with one brief and one answer, whose results come in reverse."""

    def update(node, message, event="updates"):
        return _frame({node: {"messages": [message]}}, event)

    arguments = {"description": "Pick one.", "subagent_type": "picker"}
    calls = [{"name": "task", "id": f"call{n}", "args": arguments} for n in range(children)]
    yield _frame({"run_id": "run"}, "metadata")
    yield update("model", {"type": "ai", "id": "asking", "content": "", "tool_calls": calls})
    for n in range(children):
        brief = {"type": "human", "id": f"brief{n}", "content": "Pick one."}
        yield _frame({"messages": [brief]}, f"values|tools:task{n}")
    for n in range(children):
        reply = {"type": "ai", "id": f"reply{n}", "content": "None."}
        yield update("model", reply, f"updates|tools:task{n}")
    for n in reversed(range(children)):
        result = {"type": "tool", "id": f"result{n}", "name": "task", "content": "None."}
        yield update("tools", result | {"tool_call_id": f"call{n}"})
    yield update("model", {"type": "ai", "id": "last", "content": "Done."})


def adk_fan_out(children):
    """Arms that stream side by side, and a summarizer after them."""

    def said(author, branch, is_partial):
        content = {"role": "model", "parts": [{"text": f"{author} is done."}]}
        event = {"id": author, "invocationId": "run", "author": author, "content": content}
        return _frame(event | {"branch": branch, "partial": is_partial})

    for is_partial in (True, False):
        for n in range(children):
            yield said(f"arm{n}", f"arms.arm{n}", is_partial)
    yield said("summarizer", None, False)


def ag_ui_patches(rows):
    """A table in the state, and a patch for each of its rows."""
    run = {"threadId": "thread", "runId": "run"}
    table = [{"id": n, "text": "x" * 50, "done": False} for n in range(rows)]
    yield _frame({"type": "RUN_STARTED"} | run)
    yield _frame({"type": "STATE_SNAPSHOT", "snapshot": {"rows": table}})
    for n in range(rows):
        patch = {"op": "replace", "path": f"/rows/{n}/done", "value": True}
        yield _frame({"type": "STATE_DELTA", "delta": [patch]})
    yield _frame({"type": "RUN_FINISHED"} | run)


def cloudflare_calls(calls):
    """One reply that makes many tool calls, whose results come in reverse."""

    def line(chunk, is_done=False):
        body = json.dumps(chunk) if chunk else ""
        frame = {"type": "cf_agent_use_chat_response", "id": "turn", "body": body, "done": is_done}
        return json.dumps(frame) + "\n"

    yield line({"type": "start", "messageId": "reply"})
    yield line({"type": "start-step"})
    for n in range(calls):
        call = {"toolCallId": f"call{n}", "toolName": "look", "input": {"at": n}}
        yield line({"type": "tool-input-available"} | call)
    for n in reversed(range(calls)):
        yield line({"type": "tool-output-available", "toolCallId": f"call{n}", "output": n})
    yield line({"type": "finish-step"})
    yield line({"type": "finish"})
    yield line(None, is_done=True)


def otel_fan_out(children):
    """Agents that run side by side. As in a real trace, the root's span comes last."""

    def export(number, operation, agent, parent):
        attributes = {"gen_ai.operation.name": operation, "gen_ai.agent.name": agent}
        span = {
            "traceId": f"{1:032x}",
            "spanId": f"{number:016x}",
            "parentSpanId": parent,
            "name": f"{operation} {agent}",
            "startTimeUnixNano": str(10**18 + number),
            "endTimeUnixNano": str(10**18 + 10**9 - number),
            "attributes": [
                {"key": key, "value": {"stringValue": text}} for key, text in attributes.items()
            ],
        }
        return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}) + "\n"

    for n in range(children):
        yield export(children + n + 2, "chat", f"arm{n}", f"{n + 2:016x}")
        yield export(n + 2, "invoke_agent", f"arm{n}", f"{1:016x}")
    yield export(1, "invoke_agent", "root", "")
