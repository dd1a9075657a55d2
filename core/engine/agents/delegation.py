"""The tools with which a model starts a fresh child, asks a retained one, or hands over."""

from collections.abc import Mapping, Sequence
from functools import partial

from agent_cockpit.core.address import home_of, retained
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.engine.agents.agent_ref import ask_agent
from agent_cockpit.core.engine.host import ChildSpec, Host
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.engine.tools.outcome import Failed, Outcome, Returned
from agent_cockpit.core.errors import AgentError, InputError, suggest
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import ToolCall
from agent_cockpit.core.models.base import ToolSpec

TASK = "task"
ASK = "ask"
TRANSFER = "transfer_to_agent"


def task_spec(host: Host, agents: Sequence[str]) -> ToolSpec:
    purpose = (
        "Hand a task to another agent and get its answer. It sees only your description. "
        "Several calls in one reply run at once."
    )
    parameters = {
        "subagent_type": _one_of(agents),
        "description": {"type": "string", "description": "The whole task."},
    }
    return _spec(TASK, purpose + _roster(host, agents), parameters)


def transfer_spec(host: Host, agents: Sequence[str]) -> ToolSpec:
    purpose = "Hand the conversation over to another agent, which answers in your place."
    spec = _spec(TRANSFER, purpose + _roster(host, agents), {"agent_name": _one_of(agents)})
    note = {"type": "string", "description": "Optional: what that agent should know or do."}
    spec.parameters["properties"]["note"] = note
    return spec


def ask_spec(host: Host, agents: Sequence[str]) -> ToolSpec:
    purpose = (
        "Send a message to a sub-agent of yours and get its answer. A new name creates one. "
        "It remembers what it was asked before under the same name, and sees nothing else."
    )
    parameters = {
        "agent": _one_of(agents),
        "name": {"type": "string"},
        "message": {"type": "string"},
    }
    return _spec(ASK, purpose + _roster(host, agents), parameters)


def _spec(name: str, description: str, parameters: dict[str, Json]) -> ToolSpec:
    schema = {"type": "object", "properties": parameters, "required": list(parameters)}
    return ToolSpec(name, description, schema)


def _one_of(agents: Sequence[str]) -> Json:
    return {"type": "string", "enum": list(agents)}


def _roster(host: Host, agents: Sequence[str]) -> str:
    lines = [" The agents:"]
    for agent in agents:
        lines.append(f"- {agent}: {host.description_of(agent)}".rstrip(": "))
    return "\n".join(lines)


async def ask_retained(host: Host, step: StepId, call: ToolCall, offered: Sequence[str]) -> Outcome:
    kind: Json = call.args.get("agent")
    name: Json = call.args.get("name")
    message = call.args.get("message")
    if kind not in offered:
        return Failed(f"agent {kind!r} is not one of yours. {suggest(str(kind), offered)}")
    if not isinstance(message, str) or not message.strip():
        return Failed("message must be text.")
    try:
        target = (*home_of(host.branch), retained(kind, name))
        answer = await ask_agent(host, step, target, message, create=True)
    except InputError as refusal:
        return Failed(str(refusal))
    except AgentError as failure:
        return Failed(f"{kind}:{name} failed: {failure}")
    return Returned(answer["text"])


def briefed_child(agent: str, step: StepId, brief: str, call_id: str | None = None) -> ChildSpec:
    """A child that starts from its brief alone, on a branch that comes from its step.

    A provider's call id would not do for that, as some repeat them.
    """
    segment = Segment("tool", agent, short_id(step))
    return ChildSpec(agent, step.slot, (segment,), brief, call_id, dynamic=True)


async def delegate(
    host: Host, tasks: Mapping[StepId, ToolCall], offered: Sequence[str]
) -> dict[StepId, Outcome]:
    """Run the children that `task` calls ask for, and give the outcome of each call."""
    outcomes: dict[StepId, Outcome] = {}

    async def admit(step: StepId, call: ToolCall) -> None:
        decide = partial(_refusal, call, offered)
        refusal = await host.step(step, {"arguments": call.args}, decide, note=True)
        if refusal:
            outcomes[step] = Failed(refusal)

    await host.gather(admit(step, call) for step, call in tasks.items())

    children: dict[StepId, ChildSpec] = {}
    for step, call in tasks.items():
        if step not in outcomes:
            agent = call.args["subagent_type"]
            children[step] = briefed_child(agent, step, call.args["description"], call.id)

    results = await host.run_children(list(children.values()))
    for step, result in zip(children, results, strict=True):
        agent = children[step].agent
        if result.failed:
            outcomes[step] = Failed(f"{agent} failed: {result.text(agent)}")
        else:
            outcomes[step] = Returned(result.text(agent))
    return outcomes


async def _refusal(call: ToolCall, offered: Sequence[str]) -> str | None:
    name = call.args.get("subagent_type")
    brief = call.args.get("description")
    if name not in offered:
        return f"subagent_type {name!r} is not one of your agents. {suggest(str(name), offered)}"
    if not isinstance(brief, str) or not brief.strip():
        return "description must be text that states the task."
    return None
