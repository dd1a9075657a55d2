"""An agent that is a model with an instruction, tools and delegates."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.delegation import TASK, delegate, task_spec
from agent_cockpit.core.engine.host import Host, Node, Result, name_of, short_id
from agent_cockpit.core.engine.model_call import call_model
from agent_cockpit.core.engine.toolbox import make_tool
from agent_cockpit.core.engine.tools import Tool, ToolError
from agent_cockpit.core.errors import AgentError, InputError, describe, suggest
from agent_cockpit.core.messages import Finding, Json, Message, ToolCall
from agent_cockpit.core.models.base import Model
from agent_cockpit.core.models.spec import split_spec


@dataclass(frozen=True)
class Agent(Node):
    """A model that follows `instruction`, calling tools and delegates until it answers."""

    instruction: str
    _: KW_ONLY
    tools: Sequence[Callable[..., Any] | str] = ()
    """Functions, the names of built-in tools, or `module:function`."""
    delegates: Sequence[Node | str] = ()
    model: str | Model | None = None
    output: str | None = None
    """A state key for its final reply."""

    def members(self) -> tuple[str, Sequence[Node | str]]:
        return "delegates", self.delegates

    def check(self) -> Iterable[tuple[tuple[str | int, ...], str]]:
        if not isinstance(self.tools, tuple):
            yield ("tools",), f"The tools of {self.name!r} must be a list."
        names = {TASK} if self.delegates else set()
        for number, listed in enumerate(self.tools):
            try:
                name = make_tool(listed).spec.name
            except InputError as error:
                yield ("tools", number), str(error)
                continue
            if name in names:
                yield ("tools", number), f"{self.name!r} has two tools named {name!r}. Rename one."
            names.add(name)
        if isinstance(self.model, str):
            try:
                split_spec(self.model)
            except InputError as error:
                yield ("model",), str(error)

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        tools = [make_tool(listed) for listed in self.tools]
        return {tool.spec.name: tool for tool in tools}

    async def run(self, host: Host) -> Result:
        specs = tuple(tool.spec for tool in self._tools.values())
        if self.delegates:
            specs += (task_spec([host.agent(name_of(member)) for member in self.delegates]),)
        for _ in range(host.limits.steps):
            reply = await call_model(host, self.name, self.instruction, specs)
            if not reply.tool_calls:
                writes = {self.output: reply.text} if self.output else {}
                if writes:
                    host.emit(ev.StateUpdated(**host.origin(), values=writes))
                return Result((Finding(reply.id, self.name, reply.text),), writes)
            await host.gather([self._use(host, host.next_step(), c) for c in reply.tool_calls])
        raise AgentError(
            f"{self.name!r} made {host.limits.steps} model calls without answering. "
            "Raise 'steps' under 'limits' if it needs more."
        )

    async def _use(self, host: Host, step: str, call: ToolCall) -> None:
        if call.name == TASK and self.delegates and call.malformed is None:
            outcome = await delegate(host, step, call, [name_of(m) for m in self.delegates])
        else:
            asked = {"tool": call.name, "args": call.args}
            outcome = await host.step(step, asked, lambda: self._run_tool(call))
        result = Message(
            id=short_id(step),
            role="tool",
            author=call.name,
            text=f"Error: {outcome['error']}" if "error" in outcome else outcome["text"],
            tool_call_id=call.id,
            failed="error" in outcome,
        )
        host.emit(ev.MessageDone(**host.origin(step), message=result))

    async def _run_tool(self, call: ToolCall) -> Json:
        try:
            if call.malformed is not None:
                raise ToolError(f"The arguments are not a JSON object: {call.malformed[:500]}")
            if call.name not in self._tools:
                offered = [*self._tools, *([TASK] if self.delegates else [])]
                raise ToolError(f"There is no tool {call.name!r}. {suggest(call.name, offered)}")
            return {"text": await self._tools[call.name].call(call.args)}
        except (Exception, SystemExit) as error:
            return {"error": describe(error)}
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return {"error": "Something that the tool was waiting for was cancelled."}
