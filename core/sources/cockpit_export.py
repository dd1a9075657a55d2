"""Reads Cockpit's own exports."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, get_args

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import check_depth
from agent_cockpit.core.driver import Source
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.sources.decoding.loose_json import mapping, seconds, string
from agent_cockpit.core.store.codec import EXPORT_VERSION, read_event

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class ExportDecoder(Decoder):
    SOURCE = "cockpit"
    _is_paused = False
    _last: ev.Event | None = None

    @staticmethod
    def recognises(packet: Packet) -> bool:
        return "cockpit_export" in mapping(packet.data)

    def decode(self, packet: Packet) -> Iterator[ev.Event]:
        stored = mapping(packet.data)
        if self.recognises(packet):
            if (version := stored["cockpit_export"]) not in range(1, EXPORT_VERSION + 1):
                raise InputError(
                    f"It is an export of format {version}. Upgrade Cockpit to read it."
                )
            self.thread, self.root, self.model = (
                string(stored.get(key)) for key in ("thread", "root", "model")
            )
            if stored.get("source") in get_args(Source):
                self.source = stored["source"]
            return
        try:
            event = read_event(stored["kind"], stored["event"])
            # Unlike the journal, a file may have been edited.
            plain = json.dumps(stored["event"], ensure_ascii=False).encode(errors="replace")
            _checker(type(event)).validate_json(plain, strict=True)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError("it is not an event") from error
        check_depth(max(len(event.branch), len(getattr(event, "parent", ()))))
        if event.time and seconds(event.time) is None:
            raise ValueError("its time is no time")
        if not event.branch and isinstance(event, ev.RunStarted | ev.RunEnded):
            self.in_run = isinstance(event, ev.RunStarted)
            self._is_paused = isinstance(event, ev.RunEnded) and event.outcome == "interrupted"
        elif event.branch and not self._is_paused:
            self.in_run = True  # Its start may have been on a line that was skipped.
        self._last = event
        yield event

    def finish(self, cut: str | None = None) -> Iterator[ev.Event]:
        if self.in_run:
            self.in_run = False
            yield ev.end_of_record(self._last, ev.UNFINISHED)


def _adapter(kind: type) -> "TypeAdapter[ev.Event]":
    from pydantic import TypeAdapter  # Slow to import, and only exports need it.

    return TypeAdapter(kind)


_checker: "Callable[[type], TypeAdapter[ev.Event]]" = cache(_adapter)
