"""The `task` tool, with which a model starts a fresh child."""

from collections.abc import Sequence

from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.host import ChildSpec, Host, Node, short_id
from agent_cockpit.core.errors import suggest
from agent_cockpit.core.messages import Json, ToolCall
from agent_cockpit.core.models.base import ToolSpec

TASK = "task"


def task_spec(delegates: Sequence[Node]) -> ToolSpec:
    roster = "".join(f"\n- {agent.name}: {agent.description}".rstrip(": ") for agent in delegates)
    return ToolSpec(
        TASK,
        "Hand a task to another agent and get its answer. It sees only your description. "
        f"Several calls in one reply run at once. The agents:{roster}",
        {
            "type": "object",
            "properties": {
                "subagent_type": {"type": "string", "enum": [agent.name for agent in delegates]},
                "description": {"type": "string", "description": "The whole task."},
            },
            "required": ["subagent_type", "description"],
        },
    )


async def delegate(host: Host, step: str, call: ToolCall, offered: Sequence[str]) -> Json:
    """Run the child that a `task` call asks for, and give the call's text or error."""
    name, brief = call.args.get("subagent_type"), call.args.get("description")
    refusal = await host.step(
        step, {"tool": TASK, "args": call.args}, lambda: _refusal(host, name, brief, offered)
    )
    if refusal:
        return {"error": refusal}
    # The branch comes from the step, as a provider's call ids may repeat.
    segment = Segment("tool", str(name), short_id(step))
    child = ChildSpec(segment.name, step.rpartition("#")[2], (segment,), brief, call.id)
    (result,) = await host.run_children([child])
    if result.failed:
        return {"error": f"{name} failed: {result.text(segment.name)}"}
    return {"text": result.text(segment.name)}


async def _refusal(host: Host, name: Json, brief: Json, offered: Sequence[str]) -> str | None:
    limits = host.limits
    if name not in offered:
        return f"subagent_type {name!r} is not one of your agents. {suggest(str(name), offered)}"
    if not isinstance(brief, str) or not brief.strip():
        return "description must be text that states the task."
    if sum(segment.kind == "tool" for segment in host.branch) >= limits.depth:
        return f"{name!r} was not started: delegates are {limits.depth} deep (limits.depth)."
    if not await host.admit_child():
        return f"{name!r} was not started: this run has had {limits.children} (limits.children)."
    return None
