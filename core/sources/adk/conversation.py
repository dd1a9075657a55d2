"""What the events of one ADK session say, and what they leave open."""

from collections import defaultdict
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, Removal, Role, ToolCall, Usage
from agent_cockpit.core.sources.adk.branches import BranchNames
from agent_cockpit.core.sources.adk.calls import Call, Calls
from agent_cockpit.core.sources.adk.children import WorkingChildren
from agent_cockpit.core.sources.adk.drift import DriftDetector
from agent_cockpit.core.sources.adk.event import AdkEvent, FunctionResponse, Speaker, result_text
from agent_cockpit.core.sources.adk.log import Logged, SessionLog
from agent_cockpit.core.sources.adk.questions import (
    CONFIRMATION,
    FRAMEWORK_CALLS,
    WaitingQuestions,
)
from agent_cockpit.core.sources.adk.sent import SentMessages
from agent_cockpit.core.sources.adk.sight import Sight
from agent_cockpit.core.sources.adk.subtrees import Subtrees, lineage
from agent_cockpit.core.sources.adk.timing import StartTimes
from agent_cockpit.core.sources.adk.visits import Visit, Visits
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import nested

TRANSFER = "transfer_to_agent"
EXIT_LOOP = "exit_loop"
OUTSIDERS = ("user", "system")
"""Authors that are no agent, and so take no turn."""


@dataclass(slots=True)
class ModelCall:
    """This is a model call that the session has shown, or has begun to."""

    reply_id: str
    speaker: Speaker
    log_length: int
    """How long the session's log was when it began."""
    usage: Usage | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """This is a visit that ended in an error."""

    speaker: Speaker
    visit_id: str
    error: str


