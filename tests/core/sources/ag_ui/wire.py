"""Builds AG-UI streams by hand."""

import json

from tests.core.sources.replaying import data_frames

IDS = {"threadId": "thread", "runId": "run"}
STARTED = {"type": "RUN_STARTED", "protocolVersion": "1.0", **IDS}
FINISHED = {"type": "RUN_FINISHED", **IDS}


def event(type, **fields):
    return {"type": type, **fields}


def run_of(*events, **ending):
    return data_frames(STARTED, *events, FINISHED | ending)


def failed_run_of(*events, **ending):
    return data_frames(STARTED, *events, event("RUN_ERROR", message="It broke.", **ending))


def started(name, **fields):
    return event("SUBAGENT_STARTED", subagentRunId=name, name=name, **fields)


def finished(name, **fields):
    return event("SUBAGENT_FINISHED", subagentRunId=name, **fields)


def step(name, *events, **tag):
    return [
        event("STEP_STARTED", stepName=name, **tag),
        *events,
        event("STEP_FINISHED", stepName=name, **tag),
    ]


def says(id, text, family="TEXT", **opening):
    return [
        event(f"{family}_MESSAGE_START", messageId=id, **opening),
        event(f"{family}_MESSAGE_CONTENT", messageId=id, delta=text),
        event(f"{family}_MESSAGE_END", messageId=id),
    ]


def thinks(id, text):
    return says(id, text, "REASONING", role="reasoning")


def calls(id, name, arguments="{}", **opening):
    return [
        event("TOOL_CALL_START", toolCallId=id, toolCallName=name, **opening),
        event("TOOL_CALL_ARGS", toolCallId=id, delta=arguments),
        event("TOOL_CALL_END", toolCallId=id),
    ]


def result(id, call_id, content="done"):
    return event("TOOL_CALL_RESULT", messageId=id, toolCallId=call_id, content=content)


def snapshot(*messages):
    return event("MESSAGES_SNAPSHOT", messages=messages)


def message(id, role, content, **fields):
    return {"id": id, "role": role, "content": content, **fields}


def call(id, name, **args):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}


def langgraph_state(**values):
    """A snapshot by which ag-ui-langgraph gives itself away."""
    held = {"type": "human", "id": "u", "content": "hi", "additional_kwargs": {}}
    return event("STATE_SNAPSHOT", snapshot={"messages": [held], **values})
