"""Gives a front end one traced conversation at a time."""

from collections.abc import Callable
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, About, Recording, Sink
from agent_cockpit.core.sources.otel.advice import ADVICE
from agent_cockpit.core.sources.otel.traces import Teller
from agent_cockpit.core.store.hiding import hiding


class TraceDriver(Recording):
    """This driver is shown a thread's events so far, and passes on what has changed."""

    def __init__(self, about: About, events: Callable[[], list[ev.Event]]) -> None:
        self.about = about
        self._events = events
        self._teller = Teller()
        self._sink: Sink | None = None

    def refusal(self, ability: Ability, branch: Branch = ROOT) -> str | None:
        return "This is a trace: Cockpit only watches the program that sends it."

    async def open(self, sink: Sink, *, attended: bool = False) -> None:
        self.listen(sink)
        self.catch_up()

    def listen(self, sink: Sink) -> None:
        self._sink = hiding(sink)

    def catch_up(self) -> None:
        if self._sink is None:
            return
        for event in self._teller.news(self._events()):
            if type(event) is ev.RunStarted:
                event = replace(event, advice=dict(ADVICE))
            self._sink(event)
