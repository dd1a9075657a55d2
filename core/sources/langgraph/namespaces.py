"""LangGraph's namespaces as branches."""

from functools import lru_cache

from agent_cockpit.core.branch import Branch, Segment, check_depth

TOOL_NODE = "tools"


@lru_cache(maxsize=4096)
def parse_namespace(namespace: str) -> Branch:
    """`a:1|b:2` as a branch. A bare integer marks a sibling started by the same task."""
    check_depth(namespace.count("|") + 1)
    segments: list[Segment] = []
    for label in filter(None, namespace.split("|")):
        if label.isdecimal() and len(label) < 10 and segments:
            segments[-1] = segments[-1]._replace(part=int(label))
        else:
            name, _, task = label.partition(":")
            segments.append(task_segment(name, task))
    return tuple(segments)


def task_segment(node: str, task: str) -> Segment:
    return Segment("tool" if node == TOOL_NODE else "subgraph", node, task)


def namespace_of_task(checkpoint_ns: str) -> str:
    """A task's `langgraph_checkpoint_ns` is its graph's namespace, then its own segment."""
    return checkpoint_ns.rpartition("|")[0]
