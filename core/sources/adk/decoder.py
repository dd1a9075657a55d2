"""Turns ADK's events into Cockpit's. ADK marks no start or end, so those are worked out here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.adk.branches import Branches
from agent_cockpit.core.sources.adk.drift import Drift
from agent_cockpit.core.sources.adk.fields import (
    is_model_reply,
    node_path,
    pick,
    read_calls,
    read_responses,
    read_text,
    read_usage,
    result_text,
)
from agent_cockpit.core.sources.adk.requests import CONFIRMATION, FRAMEWORK_CALLS, question
from agent_cockpit.core.sources.adk.sight import Sight
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    mapping,
    mappings,
    seconds,
    string,
    strings,
)

Events = Iterator[ev.Event]


class AdkDecoder(Decoder):
    SOURCE = "adk"

    def __init__(self) -> None:
        super().__init__()
        self._branches = Branches()
        self._invocation = ""
        self._sight, self._drift = Sight(), Drift()
        self._announced: set[Branch] = set()
        self._working: dict[Branch, None] = {}
        self._streaming: dict[tuple[Branch, str], str] = {}
        """By branch and author, the id of the reply under way."""
        self._dead: dict[tuple[Branch, str], str] = {}
        """Replies that an error cut off. A retry replaces them."""
        self._open_calls: dict[str, tuple[Branch, str]] = {}
        self._questions: dict[str, ev.Asked] = {}
        self._task_questions: dict[Branch, ev.Asked] = {}
        self._error: str | None = None
        self._unfinished = self._heard_agent = False
        self._nameless = 0

    @staticmethod
    def recognises(packet: Packet) -> bool:
        data = mapping(packet.data)
        is_event = "author" in data and (
            pick(data, "invocationId") is not None or "actions" in data
        )
        return is_event or "error_details" in data or _is_session(data)

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        data = mapping(packet.data)
        if _is_session(data):
            return list(self._session(data, packet))
        if "author" in data:
            return list(self._event(data, packet))
        if "error" in data:
            started = [] if self.in_run else [self._begin(packet.time, resumed=False)]
            return [*started, *self._end("error", as_text(data["error"]), packet.time)]
        self.skipped["not an event"] += 1
        return ()

    def finish(self, cut: str | None = None) -> Events:
        if not self.in_run:
            return
        if self._streaming:
            cut = cut or "The stream stopped in the middle of a message."
        if cut:
            yield from self._end("aborted", cut)
        elif self._error:
            yield from self._end("error", self._error)
        elif self._questions or self._task_questions:
            # ADK asks only once, though a run may be resumed many times.
            yield from (*self._questions.values(), *self._task_questions.values())
            yield from self._end("interrupted", None)
        elif self._open_calls:
            _, name = next(iter(self._open_calls.values()))
            why = f"The stream stopped before the call to {name!r} had a result."
            yield from self._end("aborted", why)
        elif self._unfinished:
            yield from self._end("aborted", "The stream stopped before the model had replied.")
        else:
            yield from self._end("success", None)

    def _end(self, outcome: ev.Outcome, error: str | None, time: float | None = None) -> Events:
        self.in_run, self._error = False, None
        self._streaming.clear()
        self._dead.clear()
        if outcome != "interrupted":
            for held in (self._working, self._open_calls, self._questions, self._task_questions):
                held.clear()
        yield ev.RunEnded(outcome=outcome, error=error, time=time)

    def _begin(self, time: float | None, *, resumed: bool) -> ev.RunStarted:
        self.in_run, self._heard_agent, self._unfinished = True, False, False
        return ev.RunStarted(time=time, resumed=resumed)

    def _session(self, session: dict[str, Json], packet: Packet) -> Events:
        self.thread, self.root = string(session.get("id")), string(pick(session, "appName"))
        for event in mappings(session["events"]):
            yield from self._event(event, replace(packet, text=as_text(event)))
        yield ev.Recapped(values=mapping(session.get("state")))

    def _event(self, event: dict[str, Json], packet: Packet) -> Events:
        author, time = string(event.get("author")), packet.time or seconds(event.get("timestamp"))
        self._nameless += not event.get("id")
        id = string(event.get("id")) or f"event-{self._nameless}"
        origin = ev.Origin(
            branch=self._branches.parse(string(event.get("branch"))),
            author=author,
            time=time,
            frame=packet.line,
            raw=packet.text,
        )
        if rewound := string(pick(event, "actions", "rewindBeforeInvocationId")):
            yield from self.finish()
            yield ev.Forked(time=time, dropped=self._sight.rewind(rewound))
        else:
            yield from self._enter_run(event, time)
            yield from self._announce(origin)
            if drifted := self._drift.check(event, id, origin):
                yield drifted
            if event.get("partial"):
                yield from self._partial(event, id, origin)
                return
            yield from self._final(event, id, origin)
        if delta := mapping(pick(event, "actions", "stateDelta")):
            yield ev.StateUpdated(time=time, frame=packet.line, values=delta)
        if event.get("id"):
            yield ev.Progress(time=time, mark=id)  # By this a later attach finds where to go on.

    def _enter_run(self, event: dict[str, Json], time: float | None) -> Events:
        """A run begins with the user's message or, as streams omit that, a new invocation."""
        invocation = string(pick(event, "invocationId"))
        answers = [id for id, _, _ in read_responses(event) if id in self._questions]
        from_user = event.get("author") == "user" and bool(answers or not [*read_responses(event)])
        is_new = invocation != self._invocation and bool(invocation and self._invocation)
        if not self.in_run or from_user or (is_new and self._heard_agent):
            yield from self.finish()
            resumed = bool(answers or self._task_questions or not (from_user or is_new))
            yield self._begin(time, resumed=resumed and bool(self._invocation))
            for asked in self._task_questions.values():
                yield ev.Answered(time=time, question_id=asked.question_id, answer="answered")
            self._task_questions.clear()
            if not resumed:
                self._questions.clear()
                self._open_calls.clear()
        self._invocation = invocation or self._invocation
        self._heard_agent |= not from_user
        self._unfinished |= from_user

    def _announce(self, origin: ev.Origin) -> Events:
        branch = origin["branch"]
        for length, segment in enumerate(branch, 1):
            if segment.kind == "tool" and (child := branch[:length]) not in self._announced:
                self._announced.add(child)
                of_child = origin | ev.Origin(branch=child, author=None)
                yield ev.ChildStarted(**of_child, name=segment.name, call_id=segment.id)

    def _partial(self, event: dict[str, Json], id: str, origin: ev.Origin) -> Events:
        speaker = origin["branch"], origin["author"] or ""
        if speaker not in self._streaming:
            self._sight.begin_reply(speaker)
            yield from self._spoke(origin)
        # Older releases give each chunk an id of its own.
        id = self._streaming.setdefault(speaker, id)
        text, thinking = read_text(event)
        yield ev.Delta(**origin, message_id=id, text=text, thinking=thinking)

    def _spoke(self, origin: ev.Origin) -> Events:
        """An agent begins a reply, so what it asked is answered and its fan-outs have ended."""
        branch = origin["branch"]
        self._error = None
        self._task_questions.pop(branch, None)
        if dead := self._dead.pop((branch, origin["author"] or ""), None):
            yield ev.MessageRetracted(**origin, message_id=dead)
        for asked in [each for each in self._questions.values() if each.branch == branch]:
            yield from self._answered(asked.question_id, "answered", origin)
        if any(len(child) > len(branch) for child in self._working):
            busy = [*(b for b, _ in self._streaming), *(b for b, _ in self._open_calls.values())]
            busy += [asked.branch for asked in self._questions.values()]
            for child in [c for c in self._working if c != branch and is_within(c, branch)]:
                if child[-1].kind != "tool" and not any(is_within(b, child) for b in busy):
                    yield from self._ended(origin | ev.Origin(branch=child), "complete", "")
        for length, segment in enumerate(branch, 1):
            if segment.kind != "group":
                self._working[branch[:length]] = None

    def _final(self, event: dict[str, Json], id: str, origin: ev.Origin) -> Events:
        branch, author = origin["branch"], origin["author"] or ""
        text, thinking = read_text(event)
        calls = read_calls(event)
        own_calls = tuple(call for call in calls if call.name not in FRAMEWORK_CALLS)
        code = string(pick(event, "errorCode"))
        if text or thinking or own_calls or (not code and (branch, author) in self._streaming):
            yield from self._reply(event, id, own_calls, origin)
        for call in calls:
            if call.id in strings(pick(event, "longRunningToolIds")):
                asked = self._questions[call.id] = question(call, origin)
                yield asked
        yield from self._results(event, id, origin)
        output = event.get("output")
        if output is not None and not event.get("content"):
            *_, node = author, *node_path(event)
            yield self._said(Message(id, "tool", node, result_text(output)), event, origin)
        if code == "INVOCATION_ABORTED":
            yield from self._end("aborted", ev.CANCELLED, origin["time"])
        elif code:
            yield from self._failed(f"{code}: {string(pick(event, 'errorMessage'))}", origin)
        elif output is not None and pick(event, "nodeInfo", "outputFor"):
            self._unfinished = False
            yield from self._ended(origin, "complete", result_text(output))

    def _reply(
        self, event: dict[str, Json], id: str, calls: tuple[ToolCall, ...], origin: ev.Origin
    ) -> Events:
        branch, author = origin["branch"], origin["author"] or ""
        text, thinking = read_text(event)
        if author == "user":
            yield self._said(Message(id, "user", author, text), event, origin)
            return
        streamed = next((key for key, open_id in self._streaming.items() if open_id == id), None)
        if streamed or (branch, author) in self._streaming:
            id = self._streaming.pop(streamed or (branch, author))
        if streamed or is_model_reply(event):
            stamped = streamed[0] if streamed else branch
            ran_on = self._drift.where_it_ran(event, stamped, author)
            yield self._sight.request(event, id, origin | ev.Origin(branch=stamped), ran_on)
        if streamed and streamed[0] != branch:
            yield ev.MessageMoved(**origin, message_id=id, source=streamed[0])
            if not calls:
                yield from self._ended(origin | ev.Origin(branch=streamed[0]), "complete", text)
        yield from self._spoke(origin)
        self._unfinished = False
        for call in calls:
            self._branches.call_ids.add(call.id)
            self._open_calls[call.id] = branch, call.name
        usage = read_usage(event)
        if text or thinking or calls:
            message = Message(id, "assistant", author, text, thinking, calls, usage=usage)
            yield self._said(message, event, origin)
        else:
            yield ev.DeltasEnded(**origin, message_id=id, usage=usage)
        if calls:
            return
        if branch and branch[-1].id == pick(event, "isolationScope"):
            # A task agent ends by a call, so a plain reply is a question for the user.
            asked = ev.Asked(**origin, question_id=id, question=text, kind="question")
            self._task_questions[branch] = asked
        else:
            yield from self._ended(origin, "complete", text)

    def _results(self, event: dict[str, Json], id: str, origin: ev.Origin) -> Events:
        actions = event.get("actions")
        placeholders = {
            *mapping(pick(actions, "requestedToolConfirmations")),
            *mapping(pick(actions, "requestedAuthConfigs")),
        }
        for number, (call_id, name, value) in enumerate(read_responses(event)):
            if name == CONFIRMATION:
                verdict = "approved" if mapping(value).get("confirmed") else "denied"
                yield from self._answered(call_id, verdict, origin)
            if name in FRAMEWORK_CALLS or call_id in placeholders:
                yield from self._answered(call_id, "answered", origin)
                continue
            for asked in [each for each in self._questions.values() if each.call_id == call_id]:
                # A long-running tool's first response only says that it has begun.
                if asked.kind == "approval" or origin["author"] == "user":
                    yield from self._answered(asked.question_id, "answered", origin)
            branch, _ = self._open_calls.pop(call_id, (origin["branch"], name))
            failed = bool(mapping(value).get("error"))
            result = Message(
                f"{id}-{number}" if number else id,
                "tool",
                name,
                result_text(value),
                tool_call_id=call_id,
                failed=failed,
            )
            yield self._said(result, event, origin | ev.Origin(branch=branch))
            ends_turn = pick(actions, "skipSummarization") or pick(actions, "escalate")
            self._unfinished = not (ends_turn or name == "exit_loop")
            for child in [c for c in self._working if any(s.id == call_id for s in c)]:
                del self._working[child]
                self._task_questions.pop(child, None)

    def _said(self, message: Message, event: dict[str, Json], origin: ev.Origin) -> ev.Event:
        if message.text or message.tool_calls or message.role == "tool":
            self._sight.store(message, event, origin)
        return ev.MessageDone(**origin, message=message)

    def _answered(self, id: str, answer: str, origin: ev.Origin) -> Events:
        if self._questions.pop(id, None):
            yield ev.Answered(time=origin["time"], question_id=id, answer=answer)

    def _ended(self, origin: ev.Origin, ending: ev.Ending, result: str) -> Events:
        """Provisional: a sequence, a loop or a later turn may reopen the branch."""
        if branch := origin["branch"]:
            self._working.pop(branch, None)
            yield ev.ChildEnded(**origin, ending=ending, result=result)

    def _failed(self, error: str, origin: ev.Origin) -> Events:
        """The node may be retried, so this ends the run only if nothing follows."""
        branch, self._error = origin["branch"], error.removesuffix(": ")
        for speaker in [each for each in self._streaming if each[0] == branch]:
            self._dead[speaker] = self._streaming.pop(speaker)
        yield from self._ended(origin, "failed", self._error)


def _is_session(data: dict[str, Json]) -> bool:
    return isinstance(data.get("events"), list) and pick(data, "appName") is not None
