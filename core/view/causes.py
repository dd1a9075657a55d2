"""Keeps the event that placed a message or a child, cut down to what concerns it."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.messages import Message

LONGEST_RAW = 4000
SYNCS = (ev.StateSynced, ev.StateUpdated, ev.Recapped)


def cause_of(event: ev.Event, message: Message | None = None) -> ev.Event:
    """A state holds every message so far, so to keep each whole would cost their square."""
    raw = event.raw
    if raw and len(raw) > LONGEST_RAW:
        raw = _excerpt(raw, message)
    if isinstance(event, SYNCS):
        messages = (message,) if message else ()
        return type(event)(
            branch=event.branch, time=event.time, frame=event.frame, raw=raw, messages=messages
        )
    if raw is event.raw:
        return event
    return replace(event, raw=raw)


def _excerpt(raw: str, message: Message | None) -> str:
    """The part of a frame around this message's id, or else its start."""
    start = 0
    if message:
        start = max(raw.find(message.id) - LONGEST_RAW // 2, 0)
    end = start + LONGEST_RAW
    opening = "…" if start > 0 else ""
    closing = "…" if end < len(raw) else ""
    return opening + raw[start:end] + closing
