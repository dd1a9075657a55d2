"""Answers the calls of one run of a fork from the record, as far as they are unchanged."""

from collections.abc import Mapping
from dataclasses import fields
from functools import partial

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.compaction import TOO_LONG
from agent_cockpit.core.engine.host import Action, Effect, Precedent, Question
from agent_cockpit.core.engine.running.emitter import Emitter
from agent_cockpit.core.engine.running.reuse import offline
from agent_cockpit.core.engine.running.reuse.content import Content, changed_parts, hash_of
from agent_cockpit.core.engine.running.reuse.matching import Matcher
from agent_cockpit.core.engine.running.reuse.pacing import Pacing
from agent_cockpit.core.engine.running.reuse.plan import ForkPlan, RecordedCall, Window
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.errors import AgentError, MismatchError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import ContextOverflowError, ModelReply, ModelRequest
from agent_cockpit.core.store.codec import read_fields


class ReusedCalls:
    """ReusedCalls decides, for each call of a fork's run, whether it has to be made."""

    def __init__(self, plan: ForkPlan, matcher: Matcher, pacing: Pacing) -> None:
        self.first_miss: MismatchError | None = None
        """Offline, the first call that the record does not answer. An agent may catch that."""
        self._plan = plan
        self._matcher = matcher
        self._pacing = pacing
        self._cut_off = set(plan.cut_off)
        self._in_place_of: dict[StepId, Action] = {}
        self._warned_of: set[str] = set()

    # Models

    def reply(
        self, emitter: Emitter, step: StepId, content: Content, request: ModelRequest
    ) -> ModelReply | None:
        """The recorded or edited reply, or None if the model must be called."""
        match = self._matcher.take(step, content)
        call = match or self._matcher.by_step.get(step)
        if call and call.edit is not None:
            edited = ev.Edited(
                **emitter.origin(step), message_id=short_id(step), replaces=short_id(call.step)
            )
            emitter.broadcast(edited)
            return ModelReply(call.edit, usage=Usage())
        if match and _answers(match, content):
            return self._recorded_reply(emitter, step, match)
        if self._plan.is_offline:
            nearest = match or self._matcher.nearest(step, content)
            raise self._missed(offline.request_not_on_record(self._plan, nearest, content, request))
        self._pacing.give_up_order()
        return None

    def recorded_window(self, step: StepId, model: str) -> Window | None:
        """What the origin knew there of this model's window, which it may have learnt by a call."""
        window = self._plan.windows.get(step)
        return window if window and window.model == model else None

    def _recorded_reply(self, emitter: Emitter, step: StepId, call: RecordedCall) -> ModelReply:
        reused = ev.Reused(**emitter.origin(step), message_id=short_id(step), is_model=True)
        if call.has_failed:
            emitter.broadcast(reused)
            raise AgentError(call.result)
        if TOO_LONG in call.result:
            emitter.broadcast(reused)
            said = "The request was too long for the model, as it was in the origin."
            raise ContextOverflowError(said, call.result[TOO_LONG])
        names = {field.name for field in fields(ModelReply)}
        reply = read_fields(ModelReply, {key: call.result[key] for key in names & set(call.result)})
        reused.usage = reply.usage
        emitter.broadcast(reused)
        return reply

    # Tools and functions

    def precedent(
        self, emitter: Emitter, step: StepId, content: Content, name: str, args: Mapping[str, Json]
    ) -> Precedent:
        call = self._matcher.take(step, content)
        if call and _answers(call, content):
            self._in_place_of[step] = partial(self._recorded_result, emitter, step, call)
            return "answered"
        if self._plan.is_offline:
            return self._precedent_offline(step, content, name, args, call)
        if step in self._cut_off or (call and call.standing != "redo"):
            return "repeat"
        return "new"

    def _precedent_offline(
        self,
        step: StepId,
        content: Content,
        name: str,
        args: Mapping[str, Json],
        match: RecordedCall | None,
    ) -> Precedent:
        async def refuse() -> Json:
            nearest = match or self._matcher.nearest(step, content)
            raise self._missed(offline.call_not_on_record(self._plan, nearest, content, name, args))

        self._in_place_of[step] = refuse
        # A call that the user denied has no result, and its approval is answered from the record.
        return "new" if step.approval(0) in self._matcher.by_step and not match else "answered"

    async def _recorded_result(self, emitter: Emitter, step: StepId, call: RecordedCall) -> Json:
        emitter.broadcast(ev.Reused(**emitter.origin(step), message_id=short_id(step)))
        if call.has_failed:
            raise AgentError(call.result)
        return call.result

    def is_answered(self, step: StepId) -> bool:
        return step in self._in_place_of

    def action_for(self, step: StepId, input: Mapping[str, Json], action: Action) -> Action:
        """What the step is to do."""
        if self._plan.is_offline and set(input) == {"server"}:
            return partial(self._listing, input["server"])
        return self._in_place_of.pop(step, action)

    async def _listing(self, server: str) -> Json:
        listing = self._plan.listings.get(hash_of(server))
        if listing is None:
            what = f"which tools the MCP server {server!r} has"
            raise self._missed(offline.not_on_record(what, []))
        return listing

    def note_real_call(self, emitter: Emitter, step: StepId, effect: Effect) -> None:
        """The user is told once in a run of each tool that may have side effects."""
        self._pacing.give_up_order()
        if effect.repeatable or effect.name in self._warned_of:
            return
        self._warned_of.add(effect.name)
        warning = (
            f"The fork runs {effect.name} for real. Any side effect comes on top of what its "
            "origin did."
        )
        emitter.broadcast(ev.Warned(**emitter.origin(step), warning=warning))

    # The user

    def answer(self, step: StepId, content: Content, question: Question) -> Json:
        """The user's recorded words or denial, or None if they must be asked."""
        call = self._matcher.take(step, content)
        if call and _answers(call, content):
            return call.result
        if self._plan.is_offline:
            what = f"the question {question.text!r} of {content['agent']}"
            raise self._missed(offline.not_on_record(what, []))
        self._pacing.give_up_order()
        return None

    def _missed(self, miss: MismatchError) -> MismatchError:
        self.first_miss = self.first_miss or miss
        return self.first_miss


def _answers(call: RecordedCall, content: Content) -> bool:
    return call.standing == "reusable" and not changed_parts(call.content, content)
