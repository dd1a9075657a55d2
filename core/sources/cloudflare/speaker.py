"""Turns one agent's chunks, or its stored replies, into messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.sources.cloudflare import parts
from agent_cockpit.core.sources.cloudflare.parts import Step
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, nested, string


def chunk_in(body: Json) -> JsonObject:
    """Raises ValueError if the body is no JSON."""
    return mapping(parse_json(string(body) or "{}"))


class Speaker:
    """A speaker is the parent or one child, with the reply that it is writing."""

    def __init__(self, branch: Branch, name: str, on_call: Callable[[Branch, str], Events]) -> None:
        self.branch = branch
        self.name = name
        self.step_of_call: dict[str, Step] = {}
        self.open_calls: dict[str, ToolCall] = {}
        self.approvals: dict[str, ev.Asked] = {}
        """Those that are open, by the id of their call."""
        self._on_call = on_call
        """Gives the events of the children that were waiting for this call to appear."""
        self._message_id = ""
        self._number = 0
        self._step = Step("")

    def write_in(self, message_id: str, step_number: int = 0) -> None:
        self._message_id = message_id
        self._number = step_number
        self._step = Step(parts.step_id(message_id, step_number))

    def take(self, chunk: JsonObject, origin: ev.Origin) -> Events:
        kind = string(chunk.get("type"))
        step = self._step
        if kind == "text-delta":
            text = string(chunk.get("delta"))
            step.text.append(text)
            yield ev.Delta(message_id=step.id, text=text, **origin)
        elif kind == "reasoning-delta":
            thinking = string(chunk.get("delta"))
            step.thinking.append(thinking)
            yield ev.Delta(message_id=step.id, thinking=thinking, **origin)
        elif kind == "start-step":
            yield from self.end_step(origin)
            self.write_in(self._message_id, self._number + 1)
        elif kind == "finish-step":
            yield from self.end_step(origin)
        elif kind == "finish":
            reason = chunk.get("finishReason") or nested(chunk, "messageMetadata", "finishReason")
            step.cutoff = parts.cutoff_of(reason)
            yield from self.end_step(origin)
        elif kind in ("tool-input-available", "tool-input-error"):
            yield from self._call(chunk, origin)
        elif kind == "tool-approval-request":
            self._await_approval(string(chunk.get("toolCallId")), string(chunk.get("approvalId")))
        elif kind.startswith("tool-output-"):
            yield from self._result(chunk, kind.removeprefix("tool-"), origin)

    def end_step(self, origin: ev.Origin) -> Events:
        if not self._step.is_empty:
            yield ev.MessageDone(message=self._step.as_message(), **origin)

    def take_stored(self, step: Step, origin: ev.Origin) -> Events:
        yield ev.MessageDone(message=step.as_message(), **origin)
        for call in step.calls.values():
            yield from self._open(call, step)
        for part in step.tool_parts:
            call_id = string(part.get("toolCallId"))
            state = string(part.get("state"))
            approval = mapping(part.get("approval"))
            approval_id = string(approval.get("id"))
            if state == "approval-requested":
                self._await_approval(call_id, approval_id)
            elif approval:
                self.approvals.pop(call_id, None)
                is_denied = state == "output-denied" or approval.get("approved") is False
                verdict = "denied" if is_denied else "approved"
                yield ev.Answered(question_id=approval_id or call_id, answer=verdict, **origin)
            yield from self._result(part, state, origin)

    def start_turn(self) -> None:
        self.open_calls.clear()
        self.approvals.clear()

    @contextmanager
    def keeping_its_turn(self) -> Iterator[None]:
        """What is read within this block opens and closes nothing in the present turn."""
        open_calls = self.open_calls
        approvals = self.approvals
        self.open_calls = {}
        self.approvals = {}
        try:
            yield
        finally:
            self.open_calls = open_calls
            self.approvals = approvals

    def unanswerable_questions(self) -> Events:
        """For a child, which ends without waiting for the approvals that it has asked for."""
        for asked in self.approvals.values():
            id = asked.question_id
            yield replace(asked, kind=None, decisions=None, mark=f"{self._message_id} asked {id}")
            yield ev.Answered(question_id=id, answer="its parent was never told")

    def _call(self, chunk: JsonObject, origin: ev.Origin) -> Events:
        call = parts.call_of(chunk)
        if call.id in self.open_calls and call.id not in self._step.calls:
            return  # A continuation may repeat the call that was approved.
        self._step.calls[call.id] = call
        yield from self.end_step(origin)
        yield from self._open(call, self._step)

    def _open(self, call: ToolCall, step: Step) -> Events:
        self.step_of_call[call.id] = step
        self.open_calls[call.id] = call
        yield from self._on_call(self.branch, call.id)

    def _result(self, part: JsonObject, state: str, origin: ev.Origin) -> Events:
        call_id = string(part.get("toolCallId"))
        result = parts.result_of(part, state, self.step_of_call.get(call_id, self._step))
        if result:
            self.open_calls.pop(call_id, None)
            self.approvals.pop(call_id, None)
            yield ev.MessageDone(message=result, **origin)

    def _await_approval(self, call_id: str, approval_id: str) -> None:
        call = self.open_calls.get(call_id, ToolCall(call_id, "a tool"))
        self.approvals[call_id] = ev.Asked(
            branch=self.branch,
            author=self.name or None,
            question_id=approval_id or call_id,
            question=f"Run {call.name}?",
            kind="approval",
            args=call.args,
            call_id=call_id,
            decisions=("approve", "reject"),
        )
