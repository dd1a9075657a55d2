"""The shapes of AG-UI 1.0: its events, its messages and the input of a run."""

from agent_cockpit.core.sources.ag_ui.shapes import Choice, Items, Record, Shape, Word

VERSION = "1.0"

Fields = dict[str, Shape]

_TAG: Fields = {"subagentRunId": str}
_METADATA: Fields = {"metadata": dict}
_SEALED: Fields = {"encryptedValue": str}

_SOURCE = Choice(
    "type",
    {
        "data": Record({"value": str, "mimeType": str}),
        "url": Record({"value": str}, {"mimeType": str}),
        "file": Record({"value": str}, {"mimeType": str, "provider": str}),
    },
)
_MEDIA = Record({"source": _SOURCE}, {"id": str, "metadata": object})
_PART = Choice(
    "type",
    {
        "text": Record({"text": str}, {"id": str, "metadata": object}),
        "image": _MEDIA,
        "audio": _MEDIA,
        "video": _MEDIA,
        "document": _MEDIA,
        "binary": Record(is_open=True),  # Media of any kind, before 1.0.
    },
)
_CONTENT = Items(_PART, may_be_text=True)
_CALL = Record(
    {"id": str, "function": Record({"name": str, "arguments": str})},
    {"type": Word(("function",))} | _SEALED | _METADATA,
)


def _message(required: Fields, optional: Fields) -> Record:
    return Record({"id": str, **required}, optional | _TAG | _METADATA)


_NAMED: Fields = {"name": str, **_SEALED}
MESSAGES = Items(
    Choice(
        "role",
        {
            "developer": _message({"content": str}, _NAMED),
            "system": _message({"content": str}, _NAMED),
            "user": _message({"content": _CONTENT}, _NAMED),
            "assistant": _message({}, {"content": str, "toolCalls": Items(_CALL), **_NAMED}),
            "tool": _message({"content": _CONTENT, "toolCallId": str}, {"error": str, **_SEALED}),
            "reasoning": _message({"content": str}, _SEALED),
            "activity": _message({"content": dict, "activityType": str}, {}),
        },
    )
)

_WITH_VALUE = Record({"path": str, "value": object}, is_open=True)
_WITH_SOURCE = Record({"path": str, "from": str}, is_open=True)
_PATCH = Items(
    Choice(
        "op",
        {
            "add": _WITH_VALUE,
            "replace": _WITH_VALUE,
            "test": _WITH_VALUE,
            "move": _WITH_SOURCE,
            "copy": _WITH_SOURCE,
            "remove": Record({"path": str}, is_open=True),
        },
    )
)

CONTEXT = Items(Record({"description": str, "value": str}))
_TOOL = Record({"name": str, "description": str}, {"parameters": object, **_METADATA})
_ANSWER = Record(
    {"interruptId": str, "status": Word(("resolved", "cancelled"))},
    {"payload": object, **_METADATA},
)
GIVEN_FIELDS: Fields = {
    "messages": MESSAGES,
    "state": object,
    "tools": Items(_TOOL),
    "context": CONTEXT,
    "forwardedProps": object,
    "resume": Items(_ANSWER),
    "parentRunId": str,
}
"""Those of a run's input that a user may give."""
_IDS: Fields = {"threadId": str, "runId": str}
_INPUT = Record({**_IDS, "messages": MESSAGES}, {"protocolVersion": str, **GIVEN_FIELDS})

_INTERRUPT = Record(
    {"id": str, "reason": str},
    {"message": str, "toolCallId": str, "responseSchema": dict, "expiresAt": str}
    | _TAG
    | _METADATA,
)
_RUN_OUTCOME = Choice(
    "type",
    {
        "success": Record({}, {"pendingToolCallIds": Items(str)}),
        "interrupt": Record({"interrupts": Items(_INTERRUPT, may_be_empty=False)}),
        "cancelled": Record(),
    },
)
_SUBAGENT_OUTCOME = Choice(
    "type", {"success": Record(), "suspended": Record({}, {"interruptIds": Items(str)})}
)
_COUNTS: Fields = {
    "provider": str,
    "model": str,
    "inputTokens": int,
    "outputTokens": int,
    "totalTokens": int,
    "reasoningTokens": int,
    "cachedInputTokens": int,
    "cacheWriteInputTokens": int,
}
_USAGE = Items(Record({}, _COUNTS))
_SPEAKER: Fields = {"role": Word(("developer", "system", "assistant", "user")), "name": str}


