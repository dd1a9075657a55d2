"""Builds an app's parts as one LangGraph graph."""

import operator
from typing import Annotated

from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import StructuredTool
from langgraph.errors import GraphBubbleUp
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from tests.generated.apps.agent_parts import AGENT_PARTS, REQUEST_PARTS
from tests.generated.apps.langchain_model import ScriptedChat
from tests.generated.apps.langgraph_bugs import LANGGRAPH_BUGS
from tests.generated.apps.langgraph_parts import LANGGRAPH_PARTS
from tests.generated.apps.log import Owner, Visit
from tests.generated.apps.script import FRESH, Call
from tests.generated.apps.tools import fetch_price, fetch_rate

_MODELS = ("gpt-5-mini", "gpt-5", "claude-sonnet-4-5")


class State(MessagesState):
    notes: Annotated[list[str], operator.add]
    latest: Annotated[str, lambda old, new: new]
    upside: str
    downside: str
    result: str
    rounds: int


class LangGraphKit:
    """A LangGraphKit builds one graph, each stage of which follows the one before."""

    helper_owner = Owner.CHILD
    parts = AGENT_PARTS + REQUEST_PARTS + LANGGRAPH_PARTS + LANGGRAPH_BUGS

    def __init__(self, draft):
        self.graph = StateGraph(State)
        self.last = START
        """The node that the next stage follows."""
        self._draft = draft
        self._subgraphs = []
        self._agent_scripts = []

    def chat(self, script):
        model = self._draft.random.choice(_MODELS)
        is_whole = self._draft.maybe(0.15)
        return ScriptedChat(script=script, model_name=model, disable_streaming=is_whole)

    def prompted(self, script, tools=()):
        """A function from a text, or from messages, to the reply under the script's instruction."""
        model = self.chat(script)
        if tools:
            model = model.bind_tools(tools)

        def ask(given):
            messages = [HumanMessage(given)] if isinstance(given, str) else given
            return model.invoke([SystemMessage(script.instruction), *messages])

        return ask

    def agent(self, script, tools=(), helpers=(), confirm=(), middleware=(), is_template=True):
        """LangChain fills no braces in a system prompt, so `is_template` needs nothing."""
        middleware = list(middleware)
        if confirm:
            middleware.append(HumanInTheLoopMiddleware({tool.__name__: True for tool in confirm}))
        if fetch_rate in tools or fetch_price in tools:
            middleware.append(ToolRetryMiddleware(max_retries=0, on_failure="continue"))
        if self._draft.maybe(0.2):
            middleware.append(ModelCallLimitMiddleware(run_limit=50))
        self._agent_scripts.append(script)
        return create_agent(
            self.chat(script),
            [*tools, *map(_as_tool, helpers)],
            system_prompt=script.instruction,
            middleware=middleware,
            name=script.name,
        )

    def delegation(self, helper):
        brief = f"MK-brief-{FRESH}_{helper.name} Look into it."
        return Call(f"ask_{helper.name}", {"request": brief})

    def logged(self, name, function):
        """The function as a node that logs its visits."""

        def node(state):
            visit = Visit(name)
            try:
                update = function(state)
            except GraphBubbleUp:
                raise
            except Exception:
                visit.failed = True
                self._draft.log.add(visit)
                raise
            written = update.update if isinstance(update, Command) else update
            visit.wrote = sorted(written or {})
            self._draft.log.add(visit)
            return update

        return node

    def add(self, name, function, **options):
        """Add a plain node, with no edge."""
        self.graph.add_node(name, self.logged(name, function), **options)

    def then_node(self, name, function, **options):
        self.add(name, function, **options)
        self.follow(name)

    def then_speaker(self, script, prompt=lambda state: state["messages"]):
        """Add a plain node that asks a model, and writes the reply to the conversation."""
        ask = self.prompted(script)
        self.then_node(script.name, lambda state: {"messages": [ask(prompt(state))]})

    def then(self, subgraph):
        self._subgraphs.append(subgraph)
        self.graph.add_node(subgraph.name, subgraph)
        self.follow(subgraph.name)

    def follow(self, name):
        self.graph.add_edge(self.last, name)
        self.last = name

    def finish(self):
        if len(self.graph.nodes) == 1 and self._subgraphs:
            return self._subgraphs[0]
        for script in self._agent_scripts:
            if script.owner == Owner.PARENT:
                script.owner = Owner.SHARED
        return self.graph.compile()


def _as_tool(helper):
    def ask(request: str) -> str:
        """Ask a colleague."""
        return helper.invoke({"messages": [HumanMessage(request)]})["messages"][-1].text

    return StructuredTool.from_function(ask, name=f"ask_{helper.name}")
