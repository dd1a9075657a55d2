"""Follows each model call from its request to its end."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.view.clock import Clock
from agent_cockpit.core.view.facts import Facts
from agent_cockpit.core.view.messages import Messages
from agent_cockpit.core.view.notices import Notices
from agent_cockpit.core.view.requests import Requests
from agent_cockpit.core.view.spending import Charge, Spending
from agent_cockpit.core.view.streams import Stream, Visit
from agent_cockpit.core.view.visits import Visits


class ModelCalls:
    """ModelCalls ties together a call's request, its usage, and its reply or error."""

    def __init__(
        self,
        clock: Clock,
        facts: Facts,
        requests: Requests,
        spending: Spending,
        visits: Visits,
        messages: Messages,
        notices: Notices,
    ) -> None:
        self._clock = clock
        self._facts = facts
        self._requests = requests
        self._spending = spending
        self._visits = visits
        self._messages = messages
        self._notices = notices

    def is_late(self, stream: Stream, event: ev.ModelCalled) -> bool:
        """Whether it tells of a call that is already over, as a server's trace does."""
        earlier = self._requests.by_reply.get(event.message_id)
        if earlier:
            return self._requests.worked_out_for(event) is not None
        charge = self._spending.find(event.message_id)
        if charge:
            return charge.counted is not None
        return event.message_id in stream.transcript.by_id

    def called(self, stream: Stream, event: ev.ModelCalled) -> None:
        if not self.is_late(stream, event):
            stream.note = "waiting for the model"
        attempt_before = self._requests.by_reply.get(event.message_id)
        if attempt_before and attempt_before.is_exact:
            self._spending.release_id(event.message_id)
        worked_out = self._requests.worked_out_for(event)
        request = self._requests.add(stream, event, self._clock.count)
        if event.message_id:
            charge = self._charge_of(stream, event)
            charge.model = charge.model or request.named_model
            request.charge = charge
        if worked_out:
            self._facts.request_replaced(worked_out, request)
        else:
            self._facts.requested(request)

    def ended(self, stream: Stream, event: ev.ModelEnded) -> None:
        self._requests.name_reply(event)
        charge = self._charge_of(stream, event)
        if event.reply_id:
            self._spending.join(event.message_id, event.reply_id)
        if event.usage:
            self._spending.report(charge, event.usage)
        self._spending.close(charge)
        if event.error is not None:
            charge.error = event.error
            self._fail(stream, event, event.error)

    def spent(self, stream: Stream, event: ev.Spent) -> None:
        visit = None if event.covers_run else self._visit_of(stream, event)
        model = self._requests.model_of(stream, event.author)
        self._spending.spend(stream, visit, model, event)

    def _fail(self, stream: Stream, event: ev.ModelEnded, error: str) -> None:
        stream.note = ""
        reply = stream.transcript.by_id.get(event.reply_id or event.message_id)
        if reply:
            self._messages.remove(stream, reply, "dead attempt")
        whose = f"The model call of {event.author}" if event.author else "A model call"
        self._notices.raised(stream, error, by=whose)

    def _charge_of(self, stream: Stream, event: ev.ModelCalled | ev.ModelEnded) -> Charge:
        visit = self._visit_of(stream, event)
        return self._spending.open(event.message_id, stream, event.author, visit)

    def _visit_of(self, stream: Stream, event: ev.Event) -> Visit | None:
        if isinstance(event, ev.ModelEnded | ev.Spent) and event.visit_id:
            return self._visits.find(event.visit_id)
        return self._visits.owner_of(stream, event.node, event.author)
