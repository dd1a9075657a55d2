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
        start = max(raw.find(message.id) - LONGEST_RAW // 2, 0) if message else 0
        end = start + LONGEST_RAW
        raw = "…" * bool(start) + raw[start:end] + "…" * (end < len(raw))
    if isinstance(event, SYNCS):
        messages = (message,) if message else ()
        return type(event)(
            branch=event.branch, time=event.time, frame=event.frame, raw=raw, messages=messages
        )
    return event if raw is event.raw else replace(event, raw=raw)