def _of_run(required: Fields, **optional: Shape) -> Record:
    common: Fields = {"type": str, "timestamp": int, "rawEvent": object}
    return Record(required, optional | common | _METADATA)


def _of_agent(required: Fields, **optional: Shape) -> Record:
    return _of_run(required, **optional, **_TAG)


_ID: Fields = {"messageId": str}
_CALL_ID: Fields = {"toolCallId": str}
EVENTS = {
    "RUN_STARTED": _of_run(_IDS, protocolVersion=str, parentRunId=str, input=_INPUT),
    "RUN_FINISHED": _of_run(_IDS, result=object, outcome=_RUN_OUTCOME, usage=_USAGE),
    "RUN_ERROR": _of_run({"message": str}, code=str, usage=_USAGE),
    "STEP_STARTED": _of_agent({"stepName": str}),
    "STEP_FINISHED": _of_agent({"stepName": str}),
    "TEXT_MESSAGE_START": _of_agent(_ID, **_SPEAKER),
    "TEXT_MESSAGE_CONTENT": _of_agent({**_ID, "delta": str}),
    "TEXT_MESSAGE_END": _of_agent(_ID),
    "TEXT_MESSAGE_CHUNK": _of_agent({}, delta=str, **_ID, **_SPEAKER),
    "TOOL_CALL_START": _of_agent({**_CALL_ID, "toolCallName": str}, parentMessageId=str),
    "TOOL_CALL_ARGS": _of_agent({**_CALL_ID, "delta": str}),
    "TOOL_CALL_END": _of_agent(_CALL_ID),
    "TOOL_CALL_CHUNK": _of_agent({}, delta=str, toolCallName=str, parentMessageId=str, **_CALL_ID),
    "TOOL_CALL_RESULT": _of_agent({**_ID, **_CALL_ID, "content": _CONTENT}, role=Word(("tool",))),
    "REASONING_START": _of_agent(_ID),
    "REASONING_END": _of_agent(_ID),
    "REASONING_MESSAGE_START": _of_agent({**_ID, "role": Word(("reasoning",))}),
    "REASONING_MESSAGE_CONTENT": _of_agent({**_ID, "delta": str}),
    "REASONING_MESSAGE_END": _of_agent(_ID),
    "REASONING_MESSAGE_CHUNK": _of_agent({}, delta=str, **_ID),
    "REASONING_ENCRYPTED_VALUE": _of_agent({"subtype": str, "entityId": str, **_SEALED}),
    "STATE_SNAPSHOT": _of_agent({"snapshot": object}),
    "STATE_DELTA": _of_agent({"delta": _PATCH}),
    "MESSAGES_SNAPSHOT": _of_run({"messages": MESSAGES}),
    "ACTIVITY_SNAPSHOT": _of_agent({**_ID, "activityType": str, "content": dict}, replace=bool),
    "ACTIVITY_DELTA": _of_agent({**_ID, "activityType": str, "patch": _PATCH}),
    "SUBAGENT_STARTED": _of_run(
        {**_TAG, "name": str},
        description=str,
        parentSubagentRunId=str,
        parentToolCallId=str,
        parentMessageId=str,
    ),
    "SUBAGENT_FINISHED": _of_run(_TAG, result=object, outcome=_SUBAGENT_OUTCOME),
    "SUBAGENT_ERROR": _of_run({**_TAG, "message": str}, code=str),
    "RAW": _of_agent({"event": object}, source=str),
    "CUSTOM": _of_agent({"name": str, "value": object}),
    # Before 1.0, these stood for the reasoning events, and had no ids.
    "THINKING_START": _of_run({}, title=str),
    "THINKING_END": _of_run({}),
    "THINKING_TEXT_MESSAGE_START": _of_run({}),
    "THINKING_TEXT_MESSAGE_CONTENT": _of_run({"delta": str}),
    "THINKING_TEXT_MESSAGE_END": _of_run({}),
}
