"""Turns ADK's events into Cockpit's. ADK marks no start or end, so those are worked out here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.adk.branches import BranchNames
from agent_cockpit.core.sources.adk.children import WorkingChildren
from agent_cockpit.core.sources.adk.drift import DriftDetector
from agent_cockpit.core.sources.adk.event import (
    AdkEvent,
    FunctionResponse,
    Speaker,
    pick,
    result_text,
)
from agent_cockpit.core.sources.adk.questions import (
    CONFIRMATION,
    FRAMEWORK_CALLS,
    WaitingQuestions,
)
from agent_cockpit.core.sources.adk.sight import SessionLog
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet, on_branch
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    mappings,
    nested,
    seconds,
    string,
)


@dataclass(frozen=True, slots=True)
class _UnansweredCall:
    branch: Branch
    name: str


class AdkDecoder(Decoder):
    """This decoder reads a stream or a saved session, and judges runs by what is left open."""

    SOURCE = "adk"

    def __init__(self) -> None:
        super().__init__()
        self._branches = BranchNames()
        self._children = WorkingChildren()
        self._questions = WaitingQuestions()
        self._log = SessionLog()
        self._drift = DriftDetector()
        self._invocation = ""
        self._streaming: dict[Speaker, str] = {}
        """The id of each reply under way."""
        self._dead_replies: dict[Speaker, str] = {}
        """The ids of replies that an error cut off. A retry replaces them."""
        self._open_calls: dict[str, _UnansweredCall] = {}
        self._error: str | None = None
        """The last error, unless an agent has spoken since."""
        self._reply_is_due = False
        """Whether a model has yet to reply to the last message or result."""
        self._agent_has_spoken = False
        self._ids_made_up = 0

    @staticmethod
    def recognises(packet: Packet) -> bool:
        data = mapping(packet.data)
        return _is_event(data) or _is_session(data) or "error_details" in data

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        data = mapping(packet.data)
        if _is_session(data):
            return list(self._session(data, packet))
        if "author" in data:
            return list(self._event(AdkEvent(data), packet))
        if "error" in data:
            return list(self._server_error(as_text(data["error"]), packet.time))
        self.skipped["not an event"] += 1
        return ()

    # Where runs begin and end.

    def finish(self, cut: str | None = None) -> Events:
        if not self.in_run:
            return
        if cut:
            yield self._end("aborted", cut)
        elif self._streaming:
            yield self._end("aborted", "The stream stopped in the middle of a message.")
        elif self._error:
            yield self._end("error", self._error)
        elif waiting := self._questions.all():
            yield from waiting  # ADK asks only once, though a run may be resumed many times.
            yield self._end("interrupted")
        elif self._open_calls:
            call = next(iter(self._open_calls.values()))
            why = f"The stream stopped before the call to {call.name!r} had a result."
            yield self._end("aborted", why)
        elif self._reply_is_due:
            yield self._end("aborted", "The stream stopped before the model had replied.")
        else:
            yield self._end("success")

    def _begin(self, time: float | None, *, resumed: bool) -> ev.RunStarted:
        self.in_run = True
        self._agent_has_spoken = False
        self._reply_is_due = False
        return ev.RunStarted(time=time, resumed=resumed)

    def _end(
        self, outcome: ev.Outcome, error: str | None = None, time: float | None = None
    ) -> ev.RunEnded:
        self.in_run = False
        self._error = None
        self._streaming.clear()
        self._dead_replies.clear()
        if outcome != "interrupted":
            self._children.clear()
            self._open_calls.clear()
            self._questions.clear()
        return ev.RunEnded(outcome=outcome, error=error, time=time)

    def _server_error(self, error: str, time: float | None) -> Events:
        if not self.in_run:
            yield self._begin(time, resumed=False)
        yield self._end("error", error, time)

    def _enter_run(self, event: AdkEvent, time: float | None) -> Events:
        """A run begins with the user's message or, as streams omit that, a new invocation."""
        responses = event.responses
        is_answer = any(each.call_id in self._questions.by_call for each in responses)
        from_user = event.author == "user" and (is_answer or not responses)
        has_both_ids = bool(self._invocation and event.invocation)
        is_new_invocation = has_both_ids and event.invocation != self._invocation
        if not self.in_run or from_user or (is_new_invocation and self._agent_has_spoken):
            yield from self.finish()
            answers_something = is_answer or bool(self._questions.by_task_agent)
            resumed = answers_something or not (from_user or is_new_invocation)
            # The first run that is seen has none before it to go on with.
            yield self._begin(time, resumed=resumed and bool(self._invocation))
            yield from self._questions.settle_task_agents(time)
            if not resumed:
                self._questions.clear()
                self._open_calls.clear()
        self._invocation = event.invocation or self._invocation
        if from_user:
            self._reply_is_due = True
        else:
            self._agent_has_spoken = True

    # What each event says.

    def _session(self, session: JsonObject, packet: Packet) -> Events:
        self.thread = string(session.get("id"))
        self.root = string(pick(session, "appName"))
        for raw in mappings(session["events"]):
            yield from self._event(AdkEvent(raw), replace(packet, text=as_text(raw)))
        yield ev.Recapped(values=mapping(session.get("state")))

    def _event(self, event: AdkEvent, packet: Packet) -> Events:
        id = event.id or self._make_up_id()
        time = packet.time or seconds(event.timestamp)
        origin = ev.Origin(
            branch=self._branches.parse(event.branch_name),
            author=event.author,
            time=time,
            frame=packet.line,
            raw=packet.text,
        )
        if event.rewinds_to:
            yield from self.finish()
            yield ev.Forked(time=time, dropped=self._log.rewind(event.rewinds_to))
        else:
            yield from self._enter_run(event, time)
            yield from self._children.announce(origin)
            if drifted := self._drift.check(event, id, origin):
                yield drifted
            if event.is_partial:
                yield from self._partial(event, id, origin)
                return  # The session keeps nothing of it.
            yield from self._final(event, id, origin)
        if event.state_delta:
            yield ev.StateUpdated(time=time, frame=packet.line, values=event.state_delta)
        if event.id:
            yield ev.Progress(time=time, mark=id)  # By this a later attach finds where to go on.

    def _make_up_id(self) -> str:
        self._ids_made_up += 1
        return f"event-{self._ids_made_up}"

    def _partial(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        speaker = Speaker.of(origin)
        if speaker not in self._streaming:
            self._log.begin_reply(speaker)
            yield from self._begins_to_speak(origin)
        # Older releases give each chunk an id of its own.
        reply_id = self._streaming.setdefault(speaker, id)
        yield ev.Delta(**origin, message_id=reply_id, text=event.text, thinking=event.thinking)

    def _final(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        own_calls = tuple(call for call in event.calls if call.name not in FRAMEWORK_CALLS)
        closes_a_reply = Speaker.of(origin) in self._streaming and not event.error_code
        if event.text or event.thinking or own_calls or closes_a_reply:
            if event.author == "user":
                yield self._message(Message(id, "user", event.author, event.text), event, origin)
            else:
                yield from self._reply(event, id, own_calls, origin)
        for call in event.calls:
            if call.id in event.long_running_call_ids:
                yield self._questions.ask(call, origin)
        for number, response in enumerate(event.responses):
            message_id = f"{id}-{number}" if number else id
            yield from self._response(response, event, message_id, origin)
        if event.output is not None and not event.has_content:
            node = event.node_names[-1] if event.node_names else event.author
            yield self._message(Message(id, "tool", node, result_text(event.output)), event, origin)
        yield from self._ending(event, origin)

    def _ending(self, event: AdkEvent, origin: ev.Origin) -> Events:
        """An error or a node's output ends its branch."""
        branch = origin["branch"]
        if event.error_code == "INVOCATION_ABORTED":
            yield self._end("aborted", ev.CANCELLED, origin["time"])
        elif event.error_code:
            # The node may be retried, so this ends the run only if nothing follows.
            self._error = event.error
            for speaker in list(self._streaming):
                if speaker.branch == branch:
                    self._dead_replies[speaker] = self._streaming.pop(speaker)
            yield from self._children.end(branch, "failed", event.error, origin)
        elif event.output is not None and event.is_node_output:
            self._reply_is_due = False
            yield from self._children.end(branch, "complete", result_text(event.output), origin)

    def _message(self, message: Message, event: AdkEvent, origin: ev.Origin) -> ev.MessageDone:
        # Thoughts alone reach no later request.
        if message.text or message.tool_calls or message.role == "tool":
            self._log.add(message, event, origin)
        return ev.MessageDone(**origin, message=message)

    # Replies.

    def _begins_to_speak(self, origin: ev.Origin) -> Events:
        """An agent begins a reply, so what it asked is answered and its fan-outs have ended."""
        branch = origin["branch"]
        self._error = None
        if dead_reply := self._dead_replies.pop(Speaker.of(origin), None):
            yield ev.MessageRetracted(**origin, message_id=dead_reply)
        self._questions.by_task_agent.pop(branch, None)
        yield from self._questions.settle_on_branch(branch, origin["time"])
        if arms := self._children.arms_below(branch):
            busy = self._busy_branches()
            for arm in arms:
                if not any(is_within(each, arm) for each in busy):
                    yield from self._children.end(arm, "complete", "", origin)
        self._children.note_work(branch)

    def _busy_branches(self) -> list[Branch]:
        replying = [speaker.branch for speaker in self._streaming]
        calling = [call.branch for call in self._open_calls.values()]
        asking = [asked.branch for asked in self._questions.by_call.values()]
        return replying + calling + asking

    def _reply(
        self, event: AdkEvent, id: str, calls: tuple[ToolCall, ...], origin: ev.Origin
    ) -> Events:
        branch = origin["branch"]
        text = event.text
        # A node may have re-stamped the reply since its chunks streamed.
        streamed_by = self._speaker_of_reply(id)
        speaker = streamed_by or Speaker.of(origin)
        id = self._streaming.pop(speaker, id)
        if streamed_by or event.is_model_reply:
            ran_on = self._drift.where_it_ran(event, speaker.branch)
            yield self._log.request(event, id, on_branch(origin, speaker.branch), ran_on)
        if speaker.branch != branch:
            yield ev.MessageMoved(**origin, message_id=id, source=speaker.branch)
            if not calls:
                yield from self._children.end(speaker.branch, "complete", text, origin)
        yield from self._begins_to_speak(origin)
        self._reply_is_due = False
        for call in calls:
            self._branches.call_ids.add(call.id)
            self._open_calls[call.id] = _UnansweredCall(branch, call.name)
        if text or event.thinking or calls:
            message = Message(
                id, "assistant", event.author, text, event.thinking, calls, usage=event.usage
            )
            yield self._message(message, event, origin)
        else:
            yield ev.DeltasEnded(**origin, message_id=id, usage=event.usage)
        if not calls:
            yield from self._last_word(event, id, origin)

    def _speaker_of_reply(self, id: str) -> Speaker | None:
        for speaker, reply_id in self._streaming.items():
            if reply_id == id:
                return speaker
        return None

    def _last_word(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        """A reply with no call ends a child. A task agent ends by a call, so its reply asks."""
        branch = origin["branch"]
        if branch and event.scope and branch[-1].id == event.scope:
            asked = ev.Asked(**origin, question_id=id, question=event.text, kind="question")
            self._questions.by_task_agent[branch] = asked
        else:
            yield from self._children.end(branch, "complete", event.text, origin)

    # Responses to calls.

    def _response(
        self, response: FunctionResponse, event: AdkEvent, message_id: str, origin: ev.Origin
    ) -> Events:
        time = origin["time"]
        if response.name == CONFIRMATION:
            verdict = "approved" if nested(response.value, "confirmed") else "denied"
            yield from self._questions.settle(response.call_id, time, verdict)
        elif response.name in FRAMEWORK_CALLS or response.call_id in event.held_call_ids:
            yield from self._questions.settle(response.call_id, time)
        else:
            yield from self._tool_result(response, event, message_id, origin)

    def _tool_result(
        self, response: FunctionResponse, event: AdkEvent, message_id: str, origin: ev.Origin
    ) -> Events:
        call_id = response.call_id
        from_user = event.author == "user"
        yield from self._questions.settle_by_result(call_id, origin["time"], from_user=from_user)
        if call := self._open_calls.pop(call_id, None):
            origin = on_branch(origin, call.branch)
        result = Message(
            id=message_id,
            role="tool",
            author=response.name,
            text=result_text(response.value),
            tool_call_id=call_id,
            failed=bool(nested(response.value, "error")),
        )
        yield self._message(result, event, origin)
        self._reply_is_due = not event.ends_turn and response.name != "exit_loop"
        for child in self._children.end_call(call_id):
            self._questions.by_task_agent.pop(child, None)


def _is_event(data: JsonObject) -> bool:
    return "author" in data and (pick(data, "invocationId") is not None or "actions" in data)


def _is_session(data: JsonObject) -> bool:
    return isinstance(data.get("events"), list) and pick(data, "appName") is not None
