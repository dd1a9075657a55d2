"""Adds what only the trace of `adk web` knows: exact requests, and who raised an error."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.sources.adk.agent_tools import AgentToolRun, arms_of
from agent_cockpit.core.sources.adk.conversation import Conversation, ModelCall
from agent_cockpit.core.sources.adk.event import Speaker
from agent_cockpit.core.sources.adk.spans import Span
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.requests import RequestLog


class TraceReader:
    """This matches spans with a conversation, and says of each only what has not been said."""

    def __init__(self) -> None:
        self._requests = RequestLog()
        self._exact: set[str] = set()
        """The ids of the replies whose exact request has been given."""
        self._told: set[str] = set()
        """The ids of the model calls of which anything has been said."""

    def recall(self, event: ev.Event) -> None:
        """Take note of what the journal has."""
        if isinstance(event, ev.ModelCalled | ev.ModelEnded):
            self._told.add(event.message_id)
        if isinstance(event, ev.ModelCalled) and event.basis == "recorded":
            self._exact.add(event.message_id)

    def read(self, top: Span, conversation: Conversation) -> Events:
        for event in self._below(top, conversation, Speaker(conversation.top, "")):
            self.recall(event)
            yield event

    def _below(self, above: Span, conversation: Conversation, agent: Speaker) -> Events:
        arms = arms_of(above)
        reply_id = ""
        for span in above.below:
            if span.kind == "model":
                call = conversation.model_calls.get(span.event_id)
                reply_id = call.reply_id if call else ""
                yield from self._model_call(span, call, conversation, agent)
            if span.kind == "tool":
                yield from self._tool_call(span, reply_id, conversation, agent)
            elif span.kind == "agent":
                by_structure = (*agent.branch, *arms.get(span, ()))
                branch = conversation.last_place.get((span.invocation, span.name), by_structure)
                yield from self._below(span, conversation, Speaker(branch, span.name))
            else:
                yield from self._below(span, conversation, agent)

    def _model_call(
        self, span: Span, call: ModelCall | None, conversation: Conversation, agent: Speaker
    ) -> Events:
        if call is None:
            if span.error and span.event_id and span.event_id not in self._told:
                yield from self._silent_failure(span, conversation, agent)
            return
        if call.reply_id in self._exact:
            return
        yield from self.request(span, call, conversation)
        usage = call.usage or span.usage
        # Some models do not sign their replies, and a price needs the name.
        if usage and not (call.usage and call.usage.model):
            call.usage = replace(usage, model=span.model or None)
            yield ev.ModelEnded(
                **_origin(call.speaker),
                message_id=call.reply_id,
                usage=call.usage,
                error=call.error,
            )

    def request(self, span: Span, call: ModelCall, conversation: Conversation) -> Events:
        if request := span.request():
            yield self._requests.called(
                _origin(call.speaker),
                call.reply_id,
                conversation.sent.read(request.contents, call.speaker, call.log_length),
                instruction=request.instruction,
                tools=request.tools,
                model=span.model,
            )

    def _silent_failure(self, span: Span, conversation: Conversation, agent: Speaker) -> Events:
        """A model raised before its first word. Outside a workflow, no event even names it."""
        id = span.event_id
        reported = conversation.silent_failures[span.invocation, agent.author]
        failure = reported.pop(0) if reported else None
        speaker = failure.speaker if failure else agent
        error = failure.error if failure else span.error
        origin = _origin(speaker)
        is_at_work = any(
            each.speaker == speaker for each in conversation.visits.open_on(speaker.branch)
        )
        needs_visit = failure is None and not is_at_work
        if needs_visit:
            at_start = origin | ev.Origin(time=span.start)
            yield ev.VisitStarted(**at_start, visit_id=id, name=speaker.author)
        # The end comes first, so that the request is not taken for that of a call under way.
        visit_id = failure.visit_id if failure else None
        yield ev.ModelEnded(
            **origin, message_id=id, usage=span.usage, error=error, visit_id=visit_id
        )
        yield from self.request(span, ModelCall(id, speaker, conversation.length()), conversation)
        if needs_visit:
            at_end = origin | ev.Origin(time=span.end)
            yield ev.VisitEnded(**at_end, visit_id=id, ending="failed", error=error)
            yield from conversation.children.end(speaker.branch, "failed", error, origin)

    def _tool_call(
        self, span: Span, reply_id: str, conversation: Conversation, agent: Speaker
    ) -> Events:
        call = conversation.calls.find(span.call_id, reply_id)
        if call is None:
            return
        model_calls = [each.event_id for each in span.walk() if each.kind == "model"]
        if call.child:
            yield from self._below(span, conversation, Speaker(call.child, agent.author))
        elif model_calls and self._told.isdisjoint(model_calls):
            yield from AgentToolRun(span, call, conversation, self.request).events()
        call.is_traced = True
        if span.error:
            yield from conversation.fail_call(call, span.error)


def _origin(speaker: Speaker) -> ev.Origin:
    return ev.Origin(branch=speaker.branch, author=speaker.author)
