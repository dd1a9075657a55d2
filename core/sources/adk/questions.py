"""What an ADK run waits for: confirmations, input, and the results of long-running tools."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.sources.adk.event import Speaker, pick, read_call
from agent_cockpit.core.sources.adk.subtrees import Subtrees
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import nested, string, typed_value
from agent_cockpit.core.sources.live.batches import BatchPlace

CONFIRMATION = "adk_request_confirmation"
_INPUT = "adk_request_input"
_CREDENTIAL = "adk_request_credential"
FRAMEWORK_CALLS = (CONFIRMATION, _INPUT, _CREDENTIAL)
"""ADK asks the user by calling these. They are no tools of the agent's."""
_STOCK_HINT = "Please approve or reject the tool call"


class WaitingQuestions:
    """These are the questions of a session that have had no answer yet."""

    def __init__(self) -> None:
        self.by_call: dict[str, ev.Asked] = {}
        """Those asked by a call, by its id. A response to that call answers one."""
        self.by_task_agent: dict[Branch, ev.Asked] = {}
        """Those that a task agent asked in a plain reply. The user's next message answers them."""
        self._ids: Subtrees[str] = Subtrees()
        self._asked_in_this_run: set[str] = set()

    def all(self) -> list[ev.Asked]:
        return [*self.by_call.values(), *self.by_task_agent.values()]

    def any_within(self, branch: Branch) -> bool:
        return self._ids.any_within(branch)

    def begin_run(self) -> None:
        self._asked_in_this_run.clear()

    def clear(self) -> None:
        self.by_call.clear()
        self.by_task_agent.clear()
        self._ids.clear()

    def ask(self, calls: list[ToolCall], event_id: str, origin: ev.Origin) -> Events:
        for number, call in enumerate(calls, 1):
            asked = _question(call, origin)
            if len(calls) > 1 and asked.form:
                # ADK goes on at the first answer, and never runs the calls that had none.
                asked.form |= BatchPlace(event_id, number, call.name).as_form()
            self.by_call[call.id] = asked
            self._ids.add(call.id, asked.branch)
            self._asked_in_this_run.add(call.id)
            yield asked

    def settle(self, question_id: str, time: float | None, verdict: str = "answered") -> Events:
        if self.by_call.pop(question_id, None):
            self._ids.discard(question_id)
            yield ev.Answered(time=time, question_id=question_id, answer=verdict)

    def ended_by_reply_of(self, speaker: Speaker) -> list[ev.Asked]:
        """A stream omits the user's answer, so the work going on is the only sign of one."""
        # A sequence that cannot be resumed goes on past a new question, which still waits.
        return [
            asked
            for asked in self._asked_on(speaker.branch)
            if asked.author == speaker.author or asked.question_id not in self._asked_in_this_run
        ]

    def settle_by_result(
        self, call_id: str, branch: Branch, time: float | None, *, from_user: bool
    ) -> Events:
        for asked in self._asked_on(branch):
            # A long-running tool's own first response only says that it has begun.
            if asked.call_id == call_id and (from_user or asked.kind == "approval"):
                yield from self.settle(asked.question_id, time)
        if from_user:
            yield from self.settle(call_id, time)

    def _asked_on(self, branch: Branch) -> list[ev.Asked]:
        within = [self.by_call[id] for id in self._ids.within(branch)]
        return [asked for asked in within if asked.branch == branch]

    def settle_task_agents(self, time: float | None) -> Events:
        for asked in self.by_task_agent.values():
            yield ev.Answered(time=time, question_id=asked.question_id, answer="answered")
        self.by_task_agent.clear()


def _question(call: ToolCall, origin: ev.Origin) -> ev.Asked:
    if call.name == CONFIRMATION:
        return _approval(call, origin)
    if call.name == _CREDENTIAL:
        # With no kind, Cockpit takes no answer: a credential must not pass through the journal.
        text = "A tool needs a credential. Give it in the app that serves this agent."
        return ev.Asked(**origin, question_id=call.id, question=text)
    if call.name == _INPUT:
        text = string(call.args.get("message")) or "The workflow needs your input."
        if call.args.get("payload") is not None:
            text += f" {as_text(call.args['payload'])}"
    else:
        text = f"What is the result of {call.name} {as_text(call.args)}?"
    form = {"function": call.name}
    return ev.Asked(
        **origin, question_id=call.id, question=text, kind="question", call_id=call.id, form=form
    )


def _approval(call: ToolCall, origin: ev.Origin) -> ev.Asked:
    original = read_call(pick(call.args, "originalFunctionCall"))
    hint = string(pick(call.args, "toolConfirmation", "hint"))
    if hint.startswith(_STOCK_HINT):
        hint = ""
    form: dict[str, Json] = {"function": call.name}
    decisions = ["approve", "reject"]
    payload = pick(call.args, "toolConfirmation", "payload")
    if payload is not None:
        form["payload"] = payload
        decisions.append("respond")
        hint = f"{hint} To approve sends {as_text(payload)}. Respond to send other JSON.".strip()
    return ev.Asked(
        **origin,
        question_id=call.id,
        question=f"Run {original.name}?",
        kind="approval",
        args=original.args,
        call_id=original.id,
        form=form,
        description=hint,
        decisions=tuple(decisions),
    )


def answer_part(asked: ev.Asked, answer: Answer) -> Json:
    """The part of a user's message that answers this question."""
    function = nested(asked.form, "function")
    if function is None:  # A task agent takes its answer as an ordinary message.
        return {"text": answer.text or "No."}
    response = _confirmation(asked, answer) if function == CONFIRMATION else _result(answer)
    return {"functionResponse": {"id": asked.question_id, "name": function, "response": response}}


def _confirmation(asked: ev.Asked, answer: Answer) -> Json:
    if answer.args not in (None, asked.args):
        raise InputError("ADK cannot run a call with other arguments. Approve or deny it.")
    payload = nested(asked.form, "payload")
    if payload is None or not answer.approve:
        return {"confirmed": answer.approve}
    if answer.text:
        payload = typed_value(answer.text)
    return {"confirmed": True, "payload": payload}


def _result(answer: Answer) -> Json:
    if not answer.approve:
        return {"error": answer.text or "The user declined."}
    value = typed_value(answer.text)
    if isinstance(value, dict):
        return value
    return {"result": answer.text}
