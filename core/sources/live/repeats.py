"""Keeps a run that is streamed again from saying everything twice."""

from collections.abc import Iterator

from agent_cockpit.core import events as ev


class Repeats:
    def __init__(self) -> None:
        self._whole: dict[str, bool] = {}
        """The replies of a run that Cockpit left before its end, and whether each had ended."""
        self._this_run: dict[str, bool] = {}

    def note(self, event: ev.Event) -> None:
        if isinstance(event, ev.Delta | ev.DeltasEnded):
            self._this_run[event.message_id] = isinstance(event, ev.DeltasEnded)
        elif isinstance(event, ev.MessageDone) and event.message.id in self._this_run:
            self._this_run[event.message.id] = True
        elif isinstance(event, ev.RunEnded):
            was_left = event.outcome == "aborted" and not event.mark
            self._whole = self._whole | self._this_run if was_left else {}
            self._this_run = {}

    def without(self, event: ev.Event) -> Iterator[ev.Event]:
        if isinstance(event, ev.Delta | ev.DeltasEnded) and event.message_id in self._whole:
            if self._whole[event.message_id]:
                return
            del self._whole[event.message_id]
            yield ev.MessageRetracted(branch=event.branch, message_id=event.message_id)
        self.note(event)
        yield event
