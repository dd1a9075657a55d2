"""Reads Cockpit's own exports."""

import json
from functools import cache
from typing import TYPE_CHECKING, get_args

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, check_depth
from agent_cockpit.core.driver import Source
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, seconds, string
from agent_cockpit.core.store.codec import EXPORT_VERSION, read_event

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class ExportDecoder(Decoder):
    """This decoder checks each line of an export, which is a header or a stored event."""

    SOURCE = "cockpit"

    def __init__(self) -> None:
        super().__init__()
        self._is_paused = False
        self._last_event: ev.Event | None = None

    @staticmethod
    def recognises(packet: Packet) -> bool:
        return "cockpit_export" in mapping(packet.data)

    def decode(self, packet: Packet) -> Events:
        line = mapping(packet.data)
        if self.recognises(packet):
            self._read_header(line)
            return
        event = _checked_event(line)
        self._follow_run(event)
        self._last_event = event
        yield event

    def finish(self, cut: str | None = None) -> Events:
        if self.in_run:
            self.in_run = False
            yield ev.end_of_record(self._last_event, ev.UNFINISHED)

    def _read_header(self, header: JsonObject) -> None:
        version = header["cockpit_export"]
        if version not in range(1, EXPORT_VERSION + 1):
            raise InputError(f"It is an export of format {version}. Upgrade Cockpit to read it.")
        self.thread = string(header.get("thread"))
        self.root = string(header.get("root"))
        self.model = string(header.get("model"))
        if header.get("source") in get_args(Source):
            self.source = header["source"]

    def _follow_run(self, event: ev.Event) -> None:
        if event.branch:
            if not self._is_paused:
                self.in_run = True  # Its start may have been on a line that was skipped.
        elif isinstance(event, ev.RunStarted):
            self.in_run = True
            self._is_paused = False
        elif isinstance(event, ev.RunEnded):
            self.in_run = False
            self._is_paused = event.outcome == "interrupted"


def _checked_event(line: JsonObject) -> ev.Event:
    """Unlike the journal, a file may have been edited."""
    try:
        event = read_event(line["kind"], line["event"])
        fields = line["event"]
        if isinstance(event, ev.MessageDone) and event.message.role == "user":
            # The first release stored whatever it was given as a prompt. It is read as text.
            fields = fields | {"message": fields["message"] | {"text": event.message.text}}
        as_json = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
        _validator(type(event).__name__).validate_json(as_json, strict=True)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError("it is not an event") from error
    check_depth(len(event.branch))
    check_depth(len(_other_branch_of(event) or ()))
    if event.time and seconds(event.time) is None:
        raise ValueError("its time is no time")
    return event


def _other_branch_of(event: ev.Event) -> Branch | None:
    """The one besides its own on which the view may make a child."""
    if isinstance(event, ev.ChildMoved):
        return event.parent
    if isinstance(event, ev.StateUpdated | ev.StatePatched):
        return event.writer
    if isinstance(event, ev.VisitEnded):
        return event.holder
    return None


@cache
def _validator(kind: str) -> "TypeAdapter[ev.Event]":
    from pydantic import TypeAdapter  # Slow to import, and only exports need it.

    return TypeAdapter(getattr(ev, kind))
