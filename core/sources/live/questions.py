"""Keeps the questions of an attached thread, and the answers that have yet to be sent."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.sources.live.answers import AnsweredQuestion
from agent_cockpit.core.sources.live.batches import server_id


class ServerQuestions:
    """This holds each answer back until the server can take it."""

    def __init__(self, *, all_together: bool) -> None:
        self.open: dict[str, ev.Asked] = {}
        """Those that Cockpit can answer, and that have no answer yet."""
        self.unsent: dict[str, AnsweredQuestion] = {}
        self._all_together = all_together
        self._of_this_pause: dict[str, ev.Asked] = {}
        """Answered or not."""

    def apply(self, event: ev.Event) -> None:
        has_succeeded = isinstance(event, ev.RunEnded) and event.outcome == "success"
        if has_succeeded or isinstance(event, ev.RunStarted):
            self.open.clear()
            self._of_this_pause.clear()
        elif isinstance(event, ev.Asked) and event.kind:
            self.open.setdefault(event.question_id, event)
            self._of_this_pause.setdefault(event.question_id, event)
        elif isinstance(event, ev.Answered):
            self.open.pop(event.question_id, None)

    def missing_from(self, answers: dict[str, AnsweredQuestion]) -> list[str]:
        """The ids of the open questions that must be answered together with these."""
        groups = {self._group_of(given.asked) for given in answers.values()}
        unanswered = [asked for id, asked in self.open.items() if id not in answers]
        return [asked.question_id for asked in unanswered if self._group_of(asked) in groups]

    @property
    def can_send(self) -> bool:
        return bool(self.unsent) and not self.missing_from(self.unsent)

    def never_sent(self) -> list[ev.Asked]:
        """Those whose answers were held back for others that are still open."""
        groups = {self._group_of(asked) for asked in self.open.values()}
        answered = [asked for id, asked in self._of_this_pause.items() if id not in self.open]
        return [asked for asked in answered if self._group_of(asked) in groups]

    def _group_of(self, asked: ev.Asked) -> str:
        return "" if self._all_together else server_id(asked)
