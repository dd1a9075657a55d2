"""Decodes OTLP JSON, as a collector's file exporter writes it."""

from collections.abc import Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.otel import advice
from agent_cockpit.core.sources.otel.spans import is_export
from agent_cockpit.core.sources.otel.traces import NO_ROOT, Teller, Traces, Turn, events_of


class OtelDecoder(Decoder):
    """This decoder holds spans back, as children are sent before their parents."""

    SOURCE = "otel"

    def __init__(self) -> None:
        super().__init__()
        self._traces = Traces()
        self._teller = Teller()

    @staticmethod
    def recognises(packet: Packet) -> bool:
        return is_export(packet.data)

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        if is_export(packet.data):
            self._traces.add(packet.data)
        else:
            self.skipped["not an export"] += 1
        return ()

    def held_back(self, *, may_retell: bool) -> Iterable[ev.Event]:
        turns = [turn for turn in self._turns() if turn.is_whole or may_retell]
        return self._teller.news(events_of(turns, is_over=False))

    def finish(self, cut: str | None = None) -> Iterable[ev.Event]:
        turns = self._turns()
        events = events_of(turns, is_over=True)
        if not turns:
            events.append(ev.Warned(warning=advice.about_silence(self._traces.span_count)))
        elif self._traces.has_open_trace_after(turns[-1].start):
            events += [ev.RunStarted(), ev.RunEnded(outcome="aborted", error=NO_ROOT)]
        if cut:
            events.append(ev.Warned(warning=cut))
        return self._teller.news(events)

    def _turns(self) -> list[Turn]:
        turns = self._traces.turns()
        if turns:
            self.thread = turns[0].conversation
            self.root = turns[0].root
            self.model = turns[0].model
        return turns
