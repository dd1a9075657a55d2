"""Gathers events, and merges each reply's deltas until anything else happens."""

from dataclasses import replace

from agent_cockpit.core.events import Delta, Event


class Batch:
    def __init__(self) -> None:
        self._events: list[Event] = []
        self._pieces: dict[int, tuple[list[str], list[str]]] = {}
        """The text and the thinking of each first delta, by its place."""
        self._open: dict[str, tuple[list[str], list[str]]] = {}

    def add(self, event: Event) -> None:
        if type(event) is not Delta:
            self._open.clear()
            self._events.append(event)
        elif pieces := self._open.get(event.message_id):
            pieces[0].append(event.text)
            if event.thinking:
                pieces[1].append(event.thinking)
        else:
            pieces = self._open[event.message_id] = [event.text], [event.thinking]
            self._pieces[len(self._events)] = pieces
            self._events.append(event)

    def take(self) -> list[Event]:
        events, pieces = self._events, self._pieces
        self._events, self._pieces, self._open = [], {}, {}
        for place, (text, thinking) in pieces.items():
            if len(text) > 1 and isinstance(first := events[place], Delta):
                events[place] = replace(first, text="".join(text), thinking="".join(thinking))
        return events
