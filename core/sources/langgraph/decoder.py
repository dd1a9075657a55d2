"""Turns what LangGraph streams into events: any mode, either protocol, from a server or not."""

from collections.abc import Iterable

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    nested,
    seconds,
    string,
)
from agent_cockpit.core.sources.langgraph import protocol_v2
from agent_cockpit.core.sources.langgraph.callbacks import Callback
from agent_cockpit.core.sources.langgraph.graph_reader import GraphReader
from agent_cockpit.core.sources.langgraph.parts import MODES, StreamPart, part_of
from agent_cockpit.core.sources.langgraph.task_payloads import error_text

_RUN_BOUNDARIES = ("metadata", "end", "lifecycle")


class LangGraphDecoder(Decoder):
    """This decoder tells where each run begins and ends, and has its reader read the rest."""

    SOURCE = "langgraph"

    def __init__(self) -> None:
        super().__init__()
        self.run_id = ""
        self.paused = False
        """Whether this run, or else the last, was interrupted."""
        self._reader = GraphReader()
        self.syncs = self._reader.syncs
        self._is_announced = False
        """Whether a frame or a client began this run, rather than its first words."""
        self._announces_end = False
        """Whether the stream says when its run is over, as the v2 protocol does."""

    @staticmethod
    def recognises(packet: Packet) -> bool:
        part = part_of(packet)
        return part is not None and (part.is_v2 or part.mode in MODES)

    def decode(self, packet: Packet) -> Iterable[ev.Event]:
        part = part_of(packet)
        if part is None:
            self.skipped["unknown"] += 1
            return ()
        if part.mode not in MODES and not protocol_v2.is_channel(part):
            self.skipped[part.mode] += 1
            return ()
        time = packet.time
        if not time and part.is_v2:
            time = seconds(part.timestamp, per_second=1000)
        origin: ev.Origin = {
            "branch": ROOT,
            "frame": packet.line,
            "time": time,
            "raw": packet.text,
        }
        if not part.namespace and part.mode in _RUN_BOUNDARIES:
            return list(self._run_boundary(part, time))
        if not part.namespace and part.mode == "error":
            return list(self._run_failed(part.data, origin))
        read = self._read if self.in_run else self._read_outside_run
        events = read(part, origin)
        if part.mode == "events" and not self._is_announced:
            event = Callback(mapping(part.data))
            if event.is_outermost:
                events += self._outermost_callback(event, origin)
        return events

    def _read_outside_run(self, part: StreamPart, origin: ev.Origin) -> list[ev.Event]:
        """A saved stream may not mark its start, so a run begins with the first thing it says."""
        was_paused = self.paused
        events = self._read(part, origin)
        if events:
            events.insert(0, ev.RunStarted(time=origin["time"], resumed=was_paused))
            self.run_id = ""
            self.in_run = True
            self.paused = self._reader.has_paused
            self._is_announced = False
        return events

    def recall(self, event: ev.Event) -> None:
        """Take up a thread from its journal."""
        self._reader.recall(event)

    # Where runs begin and end.

    def begin(self, run_id: str, time: float | None) -> Events:
        """Begin this run, unless it is the one under way."""
        if self.in_run and run_id == self.run_id:
            return
        if self.in_run and run_id and not self.run_id and not self._reader.has_read_state:
            self.run_id = run_id  # A client began it, and the server had not yet named it.
            return
        yield from self.finish()
        yield self._start_run(run_id, time)

    def end(self, outcome: ev.Outcome, error: str | None, time: float | None) -> Events:
        """End the run, as the server itself has said that it is over."""
        return self._end_run(outcome, error, time, mark=self.run_id)

    def end_with_status(self, status: str, time: float | None) -> Events:
        """The bytes cannot tell a cancelled run from a lost connection, but its status can."""
        if status == "success" or (status == "interrupted" and self.paused):
            return self.end("success", None, time)
        if status == "interrupted":
            return self.end("aborted", ev.CANCELLED, time)
        return self.end("error", f"The run ended with the status {status}.", time)

    def finish(self, cut: str | None = None) -> Events:
        if not cut and not self.paused:
            cut = self._why_too_early()
        if cut:
            yield from self._end_run("aborted", cut)
        elif self._announces_end:  # Such a stream stops early only where its run has paused.
            yield from self._end_run("success")
        else:
            yield from self._end_run(None)  # The view must judge by what is still open.

    def _why_too_early(self) -> str | None:
        if node := self._reader.unfinished_node():
            return f"The stream stopped before {node!r} had finished."
        if self._announces_end:
            return "The stream stopped before the run had ended."
        return None

    def _start_run(self, run_id: str, time: float | None) -> ev.RunStarted:
        started = ev.RunStarted(time=time, resumed=self.paused)
        self.run_id = run_id
        self.in_run = True
        self.paused = False
        self._is_announced = True
        self._reader.begin_run()
        return started

    def _end_run(
        self,
        outcome: ev.Outcome | None,
        error: str | None = None,
        time: float | None = None,
        mark: str | None = None,
    ) -> Events:
        if not self.in_run:
            return
        yield from self._leave_run()
        if self.paused and outcome == "success":
            outcome = "interrupted"
        yield ev.RunEnded(outcome=outcome, error=error, time=time, mark=mark)

    def _leave_run(self) -> list[ev.Event]:
        self.in_run = False
        held_back = self._reader.end_run()
        self._reader.begin_run()
        return held_back

    def _run_boundary(self, part: StreamPart, time: float | None) -> Events:
        data = mapping(part.data)
        if part.mode == "end":
            yield from self.end_with_status(string(data.get("status")) or "success", time)
        elif data.get("status") == "run_done":
            yield from self.finish()
        elif part.mode == "metadata":
            yield from self.begin(string(data.get("run_id")), time)
        else:
            yield from self._run_lifecycle(data, time)

    def _run_lifecycle(self, data: JsonObject, time: float | None) -> Events:
        event = data.get("event")
        if event in ("started", "running"):
            self.root = self.root or string(data.get("graph_name"))
            self._announces_end = True
            if self.paused:
                yield from self.end("success", None, time)
            yield from self.begin(self.run_id, time)
        elif event == "interrupted" and not self.paused:
            # With no question, it is a cancel. With one, other nodes may still be going on.
            yield from self.end("aborted", ev.CANCELLED, time)
        elif event == "failed":
            yield from self.end("error", as_text(data.get("error") or "The run failed."), time)
        elif event == "completed":
            yield from self.end("success", None, time)

    def _run_failed(self, error: Json, origin: ev.Origin) -> Events:
        if not self.in_run:
            yield self._start_run("", origin["time"])
        yield from self._leave_run()
        if nested(error, "error") in ("UserInterrupt", "CancelledError"):
            yield ev.RunEnded(**origin, outcome="aborted", error=ev.CANCELLED, mark=self.run_id)
        else:
            yield ev.RunEnded(**origin, outcome="error", error=error_text(error), mark=self.run_id)

    def _outermost_callback(self, event: Callback, origin: ev.Origin) -> Events:
        """Where `astream_events` is saved by itself, only these say how the run has ended."""
        if event.kind == "on_chain_end":
            yield from self.end("success", None, origin["time"])
        elif event.kind == "on_chain_error":
            yield from self._run_failed(event.data.get("error"), origin)

    def _read(self, part: StreamPart, origin: ev.Origin) -> list[ev.Event]:
        """The events of a part, whatever run it is in."""
        reader = self._reader
        events = reader.read(part, origin)
        self.thread = self.thread or reader.thread
        self.root = self.root or reader.graph_name
        if reader.has_paused:
            self.paused = True
        if reader.unowned_messages:
            self.skipped["a message with no metadata"] += reader.unowned_messages
            reader.unowned_messages = 0
        return events
