"""The tools with which a model starts a fresh child, asks a retained one, or hands over."""

from collections.abc import Sequence
from functools import partial

from agent_cockpit.core.address import home_of, retained
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.agents.agent_ref import ask_agent
from agent_cockpit.core.engine.agents.node import Node
from agent_cockpit.core.engine.host import ChildSpec, Host, short_id
from agent_cockpit.core.errors import AgentError, InputError, suggest
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.models.base import ToolSpec

TASK = "task"
ASK = "ask"
TRANSFER = "transfer_to_agent"


def task_spec(agents: Sequence[Node]) -> ToolSpec:
    purpose = (
        "Hand a task to another agent and get its answer. It sees only your description. "
        "Several calls in one reply run at once."
    )
    brief = {"description": {"type": "string", "description": "The whole task."}}
    return _choice_spec(TASK, purpose, "subagent_type", agents, brief)


def transfer_spec(agents: Sequence[Node]) -> ToolSpec:
    purpose = "Hand the conversation over to another agent, which answers in your place."
    return _choice_spec(TRANSFER, purpose, "agent_name", agents, {})


def ask_spec(agents: Sequence[Node]) -> ToolSpec:
    purpose = (
        "Send a message to a sub-agent of yours and get its answer. A new name creates one. "
        "It remembers what it was asked before under the same name, and sees nothing else."
    )
    more = {key: {"type": "string"} for key in ("name", "message")}
    return _choice_spec(ASK, purpose, "agent", agents, more)


async def ask_retained(host: Host, step: str, call: ToolCall, offered: Sequence[str]) -> Json:
    kind, name, message = (call.args.get(key) for key in ("agent", "name", "message"))
    if kind not in offered:
        return {"error": f"agent {kind!r} is not one of yours. {suggest(str(kind), offered)}"}
    if not isinstance(message, str) or not message.strip():
        return {"error": "message must be text."}
    try:
        target = (*home_of(host.branch), retained(str(kind), name))
        return await ask_agent(host, step, target, message, create=True)
    except InputError as refusal:
        return {"error": str(refusal)}
    except AgentError as failure:
        return {"error": f"{kind}:{name} failed: {failure}"}


def _choice_spec(name: str, purpose: str, key: str, agents: Sequence[Node], more: Json) -> ToolSpec:
    roster = "".join(f"\n- {agent.name}: {agent.description}".rstrip(": ") for agent in agents)
    properties = {key: {"type": "string", "enum": [agent.name for agent in agents]}} | more
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return ToolSpec(name, f"{purpose} The agents:{roster}", schema)


def briefed_child(agent: str, step: str, brief: str, call_id: str | None = None) -> ChildSpec:
    """A child that starts from its brief alone, on a branch that comes from its step.

    A provider's call id would not do for that, as some repeat them.
    """
    segment = Segment("tool", agent, short_id(step))
    return ChildSpec(agent, step.rpartition("#")[2], (segment,), brief, call_id, dynamic=True)


async def delegate(
    host: Host, tasks: Sequence[tuple[str, ToolCall]], offered: Sequence[str]
) -> list[Json]:
    """Run the children that `task` calls ask for, and give each call's text or error."""
    outcomes: dict[str, Json] = {}

    async def admit(step: str, call: ToolCall) -> None:
        decide = partial(_refusal, host, call, offered)
        if refusal := await host.step(step, {"arguments": call.args}, decide, note=True):
            outcomes[step] = {"error": refusal}

    await host.gather(admit(step, call) for step, call in tasks)
    children = {
        step: briefed_child(call.args["subagent_type"], step, call.args["description"], call.id)
        for step, call in tasks
        if step not in outcomes
    }
    results = await host.run_children(list(children.values()))
    for (step, child), result in zip(children.items(), results, strict=True):
        text = result.text(child.agent)
        outcomes[step] = (
            {"error": f"{child.agent} failed: {text}"} if result.failed else {"text": text}
        )
    return [outcomes[step] for step, _ in tasks]


async def _refusal(host: Host, call: ToolCall, offered: Sequence[str]) -> str | None:
    name, brief = call.args.get("subagent_type"), call.args.get("description")
    if name not in offered:
        return f"subagent_type {name!r} is not one of your agents. {suggest(str(name), offered)}"
    if not isinstance(brief, str) or not brief.strip():
        return "description must be text that states the task."
    if host.depth >= host.limits.depth:
        return host.team.too_deep(str(name))
    if not await host.admit_child():
        return host.team.too_many(str(name))
    return None
