"""The bugs that only LangGraph apps have, and the healthy parts that look like them."""

from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.types import interrupt

from tests.generated.apps.agent_parts import cut_helper
from tests.generated.apps.compose import Parts
from tests.generated.apps.langchain_model import as_text
from tests.generated.apps.langgraph_parts import (
    desks,
    map_reduce,
    parallel_nodes,
    retried_node,
    send_to_arms,
    supervised,
    swarming,
    tool_cycle,
    two_sides,
    writer_and_critic,
)
from tests.generated.apps.log import Owner, Removal, markers
from tests.generated.apps.script import FRESH, Call, Reply
from tests.generated.apps.tools import book, look_up


def _run_first_call(function, state):
    return {"messages": [tool(function).invoke(state["messages"][-1].tool_calls[0])]}


def _removals(draft, messages):
    draft.log.add(Removal(markers(as_text(messages))))
    return [RemoveMessage(message.id) for message in messages]


# Bugs


def last_arm_wins(draft, kit):
    send_to_arms(draft, kit, lambda answer: {"latest": answer})
    kit.then_speaker(draft.script(), lambda state: state["latest"])
    draft.plant("lost-update", "latest", allows=["unseen-result"])


def side_left_out(draft, kit):
    missed = two_sides(draft, kit)
    kit.then_speaker(draft.script(), lambda state: f"{state['upside']}\n{state['upside']}")
    draft.plant("unseen-result", missed, "downside")


def nodes_runaround(draft, kit):
    first = draft.name()
    second = draft.name()
    there = [Reply(calls=[Call(f"transfer_to_{second}")])] * draft.random.randint(3, 4)
    back = draft.script(Reply(calls=[Call(f"transfer_to_{first}")]), name=second)
    desks(draft, kit, draft.script(*there, "Phone us.", name=first), back)
    draft.plant("handoff-loop", first, second)


def swarm_runaround(draft, kit):
    names = swarming(draft, kit, rounds=draft.random.randint(3, 4), work=[])
    draft.plant("handoff-loop", *names)


def first_call_only(draft, kit):
    both = draft.calling(Call("look_up", {"query": FRESH}), Call("book", {"item": FRESH}))
    script = draft.script(both, draft.sentence())
    tool_cycle(draft, kit, script, [look_up, book], lambda state: _run_first_call(look_up, state))
    draft.plant("unanswered-call", "book")


def _booking_with_a_question(draft, kit, run_tools):
    script = draft.script(draft.calling(Call("book", {"item": FRESH})), draft.sentence())
    tool_cycle(draft, kit, script, [book], run_tools)
    draft.plan.pauses += 1


def work_before_interrupt(draft, kit):
    def book_and_ask(state):
        update = _run_first_call(book, state)
        interrupt("Send the ticket by email?")
        return update

    _booking_with_a_question(draft, kit, book_and_ask)
    draft.plant("rerun-after-resume", "book")


def history_trimmed(draft, kit):
    def trim(state):
        return {"messages": _removals(draft, state["messages"][:-1])}

    script = draft.script()
    kit.then_node(draft.name(), trim)
    kit.then_speaker(script)
    draft.plan.turns = draft.random.randint(2, 3)
    draft.plant("history-lost", script.name)


def recursion_limit(draft, kit):
    script = draft.script(draft.calling(Call("look_up", {"query": FRESH})))
    limit = draft.random.randint(5, 9)
    kit.then(kit.agent(script, tools=[look_up]).with_config(recursion_limit=limit))
    draft.plan.outcome = "error"
    draft.plant("run-failed", "GraphRecursionError", "Recursion limit")


def node_raises(draft, kit):
    name = draft.name()
    kit.then_node(name, lambda state: {"result": state["tariff"]})
    draft.plan.outcome = "error"
    draft.plant("run-failed", name, "tariff")


# Look-alikes


def arms_agree(draft, kit):
    send_to_arms(draft, kit, lambda answer: {"latest": "done", "notes": [answer]})
    kit.then_speaker(draft.script(), lambda state: "\n".join(state["notes"]))
    draft.resemble("lost-update")


def reducer_keeps_all(draft, kit):
    map_reduce(draft, kit)
    draft.resemble("lost-update")


def answers_through_state(draft, kit):
    parallel_nodes(draft, kit)
    draft.resemble("unseen-result")


def busy_supervisor(draft, kit):
    supervised(draft, kit, rounds=3)
    draft.resemble("handoff-loop")


def patient_critic(draft, kit):
    writer_and_critic(draft, kit)
    draft.resemble("handoff-loop")


def retry_succeeds(draft, kit):
    retried_node(draft, kit)
    draft.resemble(draft.random.choice(("ignored-failure", "run-failed")))


def interrupt_before_work(draft, kit):
    def ask_and_book(state):
        interrupt("Shall I book it?")
        return _run_first_call(book, state)

    _booking_with_a_question(draft, kit, ask_and_book)
    draft.resemble("rerun-after-resume")


def cut_reply_continued(draft, kit):
    script = draft.script(Reply("Raise a glass to Ana, who", is_cut=True), "is never late.")
    ask = kit.prompted(script)

    def write(state):
        start = ask(state["messages"])
        rest = ask([*state["messages"], start, HumanMessage("You were cut off. Continue.")])
        return {"messages": [start, rest]}

    kit.then_node(script.name, write)
    draft.resemble("cut-off-reply")


def summarizing_node(draft, kit):
    condenser = draft.script(owner=Owner.EITHER)
    condense = kit.prompted(condenser)

    def summarize(state):
        old = state["messages"][:-1]
        if not old:
            return None
        summary = condense([*old, HumanMessage(f"Extend this summary: {state.get('result')}")])
        return {"result": summary.text, "messages": _removals(draft, old)}

    def with_summary(state):
        return [SystemMessage(f"Summary so far: {state.get('result')}"), *state["messages"]]

    kit.then_node(condenser.name, summarize)
    kit.then_speaker(draft.script(), with_summary)
    draft.plan.turns = draft.random.randint(2, 3)
    draft.resemble("history-lost")


def summarizing_middleware(draft, kit):
    condenser = draft.script(owner=Owner.EITHER)
    condenser.summarizes = True
    middleware = SummarizationMiddleware(
        kit.chat(condenser),
        trigger=("messages", 5),
        keep=("messages", 2),
        summary_prompt=condenser.instruction + " Sum this up: {messages}",
    )
    lookups = [draft.calling(Call("look_up", {"query": FRESH})) for _ in draft.several()]
    script = draft.script(*lookups, draft.sentence())
    kit.then(kit.agent(script, tools=[look_up], middleware=[middleware]))
    draft.resemble("history-lost")


LANGGRAPH_BUGS = Parts(
    bugs=[
        last_arm_wins,
        side_left_out,
        swarm_runaround,
        nodes_runaround,
        first_call_only,
        work_before_interrupt,
        cut_helper,
        history_trimmed,
        recursion_limit,
        node_raises,
    ],
    lookalikes=[
        arms_agree,
        reducer_keeps_all,
        answers_through_state,
        busy_supervisor,
        patient_critic,
        retry_succeeds,
        interrupt_before_work,
        cut_reply_continued,
        summarizing_node,
        summarizing_middleware,
    ],
    endings=[recursion_limit, node_raises],
    whole=[history_trimmed, recursion_limit, summarizing_node, summarizing_middleware],
)