class Conversation:
    """A conversation is the session of the parent, or the private one of an agent used as a tool.

    It knows nothing of where runs begin and end. Its decoder tells it.
    """

    def __init__(self, top: Branch = ROOT) -> None:
        self.top = top
        self.calls = Calls()
        self.children = WorkingChildren(self.calls, top)
        self.questions = WaitingQuestions()
        self.visits = Visits()
        self.start_times = StartTimes()
        self._log = SessionLog()
        self.sent = SentMessages(self._log)
        self.model_calls: dict[str, ModelCall] = {}
        """By the id of each event that is a reply or its first chunk."""
        self.streaming: dict[Speaker, ModelCall] = {}
        self.failures: Subtrees[Failure] = Subtrees()
        """Those after which nobody has gone on, on their branch or above it."""
        self.replies_due: Subtrees[Branch] = Subtrees()
        """The branches where a model has yet to reply to a result."""
        self.finished_calls: list[Call] = []
        """Those that have had their result, until the decoder takes them."""
        self.last_place: dict[tuple[str, str], Branch] = {}
        """By invocation and agent, the branch of its latest visit."""
        self.silent_failures: defaultdict[tuple[str, str], list[Failure]] = defaultdict(list)
        """By invocation and agent, those that came from neither a reply nor a tool."""
        self._replying: Subtrees[Speaker] = Subtrees()
        self._branches = BranchNames()
        self._sight = Sight(self._log)
        self._drift = DriftDetector()

    def branch_of(self, event: AdkEvent) -> Branch:
        return self.children.place(self._branches.parse(event.branch_name))

    def begin_run(self, time: float | None, *, resumed: bool) -> Events:
        self.start_times.begin_run(time)
        self.questions.begin_run()
        yield from self.questions.settle_task_agents(time)
        if not resumed:
            self._drop_open_work()

    def end_run(self, outcome: ev.Outcome) -> Events:
        for visit in self.visits.all_open():
            if not visit.has_spoken:
                yield from self.visits.end(visit, ev.Origin())
        self.streaming.clear()
        self._replying.clear()
        self.failures.clear()
        self.replies_due.clear()
        if outcome != "interrupted":
            self._drop_open_work()

    def _drop_open_work(self) -> None:
        self.children.clear()
        self.calls.close_all()
        self.questions.clear()
        self.visits.clear()

    def length(self) -> int:
        return len(self._log.all)

    # Each kind of event.

    def hear(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        """An event of a run, by the user or an agent."""
        if event.is_partial and Speaker.of(origin) in self.streaming:
            yield self._delta(event, origin)
            return
        self._log.hear(event)
        if event.is_bookkeeping:
            return
        # A node may have re-stamped a reply since its chunks streamed.
        streamed = self.model_calls.get(id)
        works_on = streamed.speaker.branch if streamed else origin["branch"]
        began = origin | ev.Origin(time=self.start_times.hear(works_on, origin["time"]))
        yield from self.children.announce(began)
        if drifted := self._drift.check(event, id, origin):
            yield drifted
        visit = None
        if event.author not in OUTSIDERS:
            yield from self._enter_visit(event, id, on_branch(began, works_on))
            visit = self.visits.find(event, works_on)
        if event.is_partial:
            yield from self._first_chunk(event, id, origin)
            return  # The session keeps nothing of it.
        yield from self._content(event, id, origin, visit)
        yield from self.writes(event, origin)
        yield from self._directions(event, origin)
        yield from self._ending(event, id, origin, visit)

    def writes(self, event: AdkEvent, origin: ev.Origin) -> Events:
        """All agents of a session share one state, which is the parent's."""
        if event.state_delta:
            by_writer = origin | ev.Origin(branch=ROOT, author=event.writer)
            yield ev.StateUpdated(**by_writer, values=event.state_delta, writer=origin["branch"])
        yield from self.artifacts(event, origin)

    def artifacts(self, event: AdkEvent, origin: ev.Origin) -> Events:
        for name, version in event.artifacts.items():
            by_writer = origin | ev.Origin(author=event.writer)
            yield ev.ArtifactSaved(**by_writer, name=name, version=version)

    def rewind(self, event: AdkEvent, origin: ev.Origin) -> Events:
        self._drop_open_work()
        dropped = self._log.rewind(event.rewinds_to)
        # An arm that earlier turns used too stays where it is, so it is told what it loses.
        yield from _removals([each for each in dropped if each.speaker.branch], "rewound", origin)
        on_root = tuple(each.message.id for each in dropped if not each.speaker.branch)
        yield ev.Forked(time=origin["time"], dropped=on_root)
        for summary in dropped:
            for each in self._log.restore(summary):
                yield ev.Recapped(branch=each.speaker.branch, messages=(each.message,))

    def compact(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        compaction = event.compaction
        assert compaction is not None
        origin = origin | ev.Origin(branch=ROOT, author="compaction")
        message = Message(
            id, "system", "compaction", compaction.text, usage=event.usage, is_summary=True
        )
        summary = self._log.add(message, event, Speaker.of(origin))
        self._sight.add(summary)
        yield from _removals(self._log.summarize(compaction, summary), "summarized", origin)
        yield ev.MessageDone(**origin, message=message)
        if event.usage is None:
            yield ev.Spent(**origin, usage=None)

    def note(self, message: Message, event: AdkEvent, origin: ev.Origin) -> ev.MessageDone:
        """Add a whole message to the session."""
        # Thoughts alone reach no later request.
        if message.text or message.tool_calls or message.role == "tool":
            self._sight.add(self._log.add(message, event, Speaker.of(origin)))
        return ev.MessageDone(**origin, message=message)

    def _content(self, event: AdkEvent, id: str, origin: ev.Origin, visit: Visit | None) -> Events:
        responses = event.responses
        for number, response in enumerate(responses):
            message_id = f"{id}-{number}" if number else id
            yield from self._response(response, event, message_id, origin)
        if responses:
            id = f"{id}-text"  # ADK may add a tool's result again, as text.
        if event.author in OUTSIDERS or event.role == "system":
            if event.text:
                role: Role = "user" if event.author == "user" else "system"
                yield self.note(Message(id, role, event.author, event.text), event, origin)
        elif self._is_reply(event, origin):
            yield from self._reply(event, id, origin, visit)
        waiting = event.long_running_calls
        for call in waiting:
            if call.name not in FRAMEWORK_CALLS:
                yield ev.CallLeftToClient(**origin, call_id=call.id)
        yield from self.questions.ask(waiting, id, origin)
        if event.output is not None and not event.has_content:
            node = event.node_names[-1] if event.node_names else event.author
            yield self.note(Message(id, "tool", node, result_text(event.output)), event, origin)

    def _directions(self, event: AdkEvent, origin: ev.Origin) -> Events:
        if event.transfer_target:
            call_id = _call_that_only_directs(event, TRANSFER)
            target = event.transfer_target
            yield ev.Directed(**origin, action="transfer", target=target, call_id=call_id)
        if event.escalates:
            self.replies_due.clear()  # The other arms of the loop are cancelled.
            call_id = _call_that_only_directs(event, EXIT_LOOP)
            yield ev.Directed(**origin, action="exit_loop", call_id=call_id)

    # Where visits and children begin and end.

    def _enter_visit(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        branch = origin["branch"]
        visit = self.visits.find(event, branch)
        is_afterword = not event.says_something and self.visits.has_just_ended(event, branch)
        if visit is None and not is_afterword:
            yield from self._end_earlier_work(origin)
            visit = Visit(id, Speaker(branch, event.writer), event.node_path)
            call = self.children.call_of(branch)
            given = self._input_of(event, branch, call)
            yield from self.visits.start(visit, given, call.visit_id if call else None, origin)
            self.last_place[event.invocation, event.writer] = branch
            self.children.note_work(branch)
        if visit and event.says_something:
            visit.has_spoken = True
            if not event.is_failure:
                self.failures.discard_within(branch)

    def _input_of(self, event: AdkEvent, branch: Branch, call: Call | None) -> Json:
        """None for an agent that was given only the conversation so far."""
        is_first = self.visits.is_first_on(branch)
        if call:
            return call.request.args if is_first else None
        prompt = self._log.prompt_of(event.invocation)
        if is_first and prompt and prompt.position == self.length() - 1:
            return prompt.message.text
        nodes = event.node_names
        is_workflows_node = event.is_node_output or event.writer != event.author
        if is_workflows_node and nodes[1:] == [event.writer]:
            return self._sight.node_input(event, branch)
        return None

    def _end_earlier_work(self, origin: ev.Origin) -> Events:
        """Someone begins on this branch, so those before it and its fan-outs have ended."""
        branch = origin["branch"]
        for arm in self.children.arms_below(branch):
            if not self._is_busy(arm):
                yield from self._end_idle_visits(on_branch(origin, arm))
                yield from self.children.end(arm, "complete", "", origin)
        yield from self._end_idle_visits(origin)

    def _end_idle_visits(self, origin: ev.Origin) -> Events:
        for visit in self.visits.open_on(origin["branch"]):
            if visit.speaker not in self.streaming and not self.calls.open_of(visit.speaker):
                yield from self.visits.end(visit, origin)

    def _is_busy(self, branch: Branch) -> bool:
        is_working = self._replying.any_within(branch) or self.calls.open.any_within(branch)
        return is_working or self.questions.any_within(branch)

    def _ending(self, event: AdkEvent, id: str, origin: ev.Origin, visit: Visit | None) -> Events:
        if visit is None:
            return
        if event.is_failure:
            yield from self._fail(event, origin, visit)
            return
        branch = visit.speaker.branch
        has_output = event.output is not None and event.is_node_output
        is_last_word = _is_last_word(event)
        if is_last_word and branch and event.scope and branch[-1].id == event.scope:
            # A task agent ends by a call, so a plain reply of its own asks the user.
            asked = ev.Asked(**origin, question_id=id, question=event.text, kind="question")
            self.questions.by_task_agent[branch] = asked
            return
        leaves = event.transfer_target or event.ends_turn
        if has_output or is_last_word or (leaves and not event.held_call_ids):
            yield from self.visits.end(visit, origin)
        if has_output or is_last_word:
            self.replies_due.discard_within(branch)
            result = result_text(event.output) if has_output else event.text
            for child in dict.fromkeys([branch, origin["branch"]]):
                yield from self.children.end(child, "complete", result, origin)

    def _fail(self, event: AdkEvent, origin: ev.Origin, visit: Visit) -> Events:
        """The node may be retried, or a sequence go on, so this ends no run by itself."""
        speaker = visit.speaker
        error = event.error
        if dying := self._stop_streaming(speaker):
            dying.error = error
            yield ev.ModelEnded(**origin, message_id=dying.reply_id, error=error)
        calls = self.calls.open_of(speaker)
        for call in calls:
            self.calls.close(call)
        # Of several calls, only the trace says which one raised.
        if len(calls) == 1:
            yield from self.fail_call(calls[0], error)
        failure = Failure(speaker, visit.id, error)
        self.failures.add(failure, speaker.branch)
        if not (dying or calls or event.is_model_reply):
            self.silent_failures[event.invocation, speaker.author].append(failure)
        self.replies_due.discard_within(speaker.branch)
        yield from self.visits.end(visit, origin, error)
        yield from self.children.end(speaker.branch, "failed", error, origin)

    def fail_call(self, call: Call, error: str) -> Events:
        if call.result is None and not call.has_raised:
            call.has_raised = True
            caller = call.caller
            yield ev.CallFailed(
                branch=caller.branch, author=caller.author, call_id=call.request.id, error=error
            )

    def fail_sole_call(self, error: str) -> Events:
        """The server has raised. On an arm, a sibling may have done so before its first word."""
        calls = self.calls.open.within(ROOT)
        if len(calls) == 1 and calls[0].caller.branch == ROOT and not self.questions.all():
            yield from self.fail_call(calls[0], error)

    # Replies.

    def _first_chunk(self, event: AdkEvent, id: str, origin: ev.Origin) -> Events:
        speaker = Speaker.of(origin)
        call = ModelCall(id, speaker, self.length())
        self.model_calls[id] = call
        self.streaming[speaker] = call
        self._replying.add(speaker, speaker.branch)
        yield from self._begins_to_speak(origin)
        yield self._delta(event, origin)

    def _delta(self, event: AdkEvent, origin: ev.Origin) -> ev.Delta:
        # Older releases give each chunk an id of its own, so the first one's is used.
        reply_id = self.streaming[Speaker.of(origin)].reply_id
        return ev.Delta(**origin, message_id=reply_id, text=event.text, thinking=event.thinking)

    def _stop_streaming(self, speaker: Speaker) -> ModelCall | None:
        self._replying.discard(speaker)
        return self.streaming.pop(speaker, None)

    def _begins_to_speak(self, origin: ev.Origin) -> Events:
        branch = origin["branch"]
        self.questions.by_task_agent.pop(branch, None)
        self.replies_due.discard_within(branch)
        for above in lineage(branch):
            self.replies_due.discard(above)  # As after a transfer to a parallel agent.
        self.children.note_work(branch)
        for asked in self.questions.ended_by_reply_of(Speaker.of(origin)):
            # A call that was approved or denied has had its result by now.
            verdict = "passed over" if asked.kind == "approval" else "answered"
            yield from self.questions.settle(asked.question_id, origin["time"], verdict)
            if call := self.calls.find_open(asked.call_id or "", branch):
                self.calls.close(call)

    def _is_reply(self, event: AdkEvent, origin: ev.Origin) -> bool:
        if event.text or event.thinking or event.is_model_reply or _own_calls(event):
            return True
        return Speaker.of(origin) in self.streaming and not event.error_code

    def _reply(self, event: AdkEvent, id: str, origin: ev.Origin, visit: Visit | None) -> Events:
        here = Speaker.of(origin)
        began_as = self.model_calls[id].speaker if id in self.model_calls else here
        streamed = self._stop_streaming(began_as)
        call = streamed or ModelCall(id, here, self.length())
        call.usage = event.usage
        self.model_calls[id] = call
        id = call.reply_id
        ran_at = on_branch(origin, call.speaker.branch)
        if streamed or event.is_model_reply:
            ran_on = self._drift.where_it_ran(event, call.speaker.branch)
            yield self._sight.request(event, id, ran_at, ran_on, call.log_length)
        if call.speaker.branch != here.branch:
            yield ev.MessageMoved(**origin, message_id=id, source=call.speaker.branch)
        yield from self._begins_to_speak(origin)
        calls = _own_calls(event)
        for each in calls:
            self._branches.call_ids.add(each.id)
            self.calls.add(Call(each, here, id, visit.id if visit else ""))
        if event.text or event.thinking or calls:
            message = Message(
                id=id,
                role="assistant",
                author=event.author,
                text=event.text,
                thinking=event.thinking,
                tool_calls=calls,
                usage=event.usage,
                cutoff=event.cutoff,
            )
            yield self.note(message, event, origin)
        elif event.is_failure:
            call.error = event.error
            yield ev.ModelEnded(**ran_at, message_id=id, usage=event.usage, error=event.error)
        elif streamed:
            yield ev.DeltasEnded(**origin, message_id=id, usage=event.usage, cutoff=event.cutoff)
        else:
            yield ev.ModelEnded(**origin, message_id=id, usage=event.usage)

    # Responses to calls.

    def _response(
        self, response: FunctionResponse, event: AdkEvent, message_id: str, origin: ev.Origin
    ) -> Events:
        time = origin["time"]
        if response.name == CONFIRMATION:
            verdict = "approved" if nested(response.value, "confirmed") else "denied"
            yield from self.questions.settle(response.call_id, time, verdict)
        elif response.name in FRAMEWORK_CALLS:
            yield from self.questions.settle(response.call_id, time)
        elif response.call_id not in event.held_call_ids:
            yield from self._tool_result(response, event, message_id, origin)

    def _tool_result(
        self, response: FunctionResponse, event: AdkEvent, message_id: str, origin: ev.Origin
    ) -> Events:
        call = self.calls.find_open(response.call_id, origin["branch"])
        if call:
            origin = on_branch(origin, call.caller.branch)
        branch = origin["branch"]
        yield from self.questions.settle_by_result(
            response.call_id, branch, origin["time"], from_user=event.author == "user"
        )
        result = Message(
            id=message_id,
            role="tool",
            author=response.name,
            text=result_text(response.value),
            tool_call_id=response.call_id,
            failed=_is_error(response.value),
        )
        yield self.note(result, event, origin)
        if event.ends_turn or response.name == EXIT_LOOP:
            self.replies_due.discard(branch)
        else:
            self.replies_due.add(branch, branch)
        if call:
            self._finish_call(call, result)

    def _finish_call(self, call: Call, result: Message) -> None:
        call.result = result
        self.calls.close(call)
        self.finished_calls.append(call)
        if call.child:
            self.children.forget(call.child)
            self.questions.by_task_agent.pop(call.child, None)
            self.replies_due.discard_within(call.child)


def _own_calls(event: AdkEvent) -> tuple[ToolCall, ...]:
    return tuple(call for call in event.calls if call.name not in FRAMEWORK_CALLS)


def _is_last_word(event: AdkEvent) -> bool:
    """A reply with no call ends its agent's turn."""
    if event.calls or event.responses or not event.is_last_word:
        return False
    return bool(event.text) or event.is_model_reply


def _is_error(result: Json) -> bool:
    """As ADK, MCP and the tools of ADK's own manual each say so."""
    has_error = nested(result, "error") or nested(result, "isError")
    return bool(has_error) or nested(result, "status") == "error"


def _call_that_only_directs(event: AdkEvent, tool: str) -> str | None:
    """A call of ADK's own tool, or of one that has nothing else to show for itself."""
    responses = event.responses
    for response in responses:
        if response.name == tool:
            return response.call_id
    if len(responses) == 1 and not result_text(responses[0].value or None):
        return responses[0].call_id
    return None


def _removals(gone: list[Logged], why: Removal, origin: ev.Origin) -> Events:
    by_branch: defaultdict[Branch, list[str]] = defaultdict(list)
    for each in gone:
        by_branch[each.speaker.branch].append(each.message.id)
    for branch, ids in by_branch.items():
        yield ev.MessagesRemoved(**on_branch(origin, branch), message_ids=tuple(ids), why=why)
