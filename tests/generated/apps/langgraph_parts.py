"""The ordinary parts that only LangGraph has."""

from typing import TypedDict

from langchain.agents.middleware import ModelFallbackMiddleware, dynamic_prompt
from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy, Send, interrupt
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_handoff_tool, create_swarm

from tests.generated.apps.compose import Parts
from tests.generated.apps.log import Owner
from tests.generated.apps.script import FRESH, Call, Reply
from tests.generated.apps.tools import look_up


def question(state):
    """The user's latest message, unless it has been removed."""
    asked = [message.text for message in state["messages"] if message.type == "human"]
    return asked[-1] if asked else "Go on."


def plain_node(draft, kit):
    kit.then_speaker(draft.script())


def node_without_a_model(draft, kit):
    kit.then_node(draft.name(), lambda state: {"result": question(state).lower(), "rounds": 0})


def tool_cycle(draft, kit, script, tools, run_tools):
    """Add a model node and a tool node that take turns until the model answers."""
    ask = kit.prompted(script, tools)
    tools_name = f"{draft.name()}_tools"
    after = draft.name()
    kit.then_node(script.name, lambda state: {"messages": [ask(state["messages"])]})
    kit.graph.add_node(tools_name, run_tools)
    kit.add(after, lambda state: None)
    routes = {"tools": tools_name, "__end__": after}
    kit.graph.add_conditional_edges(script.name, tools_condition, routes)
    kit.graph.add_edge(tools_name, script.name)
    kit.last = after


def tool_node(draft, kit):
    script = draft.script(*draft.lookups(), draft.sentence())
    tool_cycle(draft, kit, script, [look_up], ToolNode([look_up]))


def send_to_arms(draft, kit, update):
    """Add arms that each ask a model, and write `update(its answer)`."""
    script = draft.script(owner=Owner.CHILD)
    ask = kit.prompted(script)
    _send(draft, kit, script.name, lambda state: update(ask(state["topic"]).text))


def _send(draft, kit, name, node):
    sends = [Send(name, {"topic": f"MK-topic-{n} Study this."}) for n in draft.several()]
    kit.add(name, node)
    kit.graph.add_conditional_edges(kit.last, lambda state: sends, [name])
    kit.last = name


def map_reduce(draft, kit):
    send_to_arms(draft, kit, lambda answer: {"notes": [answer]})
    kit.then_speaker(draft.script(), lambda state: "\n".join(state["notes"]))


def tasks(draft, kit):
    script = draft.script(owner=Owner.CHILD)
    ask = kit.prompted(script)
    topics = [f"MK-topic-{n} Study this." for n in draft.several()]

    @task(name=script.name)
    def study(topic):
        return ask(topic).text

    def gather(state):
        futures = [study(topic) for topic in topics]
        return {"result": "\n".join(future.result() for future in futures)}

    kit.then_node(draft.name(), gather)
    kit.then_speaker(draft.script(), lambda state: state["result"])


def two_sides(draft, kit):
    """Add two nodes that run at once and write `upside` and `downside`. Gives the second's name."""
    names = [_side(draft, kit, "upside"), _side(draft, kit, "downside")]
    for name in names:
        kit.graph.add_edge(kit.last, name)
    draft.plan.concurrent += names
    kit.last = names
    return names[1]


def _side(draft, kit, key):
    script = draft.script(*draft.lookups(), draft.sentence(), owner=Owner.CHILD)
    agent = kit.agent(script, tools=[look_up])
    kit.add(script.name, lambda state: {key: consult(agent, question(state))})
    return script.name


def consult(agent, text):
    return agent.invoke({"messages": [HumanMessage(text)]})["messages"][-1].text


def parallel_nodes(draft, kit):
    two_sides(draft, kit)
    kit.then_speaker(draft.script(), lambda state: f"{state['upside']}\n{state['downside']}")


class _Private(TypedDict):
    result: str
    scratch: str


def private_subgraph(draft, kit):
    first = draft.script(owner=Owner.CHILD)
    second = draft.script(owner=Owner.CHILD)
    sketch = kit.prompted(first)
    polish = kit.prompted(second)
    steps = {
        first.name: lambda state: {"scratch": sketch("Sketch it.").text},
        second.name: lambda state: {"result": polish(state["scratch"]).text},
    }
    graph = StateGraph(_Private)
    graph.add_sequence([(name, kit.logged(name, step)) for name, step in steps.items()])
    kit.then(graph.add_edge(START, first.name).compile(name=draft.name()))
    kit.then_speaker(draft.script(), lambda state: state["result"])


def model_in_a_tool(draft, kit):
    ask = kit.prompted(draft.script(owner=Owner.CHILD))

    def estimate(subject: str) -> str:
        """Estimate something."""
        return ask(subject).text

    count = draft.random.randint(1, 2)
    calls = [Call("estimate", {"subject": f"MK-brief-{FRESH}_{n}"}) for n in range(count)]
    script = draft.script(draft.calling(*calls), draft.sentence())
    if draft.maybe():
        kit.then(kit.agent(script, tools=[estimate]))
    else:
        tool_cycle(draft, kit, script, [estimate], ToolNode([estimate]))


def supervised(draft, kit, rounds):
    workers = []
    for _ in range(draft.random.randint(1, 2)):
        script = draft.script(*draft.lookups(), draft.sentence(), owner=Owner.SHARED)
        workers.append(kit.agent(script, tools=[look_up]))
    orders = [draft.calling(Call(f"transfer_to_{worker.name}")) for worker in workers]
    boss = draft.script(*(orders * rounds), draft.sentence(), owner=Owner.SHARED)
    graph = create_supervisor(
        workers,
        model=kit.chat(boss),
        prompt=boss.instruction,
        supervisor_name=boss.name,
        output_mode="full_history",
    )
    kit.then(graph.compile(name=draft.name()))


