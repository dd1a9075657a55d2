"""Reads the spans and log records out of an export in OTLP's JSON form."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    integer,
    mapping,
    mappings,
    nested,
    string,
)

_HAS_REMOTE_PARENT = 0x200
_ERROR_CODES = (2, "STATUS_CODE_ERROR")
_DIGITS_OF_A_TIME = 20


@dataclass(frozen=True, slots=True)
class Note:
    """A note is a span's event, or a log record that names the span."""

    trace_id: str
    span_id: str
    name: str
    time: int
    values: JsonObject
    """Its attributes, and the keys of its body."""


@dataclass(frozen=True, slots=True)
class Span:
    """A span is one finished piece of a program's work. Times are in nanoseconds."""

    trace_id: str
    id: str
    parent_id: str
    name: str
    start: int
    end: int
    attributes: JsonObject
    notes: list[Note]
    error: str | None
    has_remote_parent: bool
    has_dropped_some: bool
    """It had more attributes or events than its limit allows."""
    service: str
    scope: str
    """The library that made it."""


def is_export(data: Json) -> bool:
    keys = mapping(data).keys()
    return not keys.isdisjoint(("resourceSpans", "resourceLogs", "resourceMetrics"))


def spans_in(export: Json) -> Iterator[Span]:
    """Raises ValueError for a span that has no identity."""
    for resource in _listed(export, "resourceSpans"):
        service = string(_attributes(resource.get("resource")).get("service.name"))
        for scope in _listed(resource, "scopeSpans"):
            for span in _listed(scope, "spans"):
                yield _span(span, service, string(nested(scope, "scope", "name")))


def logs_in(export: Json) -> Iterator[Note]:
    """Only those about a model call. A program's ordinary logs are none of Cockpit's business."""
    for resource in _listed(export, "resourceLogs"):
        for scope in _listed(resource, "scopeLogs"):
            for record in _listed(scope, "logRecords"):
                values = _attributes(record) | mapping(_value(record.get("body")))
                name = string(record.get("eventName") or values.get("event.name"))
                time = _time(record.get("timeUnixNano")) or _time(
                    record.get("observedTimeUnixNano")
                )
                if name.startswith("gen_ai."):
                    yield Note(_id(record, "traceId"), _id(record, "spanId"), name, time, values)


def _span(span: JsonObject, service: str, scope: str) -> Span:
    trace_id = _id(span, "traceId")
    id = _id(span, "spanId")
    if not trace_id or not id:
        raise ValueError("a span has no traceId or no spanId")
    notes = []
    for event in mappings(span.get("events")):
        time = _time(event.get("timeUnixNano"))
        notes.append(Note(trace_id, id, string(event.get("name")), time, _attributes(event)))
    start = _time(span.get("startTimeUnixNano"))
    dropped = integer(span.get("droppedAttributesCount")) or integer(span.get("droppedEventsCount"))
    return Span(
        trace_id=trace_id,
        id=id,
        parent_id=_id(span, "parentSpanId"),
        name=string(span.get("name")),
        start=start,
        end=max(start, _time(span.get("endTimeUnixNano"))),
        attributes=_attributes(span),
        notes=notes,
        error=_error(span, notes),
        has_remote_parent=bool((integer(span.get("flags")) or 0) & _HAS_REMOTE_PARENT),
        has_dropped_some=bool(dropped),
        service=service,
        scope=scope,
    )


def _error(span: JsonObject, notes: list[Note]) -> str | None:
    if nested(span, "status", "code") not in _ERROR_CODES:
        return None
    said = [nested(span, "status", "message")]
    for key in ("exception.message", "exception.type"):
        said += [note.values.get(key) for note in notes]
    return next(filter(None, map(string, said)), "It failed, and its span does not say why.")


def _listed(holder: Json, key: str) -> list[JsonObject]:
    items = mapping(holder).get(key) or []
    if not isinstance(items, list):
        raise ValueError(f"{key} is not a list")
    return mappings(items)


def _id(holder: JsonObject, key: str) -> str:
    id = string(holder.get(key)).lower()
    return id if id.strip("0") else ""


def _time(value: Json) -> int:
    digits = str(value)
    return int(digits) if digits.isdecimal() and len(digits) <= _DIGITS_OF_A_TIME else 0


def _attributes(holder: Json, key: str = "attributes") -> JsonObject:
    pairs = mappings(mapping(holder).get(key))
    return {string(pair.get("key")): _value(pair.get("value")) for pair in pairs}


def _value(typed: Json) -> Json:
    for kind, value in mapping(typed).items():
        if kind == "arrayValue":
            return [_value(item) for item in mappings(nested(value, "values"))]
        if kind == "kvlistValue":
            return _attributes(value, "values")
        if kind == "intValue" and isinstance(value, str):
            return int(value)
        return value
    return None
