"""The work of an agent that is used as a tool, of which only the trace has anything.

Its spans are put back into the events that its private session had, and read as any others are.
"""

from collections.abc import Callable
from itertools import pairwise

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, Segment
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.adk.calls import Call
from agent_cockpit.core.sources.adk.conversation import (
    EXIT_LOOP,
    TRANSFER,
    Conversation,
    ModelCall,
)
from agent_cockpit.core.sources.adk.event import AdkEvent, FunctionResponse, Speaker, pick
from agent_cockpit.core.sources.adk.spans import Span
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, string

ExactRequest = Callable[[Span, ModelCall, Conversation], Events]
_NOT_TRACED = "(The trace does not hold this result.)"


class AgentToolRun:
    """This is one call of an agent as a tool, which becomes a child with a session of its own."""

    def __init__(self, span: Span, call: Call, caller: Conversation, request: ExactRequest) -> None:
        self._span = span
        self._call = call
        self._request = request
        segment = Segment("tool", call.request.name, call.request.id)
        self._child = caller.children.adopt(call, call.caller.branch, segment)
        self._conversation = Conversation(self._child)
        self.answer = ""
        """Its last reply so far."""

    def events(self) -> Events:
        span = self._span
        request = self._call.request
        origin = ev.Origin(branch=self._child, author=self._call.caller.author, time=span.start)
        yield ev.ChildStarted(
            branch=self._child, time=span.start, name=request.name, call_id=request.id
        )
        yield from self._conversation.begin_run(span.start, resumed=False)
        brief = Message(f"{span.id}-brief", "user", origin["author"], _brief(request))
        yield self._conversation.note(brief, AdkEvent({"invocationId": span.id}), origin)
        yield from self._below(span, Speaker(self._child, request.name))
        result = self._call.result
        if span.error or (result and result.failed):
            error = result.text if result else span.error
            yield ev.ChildEnded(branch=self._child, time=span.end, ending="failed", result=error)
        else:
            answer = result.text if result else self.answer
            yield ev.ChildEnded(branch=self._child, time=span.end, ending="complete", result=answer)

    def _below(self, above: Span, agent: Speaker) -> Events:
        arms = arms_of(above)
        model_calls = [span for span in above.below if span.kind == "model"]
        next_after = dict(pairwise(model_calls))
        results: dict[Call, FunctionResponse] = {}
        for span in above.below:
            if span.kind == "model":
                yield from self._reply(span, agent)
                calls = self._conversation.calls.open_of(agent)
                results = _results_sent_in(next_after.get(span), calls)
            if span.kind == "tool":
                yield from self._result(span, agent, results)
            elif span.kind == "agent":
                branch = (*agent.branch, *arms.get(span, ()))
                yield from self._below(span, Speaker(branch, span.name))
            else:
                yield from self._below(span, agent)

    def _reply(self, span: Span, agent: Speaker) -> Events:
        parts = [_with_call_id(part, number) for number, part in enumerate(span.reply_parts())]
        reason = span.finish_reason or "STOP"
        fields: JsonObject = {
            "content": {"role": "model", "parts": list(parts)},
            "finishReason": reason,
            "errorCode": span.error or (None if reason == "STOP" else reason),
            "modelVersion": span.model,
        }
        event = self._event(agent, fields)
        event.usage = span.usage
        self.answer = event.text
        id = span.event_id or span.id
        yield from self._conversation.hear(event, id, _origin(agent, span))
        yield from self._request(span, self._conversation.model_calls[id], self._conversation)

    def _result(self, span: Span, agent: Speaker, sent: dict[Call, FunctionResponse]) -> Events:
        open_calls = self._conversation.calls.open_of(agent)
        call = next((each for each in open_calls if each.request.name == span.name), None)
        if call is None:
            return
        result = sent[call].value if call in sent else span.tool_result()
        if any(each.kind == "model" for each in span.walk()):
            inner = AgentToolRun(span, call, self._conversation, self._request)
            yield from inner.events()
            result = result or inner.answer
        if span.error and call not in sent:
            yield from self._conversation.fail_call(call, span.error)
            event = self._event(agent, {"errorCode": span.error})
        else:
            event = self._event(agent, _response_to(call.request, result))
        yield from self._conversation.hear(event, span.id, _origin(agent, span))

    def _event(self, agent: Speaker, fields: JsonObject) -> AdkEvent:
        return AdkEvent({"author": agent.author, "invocationId": self._span.id} | fields)


def arms_of(above: Span) -> dict[Span, Branch]:
    """The way down to each agent right below this span, if some of them ran at the same time."""
    agents = [span for span in above.below if span.kind == "agent"]
    if not any(later.start < earlier.end for earlier, later in pairwise(agents)):
        return {}
    group = Segment("group", above.name)
    return {span: (group, Segment("branch", span.name)) for span in agents}


def _origin(agent: Speaker, span: Span) -> ev.Origin:
    return ev.Origin(branch=agent.branch, author=agent.author, time=span.end)


def _brief(request: ToolCall) -> str:
    return string(request.args.get("request")) or as_text(request.args)


def _with_call_id(part: JsonObject, number: int) -> JsonObject:
    """ADK gives a call its id only after the trace has taken the reply."""
    call = mapping(pick(part, "functionCall"))
    if not call or call.get("id"):
        return part
    return {"functionCall": call | {"id": f"{string(call.get('name'))}_{number}"}}


def _results_sent_in(model_call: Span | None, calls: list[Call]) -> dict[Call, FunctionResponse]:
    """An agent's next request ends with the results of these calls, in their order."""
    request = model_call.request() if model_call else None
    for content in reversed(request.contents if request else []):
        if responses := AdkEvent({"content": content}).responses:
            return dict(zip(calls, responses, strict=True)) if len(calls) == len(responses) else {}
    return {}


def _response_to(call: ToolCall, result: Json) -> JsonObject:
    actions: JsonObject = {}
    if call.name == TRANSFER:
        actions["transferToAgent"] = call.args.get("agent_name")
    elif call.name == EXIT_LOOP:
        actions["escalate"] = True
    elif result is None:
        result = _NOT_TRACED
    response = {"id": call.id, "name": call.name, "response": result}
    return {"content": {"parts": [{"functionResponse": response}]}, "actions": actions}
