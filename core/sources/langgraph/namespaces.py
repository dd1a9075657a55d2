"""LangGraph's namespaces as branches."""

from functools import lru_cache

from agent_cockpit.core.branch import Branch, Segment, check_depth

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
        is_counter = label.isdecimal() and len(label) <= _MOST_COUNTER_DIGITS
        if is_counter and segments:
            segments[-1] = segments[-1]._replace(part=int(label))
        else:
            node, _, task_id = label.partition(":")
            segments.append(_task_segment(node, task_id))
    return tuple(segments)


def _task_segment(node: str, task_id: str) -> Segment:
    if node == TOOL_NODE:
        return Segment("tool", node, task_id)
    return Segment("subgraph", node, task_id)


def namespace_of_task(checkpoint_ns: str) -> str:
    """A task's `langgraph_checkpoint_ns` is its graph's namespace, then its own segment."""
    return checkpoint_ns.rpartition("|")[0]
