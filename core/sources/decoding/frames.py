"""Feeds frames to a decoder. Files, pipes and live connections all come this way."""

import json
import re
from collections.abc import Iterable, Iterator

from agent_cockpit.core.events import Event, Warned
from agent_cockpit.core.formats.json import PairParser, check_size, parse_json
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources.catalog import decoder_for
from agent_cockpit.core.sources.decoding.decoder import Decoder, Packet
from agent_cockpit.core.text.display import counted

CUT_IN_FRAME = "The stream stopped in the middle of a frame."
_MOST_WARNINGS = 1000
"""Further broken frames are only counted."""
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_JSON = json.JSONDecoder(parse_constant=str)
_PAIRS = PairParser()


def packets_of(frame: Frame, time: float | None = None) -> Iterable[Packet]:
    """The frame's packet, or one for each item of an array of them. Raises ValueError."""
    if frame.data == "[DONE]":
        return ()
    if not frame.event:
        return _unnamed(frame, time)
    data = _PAIRS.parse(frame.event, frame.data or "null")
    return (Packet(frame.event, data, frame.line, time, frame.data),)


def _unnamed(frame: Frame, time: float | None) -> Iterator[Packet]:
    try:
        packet = Packet("", parse_json(frame.data or "null"), frame.line, time, frame.data)
    except ValueError:
        if frame.data.startswith("["):
            yield from _whole_items(frame, time)
        raise
    if isinstance(packet.data, list) and not decoder_for(packet):
        yield from _whole_items(frame, time)
    else:
        yield packet


def _whole_items(frame: Frame, time: float | None) -> Iterator[Packet]:
    """The items of an array, as far as it is whole, each with its own line."""
    text, line, start, end = frame.data, frame.line, 0, 1
    known = False
    while gap := _BETWEEN_ITEMS.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            item, end = _JSON.raw_decode(text, start)
            check_size(item)
        except (ValueError, RecursionError):
            return
        packet = Packet("", item, line, time, text[start:end])
        if known := known or decoder_for(packet) is not None:
            yield packet


def events_of(decoder: Decoder, frame: Frame, where: str, time: float) -> Iterator[Event]:
    """For a live connection, whose format is known."""
    try:
        for packet in packets_of(frame, time):
            yield from decoder.decode(packet)
    except ValueError as error:
        yield from broken(decoder, where, frame, error)


def broken(decoder: Decoder | None, where: str, frame: Frame, error: ValueError) -> list[Warned]:
    if decoder:
        decoder.broken += 1
        if decoder.broken > _MOST_WARNINGS:
            decoder.skipped["broken"] += 1
            return []
    cause = error.msg if isinstance(error, json.JSONDecodeError) else error
    return [Warned(warning=f"{where}:{frame.line}: skipped a broken frame ({cause}).")]


def skipped_kinds(decoder: Decoder) -> Iterator[Event]:
    """Says what has been passed over since this was last asked."""
    if decoder.skipped:
        kinds = ", ".join(f"{kind} ({n})" for kind, n in decoder.skipped.most_common(12))
        total = counted(decoder.skipped.total(), "frame")
        decoder.skipped.clear()
        yield Warned(warning=f"Skipped {total} of kinds that Cockpit does not read: {kinds}.")
