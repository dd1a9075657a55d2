"""LangGraph's namespaces as branches."""

from functools import lru_cache

from agent_cockpit.core.branch import Branch, Segment, check_depth
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, string

TOOL_NODE = "tools"
_MOST_COUNTER_DIGITS = 9


@lru_cache(maxsize=4096)
def parse_namespace(namespace: str) -> Branch:
    """`a:1|b:2` as a branch. A bare integer marks a sibling started by the same task."""
    check_depth(namespace.count("|") + 1)
    segments: list[Segment] = []
    for label in namespace.split("|"):
        if not label:
            continue
        if _is_counter(label) and segments:
            segments[-1] = segments[-1]._replace(part=int(label))
        else:
            node, _, task_id = label.partition(":")
            segments.append(_task_segment(node, task_id))
    return tuple(segments)


def _is_counter(label: str) -> bool:
    return label.isdecimal() and len(label) <= _MOST_COUNTER_DIGITS


def _task_segment(node: str, task_id: str) -> Segment:
    if node == TOOL_NODE:
        return Segment("tool", node, task_id)
    return Segment("subgraph", node, task_id)


def namespace_of_task(checkpoint_ns: str) -> str:
    """A task's `langgraph_checkpoint_ns` is its graph's namespace, then its own segment."""
    return checkpoint_ns.rpartition("|")[0]


def graph_namespace_in(metadata: JsonObject) -> str:
    """That of the graph in which a task runs. A `@task`'s own names its callers as well."""
    namespace = namespace_of_task(string(metadata.get("langgraph_checkpoint_ns")))
    path: Json = metadata.get("langgraph_path")
    while is_path_of_function(path):
        namespace = namespace_of_task(namespace)
        path = path[1]
    return namespace


def is_path_of_function(path: Json) -> bool:
    """The path of a `@task` holds that of its caller, where a `Send`'s has a number."""
    return isinstance(path, list) and len(path) > 1 and isinstance(path[1], list)


def label_of(segment: Segment) -> str:
    """How a namespace names the task of this segment."""
    return f"{segment.name}:{segment.id}"
