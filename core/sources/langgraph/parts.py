"""Reads the parts of a LangGraph stream, in each of the shapes in which they are sent or saved."""

from dataclasses import dataclass

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, string, strings
from agent_cockpit.core.sources.langgraph.namespaces import graph_namespace_in

INTERRUPT_KEY = "__interrupt__"
MODES = frozenset(
    {
        "metadata",
        "values",
        "updates",
        "messages",
        "custom",
        "error",
        "end",
        "tasks",
        "debug",
        "events",
        "checkpoints",
        "messages/metadata",
        "messages/partial",
        "messages/complete",
    }
)


@dataclass(slots=True)
class StreamPart:
    """A part is one item of a stream: its mode, the namespace that it came from, and a payload."""

    mode: str
    namespace: str
    data: Json
    is_v2: bool = False
    """Whether it is of the v2 protocol, whose payloads differ."""
    timestamp: Json = None


def part_of(packet: Packet) -> StreamPart | None:
    data = packet.data
    if isinstance(data, dict) and "params" in data and "method" in data and "seq" in data:
        return _from_v2(data)
    if is_callback_event(data):
        return StreamPart("events", "", data)
    if packet.event:
        return _from_event_name(packet.event, data)
    if isinstance(data, dict):
        return _from_object(data)
    if isinstance(data, list):
        return _from_tuple(data)
    return None


def is_callback_event(raw: Json) -> bool:
    """Whether this is an item of LangChain's `astream_events`."""
    if not isinstance(raw, dict) or "run_id" not in raw:
        return False
    return "data" in raw and string(raw.get("event")).startswith("on_")


def join_namespace(labels: Json) -> str:
    return "|".join(strings(labels))


def _from_v2(envelope: JsonObject) -> StreamPart:
    params = mapping(envelope["params"])
    mode = string(envelope["method"])
    return StreamPart(
        mode=mode,
        namespace=join_namespace(params.get("namespace")),
        data=_updates_by_node(params) if mode == "updates" else params.get("data"),
        is_v2=True,
        timestamp=params.get("timestamp"),
    )


def _updates_by_node(params: JsonObject) -> Json:
    """Python names the node inside the data, and LangGraph.js beside it."""
    data = params.get("data")
    fields = mapping(data)
    if "values" in fields and fields.keys() <= {"node", "values"}:
        return {string(fields.get("node") or params.get("node")): fields["values"]}
    if node := string(params.get("node")):
        return {node: data}
    return data


def _from_event_name(event: str, data: Json) -> StreamPart:
    mode, _, namespace = event.partition("|")
    return StreamPart(mode, namespace, data)


def _from_object(saved: JsonObject) -> StreamPart | None:
    """A part from `astream(version="v2")`, or from the SDK."""
    if "data" not in saved:
        return None
    data = saved["data"]
    if "ns" in saved and isinstance(saved.get("type"), str):
        if saved.get("interrupts") and isinstance(data, dict):
            data = data | {INTERRUPT_KEY: saved["interrupts"]}
        return StreamPart(saved["type"], join_namespace(saved["ns"]), data)
    if isinstance(saved.get("event"), str):
        return _from_event_name(saved["event"], data)
    return None


def _from_tuple(saved: list[Json]) -> StreamPart | None:
    """A tuple from `astream`. It has a namespace with `subgraphs`, and a mode if given several."""
    match saved:
        case [[*labels], str(mode), data] if labels == strings(labels):
            return StreamPart(mode, join_namespace(labels), data)
        case [str(event), data] | [str(event), data, str() | None]:
            return _from_event_name(event, data)
        case [[*labels], data] if labels == strings(labels):
            return StreamPart(_likely_mode(data), join_namespace(labels), data)
        case [{"content": _}, {"langgraph_node": _} as metadata]:
            return StreamPart("messages", graph_namespace_in(metadata), saved)
    return None


def _likely_mode(data: Json) -> str:
    if isinstance(data, list):
        return "messages"
    if not isinstance(data, dict):
        return "custom"
    writes = [value for key, value in data.items() if key != INTERRUPT_KEY]
    if data and all(isinstance(value, dict | None) for value in writes):
        return "updates"
    return "values"
