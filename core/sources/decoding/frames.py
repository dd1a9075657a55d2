"""Feeds frames to a decoder. Files, pipes and live connections all come this way."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

from agent_cockpit.core.events import Warned
from agent_cockpit.core.formats.json import PairParser, check_size, parse_json
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.sources.decoding.decoder import Decoder, Events, Packet
from agent_cockpit.core.sources.decoding.mistakes import FrameMistake, mistake_in
from agent_cockpit.core.text.display import counted

IsKnown = Callable[[Packet], bool]
"""Whether a packet is of a format that the caller reads."""

_MOST_WARNINGS = 1000
"""Further broken frames are only counted."""
_MOST_KINDS_NAMED = 12
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_JSON = json.JSONDecoder(parse_constant=str)
_PAIRS = PairParser()


def packets_of(frame: Frame, time: float | None, is_known: IsKnown) -> Iterable[Packet]:
    """The frame's packet, or one for each item of an array of them. Raises ValueError."""
    if frame.data == "[DONE]":
        return ()
    if not frame.event:
        return _packets_of_unnamed(frame, time, is_known)
    data = _PAIRS.parse(frame.event, frame.data or "null")
    return (Packet(frame.event, data, frame.line, time, frame.data),)


def _packets_of_unnamed(frame: Frame, time: float | None, is_known: IsKnown) -> Iterator[Packet]:
    try:
        data = parse_json(frame.data or "null")
    except ValueError:
        if frame.data.startswith("["):
            yield from _items_of_array(frame, time, is_known)
        raise
    packet = Packet("", data, frame.line, time, frame.data)
    if isinstance(data, list) and not is_known(packet):
        yield from _items_of_array(frame, time, is_known)
    else:
        yield packet


def _items_of_array(frame: Frame, time: float | None, is_known: IsKnown) -> Iterator[Packet]:
    """From the first known item on, as far as the array is whole, each with its own line."""
    text = frame.data
    line = frame.line
    start = 0
    end = len("[")
    has_known_item = False
    while gap := _BETWEEN_ITEMS.match(text, end):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            item, end = _JSON.raw_decode(text, start)
            check_size(item)
        except (ValueError, RecursionError):
            return
        packet = Packet("", item, line, time, text[start:end])
        has_known_item = has_known_item or is_known(packet)
        if has_known_item:
            yield packet


def events_of(decoder: Decoder, frame: Frame, where: str, time: float) -> Events:
    """For a live connection, whose format is known."""
    try:
        for packet in packets_of(frame, time, decoder.recognises):
            yield from decoder.decode(packet)
    except ValueError as error:
        yield from skip_broken(decoder, where, mistake_in(frame, error))


def skip_broken(decoder: Decoder, where: str, mistake: FrameMistake) -> Events:
    decoder.broken += 1
    if decoder.broken > _MOST_WARNINGS:
        decoder.skipped["broken"] += 1
    else:
        yield broken_frame(where, mistake)


def broken_frame(where: str, mistake: FrameMistake) -> Warned:
    return Warned(warning=f"{where}:{mistake.line}: skipped a broken frame ({mistake.cause}).")


def skipped_kinds(decoder: Decoder) -> Events:
    """Says what has been passed over since this was last asked."""
    if not decoder.skipped:
        return
    commonest = decoder.skipped.most_common(_MOST_KINDS_NAMED)
    kinds = ", ".join(f"{kind} ({count})" for kind, count in commonest)
    total = counted(decoder.skipped.total(), "frame")
    decoder.skipped.clear()
    yield Warned(warning=f"Skipped {total} of kinds that Cockpit does not read: {kinds}.")
