"""The shapes in which a stream's parts get saved, all as a mode, a namespace and a payload."""

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.frozen import frozen
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.loose_json import mapping, string, strings

MODES = frozenset(
    {
        *("metadata", "values", "updates", "messages", "custom", "error", "end"),
        *("tasks", "debug", "checkpoints"),
        *("messages/metadata", "messages/partial", "messages/complete"),
    }
)


@frozen
class Part:
    mode: str
    namespace: str
    data: Json
    is_v2: bool = False
    """Whether it is of the v2 protocol, whose payloads differ."""
    timestamp: Json = None


def part_of(packet: Packet) -> Part | None:
    data = packet.data
    if isinstance(data, dict) and "params" in data and "method" in data and "seq" in data:
        params = mapping(data["params"])
        namespace, when = _joined(params.get("namespace")), params.get("timestamp")
        return Part(string(data["method"]), namespace, params.get("data"), True, when)
    if packet.event:
        mode, _, namespace = packet.event.partition("|")
        return Part(mode, namespace, data)
    if isinstance(data, dict):
        return _keyed(data)
    return _listed(data) if isinstance(data, list) else None


def _named(event: str, data: Json) -> Part:
    mode, _, namespace = event.partition("|")
    return Part(mode, namespace, data)


def _keyed(saved: dict[str, Json]) -> Part | None:
    """A part from the SDK, or from `astream(version="v2")`."""
    if "data" not in saved:
        return None
    data = saved["data"]
    if "ns" in saved and isinstance(saved.get("type"), str):
        if saved.get("interrupts") and isinstance(data, dict):
            data = data | {"__interrupt__": saved["interrupts"]}
        return Part(saved["type"], _joined(saved["ns"]), data)
    return _named(saved["event"], data) if isinstance(saved.get("event"), str) else None


def _listed(saved: list[Json]) -> Part | None:
    """A tuple from `astream`. It has a namespace with `subgraphs`, and a mode if given several."""
    match saved:
        case [[*labels], str(mode), data] if labels == strings(labels):
            return Part(mode, _joined(labels), data)
        case [str(event), data] | [str(event), data, str() | None]:
            return _named(event, data)
        case [[*labels], data] if labels == strings(labels):
            return Part(_likely_mode(data), _joined(labels), data)
        case [{"content": _}, {"langgraph_node": _} as metadata]:
            checkpoint_ns = string(metadata.get("langgraph_checkpoint_ns"))
            return Part("messages", checkpoint_ns.rpartition("|")[0], saved)
    return None


def _likely_mode(data: Json) -> str:
    if isinstance(data, list):
        return "messages"
    if not isinstance(data, dict):
        return "custom"
    by_node = [value for key, value in data.items() if key != "__interrupt__"]
    is_update = all(value is None or isinstance(value, dict) for value in by_node)
    return "updates" if data and is_update else "values"


def _joined(labels: Json) -> str:
    return "|".join(strings(labels))
