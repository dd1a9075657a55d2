"""One run of a fork that goes through a run of its origin again."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.engine.running.emitter import Emitter
from agent_cockpit.core.engine.running.replay import Replay
from agent_cockpit.core.engine.running.reuse.calls import ReusedCalls
from agent_cockpit.core.engine.running.reuse.content import in_hashes
from agent_cockpit.core.engine.running.reuse.open_fork import OpenFork
from agent_cockpit.core.engine.running.reuse.pacing import Pacing
from agent_cockpit.core.engine.running.reuse.plan import Rewording, Steering
from agent_cockpit.core.engine.running.user_input import Mail
from agent_cockpit.core.engine.step_ids import StepId
from agent_cockpit.core.messages import Message
from agent_cockpit.core.models.base import ModelReply


class Rerun:
    """A Rerun reuses the origin's calls, makes the user's edits, and steers as the user did."""

    def __init__(
        self,
        fork: OpenFork,
        number: int,
        activity: Activity,
        mail: Mail,
        earlier: Iterable[ev.Event],
        replay: Replay,
    ) -> None:
        """`earlier` is what the run emitted before it was resumed."""
        self.planned = fork.plan.runs[number - 1]
        self.pacing = Pacing(self.planned, fork.matcher.by_step, activity)
        self.calls = ReusedCalls(fork.plan, fork.matcher, self.pacing)
        self._matcher = fork.matcher
        for id, record in replay.records.items():
            if content := in_hashes(record.input_hashes):
                fork.matcher.take(id, content)  # Before the run was resumed, this call took it.
        self._mail = mail
        self._rewordings = [each for each in fork.lineage.rewordings if each.run == number]
        sent = {event.message_id for event in earlier if isinstance(event, ev.Steered)}
        self._unsent: defaultdict[StepId, list[Steering]] = defaultdict(list)
        for steering in self.planned.steering:
            if steering.id not in sent:
                self._unsent[StepId(steering.step).path].append(steering)

    def may_go_on_after(self, outcome: ev.Outcome) -> bool:
        """Whether the run has ended well, or no worse than it did in the origin."""
        if outcome == "aborted":
            return self.pacing.has_stopped
        if outcome == "error":
            return self.planned.outcome == "error" and self.calls.first_miss is None
        return outcome == "success"

    def as_edited(self, emitter: Emitter, message: Message) -> Message:
        for rewording in self._rewordings:
            if _is_about(rewording, message):
                edited = ev.Edited(**emitter.origin(), message_id=message.id, replaces=rewording.id)
                emitter.emit_on(ROOT, edited)
                return replace(
                    message, text=rewording.text, failed=False, traceback="", hidden=None
                )
        return message

    def steer_before(self, emitter: Emitter, step: StepId) -> None:
        """Say what the user had said by the time that this agent came to this step."""
        unsent = self._unsent[step.path]
        while unsent and int(StepId(unsent[0].step).slot) <= int(step.slot):
            self._send(emitter, unsent.pop(0))

    def steer_during(self, emitter: Emitter, step: StepId, reply: ModelReply) -> None:
        """An agent that is about to answer goes on, if the user has more to say to it."""
        unsent = self._unsent[step.path]
        if not unsent or reply.tool_calls or self._went_on_by_itself(step, reply):
            return
        next_step = unsent[0].step
        while unsent and unsent[0].step == next_step:
            self._send(emitter, unsent.pop(0))

    def _went_on_by_itself(self, step: StepId, reply: ModelReply) -> bool:
        """As after an answer that did not fit its type."""
        call = self._matcher.by_step.get(step)
        if call is None or not isinstance(call.result, dict) or call.result.get("tool_calls"):
            return False
        return call.result.get("text") == reply.text and not call.result.get("user_spoke")

    def _send(self, emitter: Emitter, steering: Steering) -> None:
        origin = emitter.origin() | ev.Origin(author=None, step=None)
        self._mail.send(ev.Steered(**origin, message_id=steering.id, text=steering.text))


def _is_about(rewording: Rewording, message: Message) -> bool:
    if (rewording.role, rewording.author) != (message.role, message.author):
        return False
    if rewording.id == message.id:
        return not rewording.is_inherited or rewording.was == message.text
    # Another change may have moved the message, and so given it another id.
    return rewording.is_unique and rewording.was == message.text
