"""Carries out the tool calls of one reply."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Protocol

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.delegation import (
    ASK,
    TASK,
    TRANSFER,
    ask_retained,
    ask_spec,
    delegate,
    task_spec,
    transfer_spec,
)
from agent_cockpit.core.engine.agents.once import DeclinedError, key_of_step, run_once
from agent_cockpit.core.engine.host import Effect, Host, Question, short_id
from agent_cockpit.core.engine.tools.function import ToolError
from agent_cockpit.core.engine.tools.mcp import McpTool
from agent_cockpit.core.engine.tools.toolbox import ALWAYS_ASK, ASK_USER, EXIT_LOOP, READ_ONLY
from agent_cockpit.core.errors import suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.models.base import ToolSpec


class Usable(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    def check(self, args: dict[str, Json]) -> None:
        """Raise ToolError if the arguments are wrong."""

    async def call(self, args: dict[str, Json]) -> str: ...


@dataclass(slots=True)
class ToolUse:
    host: Host
    tools: Mapping[str, Usable]
    delegates: Sequence[str]
    transfers: Sequence[str]
    retains: Sequence[str]
    confirm: Collection[str]
    repeatable: Collection[str]
    ends_turn: bool = False
    """Whether a call has transferred the turn, or left the loop."""

    def specs(self) -> tuple[ToolSpec, ...]:
        specs, agents = [tool.spec for tool in self.tools.values()], self.host.team.agents
        if self.delegates:
            specs.append(task_spec([agents[name] for name in self.delegates]))
        if self.transfers:
            specs.append(transfer_spec([agents[name] for name in self.transfers]))
        if self.retains:
            specs.append(ask_spec([agents[name] for name in self.retains]))
        return tuple(specs)

    async def carry_out(self, calls: Sequence[ToolCall]) -> None:
        steps = [(self.host.next_step(), call) for call in calls]
        tasks = [(step, call) for step, call in steps if self._is_task(call)]
        work = [self._use(step, call) for step, call in steps if not self._is_task(call)]
        await self.host.gather([*work, self._delegate(tasks)] if tasks else work)

    def _is_task(self, call: ToolCall) -> bool:
        return call.name == TASK and bool(self.delegates) and call.malformed is None

    async def _delegate(self, tasks: list[tuple[str, ToolCall]]) -> None:
        outcomes = await delegate(self.host, tasks, self.delegates)
        for (step, call), outcome in zip(tasks, outcomes, strict=True):
            self._report(step, call, outcome)

    async def _use(self, step: str, call: ToolCall) -> None:
        try:
            outcome = await self._outcome(step, call)
        except (ToolError, DeclinedError) as error:
            outcome = {"error": str(error)}
        self._report(step, call, outcome)

    def _report(self, step: str, call: ToolCall, outcome: Json) -> None:
        failed = "error" in outcome
        text = f"Error: {outcome['error']}" if failed else outcome["text"]
        result = Message(
            short_id(step), "tool", call.name, text, tool_call_id=call.id, failed=failed
        )
        self.host.emit(ev.MessageDone(**self.host.origin(step), message=result))

    async def _outcome(self, step: str, call: ToolCall) -> Json:
        if call.malformed is not None:
            raise ToolError(f"The arguments are not a JSON object: {call.malformed[:500]}")
        if call.name == TRANSFER and self.transfers:
            return self._transfer(step, call.args.get("agent_name"))
        if call.name == ASK and self.retains:
            return await ask_retained(self.host, step, call, self.retains)
        if (tool := self.tools.get(call.name)) is None:
            offered = [spec.name for spec in self.specs()]
            raise ToolError(f"There is no tool {call.name!r}. {suggest(call.name, offered)}")
        tool.check(call.args)
        if tool is EXIT_LOOP:
            self.ends_turn = True
            self.host.emit(ev.Directed(**self.host.origin(step), action="exit_loop"))
            return {"text": "The loop is over."}
        if tool is ASK_USER:
            question = Question("question", call.args["question"], call_id=call.id)
            answer = await self.host.ask(step, question)
            if not answer.approve:
                raise DeclinedError(f"The user declined to answer. {answer.text}".strip())
            return {"text": answer.text}
        return await self._run(step, call, tool)

    async def _run(self, step: str, call: ToolCall, tool: Usable) -> Json:
        args = call.args
        # Once asked, a call keeps its question, even if the team has stopped asking for one.
        if (
            tool in ALWAYS_ASK
            or self.host.is_recorded(f"{step}!approval0")
            or (call.name in self.confirm and not self.host.is_recorded(step))
        ):
            args = await self._approved_args(step, call, tool)
        changed = (
            "" if args == call.args else f"[The user changed the arguments to {as_text(args)}]\n"
        )

        def to_result(outcome: Json) -> Json:
            if "error" in outcome:
                return {"error": changed + outcome["error"]}
            return {"text": changed + outcome["value"]}

        repeatable = tool in READ_ONLY or call.name in self.repeatable
        server = tool.server if isinstance(tool, McpTool) else None
        effect = Effect("tool", call.name, args, repeatable, key_of_step(self.host, step), server)
        return await run_once(self.host, step, effect, lambda: tool.call(args), to_result, call.id)

    async def _approved_args(self, step: str, call: ToolCall, tool: Usable) -> dict[str, Json]:
        text = f"Run {call.name}?"
        for number in count():
            question = Question("approval", text, call.args, call.id)
            answer = await self.host.ask(f"{step}!approval{number}", question)
            if not answer.approve:
                raise DeclinedError(f"The user denied this call. {answer.text}".strip())
            if answer.args is None:
                break
            try:
                tool.check(answer.args)
            except ToolError as error:
                text = f"Your edit cannot be used. {error} Run {call.name}?"
            else:
                return answer.args
        return call.args

    def _transfer(self, step: str, target: Json) -> Json:
        if target not in self.transfers:
            hint = suggest(str(target), self.transfers)
            raise ToolError(f"agent_name {target!r} is not one of your agents. {hint}")
        if self.ends_turn:
            raise ToolError("The turn has already been handed over.")
        self.ends_turn = True
        self.host.emit(ev.Directed(**self.host.origin(step), action="transfer", target=target))
        return {"text": f"Transferred to {target}."}
