"""The LangGraph events inside RAW frames, put as the stream parts that LangGraph itself sends.

With its sub-agent events off, ag-ui-langgraph shuffles parallel children into one message and
loses some of their text. Only these still tell them apart.
"""

from collections.abc import Iterator

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, string, strings
from agent_cockpit.core.sources.langgraph.namespaces import namespace_of_task
from agent_cockpit.core.sources.langgraph.shapes import Part


def is_langgraph_event(raw: Json) -> bool:
    fields = mapping(raw)
    return string(fields.get("event")).startswith("on_") and "run_id" in fields and "data" in fields


def parts_of(raw: dict[str, Json]) -> Iterator[Part]:
    kind, data, metadata = raw["event"], mapping(raw["data"]), mapping(raw.get("metadata"))
    task = string(metadata.get("langgraph_checkpoint_ns"))
    namespace = namespace_of_task(task)
    node, _, id = task.rpartition("|")[2].partition(":")
    is_node = raw.get("name") == node and any(
        t.startswith("graph:") for t in strings(raw.get("tags"))
    )
    if kind in ("on_chat_model_stream", "on_chat_model_end"):
        message = mapping(data.get("chunk") or data.get("output"))
        # The adapter's own switch, by which a graph keeps a model call out of the chat.
        if message.get("id") and metadata.get("emit-messages") is not False:
            whole = {"type": "ai"} if kind == "on_chat_model_end" else {}
            yield Part("messages", namespace, [message | whole, metadata])
    elif kind == "on_tool_end":
        output = mapping(data.get("output"))
        for result in mappings(mapping(output.get("update")).get("messages")) or [output]:
            if result.get("id") and result.get("type") == "tool":
                yield Part("messages", namespace, [{"name": raw.get("name")} | result, metadata])
    elif is_node and kind == "on_chain_start":
        start = {"id": id, "name": node, "input": data.get("input"), "metadata": metadata}
        yield Part("tasks", namespace, start)
        # What a Send hands a node is not its graph's state.
        if "__pregel_push" not in strings(metadata.get("langgraph_triggers")):
            yield Part("recap", namespace, data.get("input"))
    elif is_node and kind == "on_chain_end":
        written = data.get("output")
        updates = [each["update"] if "goto" in each and "update" in each else each
                   for each in mappings(written) or [mapping(written)]]  # fmt: skip
        yield Part("tasks", namespace, {"id": id, "name": node, "result": updates})
    elif not task and kind in ("on_chain_start", "on_chain_end"):
        yield Part("recap", "", data.get("output") if kind == "on_chain_end" else data.get("input"))
    elif not task and kind == "on_chain_stream":
        match data.get("chunk"):
            case [list(labels), {"__interrupt__": interrupts}]:
                yield Part("updates", "|".join(strings(labels)), {"__interrupt__": interrupts})
            case {"__interrupt__": interrupts}:
                yield Part("updates", "", {"__interrupt__": interrupts})
