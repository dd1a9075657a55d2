"""Reads Cockpit's own exports."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, get_args
from uuid import UUID

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, check_depth
from agent_cockpit.core.driver import Source
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.encoding import decode
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, seconds, string
from agent_cockpit.core.store.codec import EXPORT_VERSION, read_event
from agent_cockpit.core.store.fork import Origin
from agent_cockpit.core.store.journal import StepKind, StepRecord

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_GZIP = b"\x1f\x8b"
_NOT_SPACE = re.compile(r"\S")


class ExportDecoder(Decoder):
    """This decoder checks each line of an export, which is a header, an event or a step."""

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
        if "step" in line:
            return  # Only a fork needs those.
        event = _checked_event(line)
        self._follow_run(event)
        self._last_event = event
        yield event

    def finish(self, cut: str | None = None) -> Events:
        if self.in_run:
            self.in_run = False
            yield ev.end_of_record(self._last_event, ev.UNFINISHED)

    def _read_header(self, header: JsonObject) -> None:
        _check_version(header)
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


def origin_in_export(path: Path) -> Origin:
    """All of an export. Replaying skips a bad line, but a fork would then repeat that call."""
    try:
        return _read_origin(path)
    except InputError as error:
        raise InputError(f"Cannot fork {path}. {error}") from error


def _read_origin(path: Path) -> Origin:
    lines = _values_in(_text_of(path))
    header = _forkable_header(lines)
    events = []
    steps = []
    without_secrets = set()
    try:
        for line in lines:
            if "step" not in line:
                events.append(_checked_event(line))
                continue
            steps.append(_checked_step(line["step"]))
            if line.get("without_secrets"):
                without_secrets.add(steps[-1].id)
        UUID(header["uuid"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError("It is damaged. Export the thread again.") from error
    if len(steps) != header.get("steps"):
        raise InputError("It does not hold all of its steps. Export the thread again.")
    settings = {
        "model_name": string(header.get("model")),
        "team": string(header.get("team")),
        "given_model": string(header.get("given_model")),
        "given_server": bool(header.get("given_server")),
    }
    return Origin(
        name=string(header.get("thread")) or path.stem,
        uuid=header["uuid"],
        root=string(header.get("root")) or "",
        settings=settings,
        events=[event for event in events if not isinstance(event, ev.Delta)],
        steps=steps,
        file=str(path.absolute()),
        without_secrets=frozenset(without_secrets),
    )


def _text_of(path: Path) -> str:
    try:
        data = path.read_bytes()
        return decode(gzip.decompress(data) if data.startswith(_GZIP) else data)
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError("It is damaged, or is no export. Export the thread again.") from error
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}. Check the path.") from error


def _values_in(text: str) -> Iterator[JsonObject]:
    """One a line, or over several lines each, as jq writes them."""
    decoder = json.JSONDecoder()
    position = 0
    while start := _NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        yield mapping(value)


def _forkable_header(lines: Iterator[JsonObject]) -> JsonObject:
    try:
        header = next(lines, {})
    except (ValueError, RecursionError):
        header = {}
    if "cockpit_export" not in header:
        raise InputError(
            "It is not what cockpit export writes as JSON lines, so it has no steps to reuse."
        )
    _check_version(header)
    if header.get("source", "cockpit") != "cockpit":
        raise InputError(
            "It is an export of another framework's thread, and only that thread's server can "
            "run it again. Fork the thread itself."
        )
    if header["cockpit_export"] == 1:
        raise InputError(
            "It is an export of format 1, which does not carry the steps that a fork reuses. "
            "It can still be replayed. Fork its thread, or export that again."
        )
    return header


def _check_version(header: JsonObject) -> None:
    version = header["cockpit_export"]
    if version not in range(1, EXPORT_VERSION + 1):
        raise InputError(f"It is an export of format {version}. Upgrade Cockpit to read it.")


def _checked_step(stored: JsonObject) -> StepRecord:
    step = StepRecord(**stored)
    texts = [step.id, *step.input_hashes.values(), *step.after_failures]
    if step.kind not in get_args(StepKind) or not all(isinstance(text, str) for text in texts):
        raise ValueError("it is not a step")
    return step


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
