"""Keeps a run that is streamed again from saying everything twice."""

from agent_cockpit.core import events as ev
from agent_cockpit.core.sources.decoding.decoder import Events


class Repeats:
    """This remembers the replies of a run that Cockpit left, which a server may send again."""

    def __init__(self) -> None:
        # Both say, by the id of a reply, whether it had ended.
        self._of_left_runs: dict[str, bool] = {}
        self._of_this_run: dict[str, bool] = {}

    def note(self, event: ev.Event) -> None:
        if isinstance(event, ev.Delta):
            self._of_this_run[event.message_id] = False
        elif isinstance(event, ev.DeltasEnded):
            self._of_this_run[event.message_id] = True
        elif isinstance(event, ev.MessageDone) and event.message.id in self._of_this_run:
            self._of_this_run[event.message.id] = True
        elif isinstance(event, ev.RunEnded):
            was_left = event.outcome == "aborted" and not event.mark
            if was_left:
                self._of_left_runs |= self._of_this_run
            else:
                self._of_left_runs = {}
            self._of_this_run = {}

    def without(self, event: ev.Event) -> Events:
        """Drop a piece of a reply that is here whole. One that is here in part starts again."""
        if isinstance(event, ev.Delta | ev.DeltasEnded) and event.message_id in self._of_left_runs:
            had_ended = self._of_left_runs[event.message_id]
            if had_ended:
                return
            del self._of_left_runs[event.message_id]
            yield ev.MessageRetracted(branch=event.branch, message_id=event.message_id)
        self.note(event)
        yield event