def supervisor(draft, kit):
    supervised(draft, kit, rounds=1)


def swarming(draft, kit, rounds, work):
    """Add two agents that pass the turn there and back. The second does this work each time."""
    names = [draft.name(), draft.name()]
    there = [draft.calling(Call(f"transfer_to_{names[1]}"))] * rounds
    back = draft.calling(Call(f"transfer_to_{names[0]}"))
    first = draft.script(*there, draft.sentence(), owner=Owner.SHARED, name=names[0])
    second = draft.script(*work, back, owner=Owner.SHARED, name=names[1])
    agents = [
        kit.agent(first, tools=[create_handoff_tool(agent_name=second.name)]),
        kit.agent(second, tools=[look_up, create_handoff_tool(agent_name=first.name)]),
    ]
    kit.then(create_swarm(agents, default_active_agent=first.name).compile(name=draft.name()))
    return names


def swarm(draft, kit):
    swarming(draft, kit, rounds=1, work=[draft.calling(Call("look_up", {"query": FRESH}))])


def desks(draft, kit, *scripts):
    """Add plain nodes that hand over to each other with a Command. The first one begins."""
    after = draft.name()
    names = (after, *(script.name for script in scripts))
    for script in scripts:
        kit.add(script.name, _desk(kit.prompted(script), after), destinations=names)
    kit.add(after, lambda state: None)
    kit.follow(scripts[0].name)
    kit.last = after


def _desk(ask, after):
    def desk(state):
        reply = ask(state["messages"])
        if not reply.tool_calls:
            return Command(goto=after, update={"messages": [reply]})
        (call,) = reply.tool_calls
        target = call["name"].removeprefix("transfer_to_")
        notice = ToolMessage(f"Transferred to {target}", tool_call_id=call["id"])
        return Command(goto=target, update={"messages": [reply, notice]})

    return desk


def handover_by_command(draft, kit):
    expert = draft.script()
    desks(draft, kit, draft.script(draft.calling(Call(f"transfer_to_{expert.name}"))), expert)


def agents_by_send(draft, kit):
    agent = kit.agent(draft.script(owner=Owner.CHILD))
    _send(draft, kit, draft.name(), lambda state: {"notes": [consult(agent, state["topic"])]})
    kit.then_speaker(draft.script(), lambda state: "\n".join(state["notes"]))


def node_writes_as_the_user(draft, kit):
    kit.then_node(draft.name(), lambda state: {"messages": [HumanMessage("Be brief.")]})
    kit.then_speaker(draft.script())


def model_with_a_fallback(draft, kit):
    failure = Reply(draft.sentence() if draft.maybe() else "", error="529 Overloaded")
    script = draft.script(failure, draft.sentence())
    kit.then(kit.agent(script, middleware=[ModelFallbackMiddleware(kit.chat(script))]))


def prompt_from_middleware(draft, kit):
    script = draft.script(*draft.lookups(), draft.sentence())

    @dynamic_prompt
    def with_length(request):
        return f"{script.instruction} MK-length-{len(request.messages)} is the chat's length."

    kit.then(kit.agent(script, tools=[look_up], middleware=[with_length]))


def writer_and_critic(draft, kit):
    rounds = draft.random.randint(2, 4)
    writer = draft.script(*(draft.sentence() for _ in range(rounds)))
    critic = draft.script(*(draft.sentence() for _ in range(rounds)))
    judge = kit.prompted(critic)
    after = draft.name()

    def criticize(state):
        return {"messages": [judge(state["messages"])], "rounds": state["rounds"] + 1}

    def route(state):
        return writer.name if state["rounds"] < rounds else after

    kit.then_node(draft.name(), lambda state: {"rounds": 0})
    kit.then_speaker(writer)
    kit.then_node(critic.name, criticize)
    kit.add(after, lambda state: None)
    kit.graph.add_conditional_edges(critic.name, route, [writer.name, after])
    kit.last = after


def retried_node(draft, kit):
    failure = Reply(draft.sentence() if draft.maybe() else "", error="503 Service Unavailable")
    replies = [*[failure] * draft.random.randint(1, 2), draft.sentence()]
    policy = RetryPolicy(initial_interval=0.01, jitter=False)
    if draft.maybe():
        script = draft.script(*replies)
        ask = kit.prompted(script)
        kit.then_node(
            script.name, lambda state: {"messages": [ask(state["messages"])]}, retry_policy=policy
        )
        return
    agent = kit.agent(draft.script(*replies, owner=Owner.CHILD))
    kit.then_node(
        agent.name, lambda state: {"result": consult(agent, question(state))}, retry_policy=policy
    )
    kit.then_speaker(draft.script(), lambda state: state["result"])


def node_that_asks(draft, kit):
    kit.then_node(draft.name(), lambda state: {"result": str(interrupt("Shall I go on?"))})
    draft.plan.pauses += 1


LANGGRAPH_PARTS = Parts(
    ordinary=[
        plain_node,
        node_without_a_model,
        tool_node,
        map_reduce,
        tasks,
        parallel_nodes,
        private_subgraph,
        model_in_a_tool,
        supervisor,
        swarm,
        handover_by_command,
        agents_by_send,
        node_writes_as_the_user,
        model_with_a_fallback,
        prompt_from_middleware,
        writer_and_critic,
        retried_node,
        node_that_asks,
    ]
)
