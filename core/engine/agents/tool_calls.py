"""Carries out the tool calls of one reply."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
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
from agent_cockpit.core.engine.agents.markers import as_sent, our_markers_in, refusal_of, warning_of
from agent_cockpit.core.engine.agents.once import (
    DeclinedError,
    key_of_step,
    repeat_question,
    run_once,
    with_context,
)
from agent_cockpit.core.engine.host import Action, Effect, Host, Question
from agent_cockpit.core.engine.step_ids import StepId, short_id
from agent_cockpit.core.engine.tools.builtin import (
    ALWAYS_ASK,
    ASK_USER,
    EXIT_LOOP,
    READ_ONLY,
    preview_of,
)
from agent_cockpit.core.engine.tools.function import Tool, ToolError
from agent_cockpit.core.engine.tools.mcp import McpTool
from agent_cockpit.core.engine.tools.outcome import (
    Failed,
    Outcome,
    Returned,
    failure_of,
    outcome_from_json,
    outcome_to_json,
)
from agent_cockpit.core.errors import suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import DECLINED, DENIED, Message, ToolCall
from agent_cockpit.core.models.base import ToolSpec
from agent_cockpit.core.text.secrets import without_secrets

_TEXT = "text"
"""The key under which a tool's step records its result."""


class AnyTool(Protocol):
    """A function's tool, or an MCP server's."""

    @property
    def spec(self) -> ToolSpec: ...

    def check(self, args: dict[str, Json]) -> None:
        """Raise ToolError if the arguments are wrong."""

    async def call(self, args: dict[str, Json]) -> Json: ...


@dataclass(slots=True, kw_only=True)
class ToolCalls:
    """This offers one agent's tools to its model, and carries out the calls that it makes."""

    host: Host
    instruction: str
    tools: Mapping[str, AnyTool]
    delegates: Sequence[str]
    transfers: Sequence[str]
    retains: Sequence[str]
    confirm: Collection[str]
    repeatable: Collection[str]
    ends_turn: bool = False
    """Whether a call has transferred the turn, or left the loop."""
    _note: Message | None = None
    """That of a transfer. It is said after all the results of its reply."""

    def specs(self) -> tuple[ToolSpec, ...]:
        specs = [tool.spec for tool in self.tools.values()]
        if self.delegates:
            specs.append(task_spec(self.host, self.delegates))
        if self.transfers:
            specs.append(transfer_spec(self.host, self.transfers))
        if self.retains:
            specs.append(ask_spec(self.host, self.retains))
        return tuple(specs)

    async def carry_out(self, calls: Sequence[ToolCall]) -> None:
        """Make the calls at once, and add each one's result to the history."""
        work = []
        tasks: dict[StepId, ToolCall] = {}
        for call in calls:
            step = self.host.next_step()
            if self._is_task(call):
                tasks[step] = call
            else:
                work.append(self._answer(step, call))
        if tasks:
            work.append(self._answer_tasks(tasks))
        await self.host.gather(work)
        if self._note:
            self.host.emit(ev.MessageDone(**self.host.origin(), message=self._note))

    def _is_task(self, call: ToolCall) -> bool:
        return call.name == TASK and bool(self.delegates) and call.malformed is None

    async def _answer_tasks(self, tasks: Mapping[StepId, ToolCall]) -> None:
        outcomes = await delegate(self.host, tasks, self.delegates)
        for step, call in tasks.items():
            self._report(step, call, outcomes[step])

    async def _answer(self, step: StepId, call: ToolCall) -> None:
        try:
            outcome = await self._outcome(step, call)
        except (ToolError, DeclinedError) as error:
            outcome = failure_of(error)
        self._report(step, call, outcome)

    def _report(self, step: StepId, call: ToolCall, outcome: Outcome) -> None:
        host = self.host
        result = Message(
            short_id(step), "tool", call.name, tool_call_id=call.id, hidden=outcome.hidden
        )
        if isinstance(outcome, Failed):
            text = f"Error: {outcome.error}"
            result = replace(result, text=text, failed=True, traceback=outcome.traceback)
        else:
            result = replace(result, text=outcome.value, attachments=outcome.attachments)
        result = host.as_edited(result)
        host.emit(ev.MessageDone(**host.origin(step), message=result))
        if outcome.hidden:
            warning = warning_of(f"The result of {call.name}", outcome.hidden)
            host.emit(ev.Warned(**host.origin(step), warning=warning))

    async def _outcome(self, step: StepId, call: ToolCall) -> Outcome:
        if call.malformed is not None:
            return Failed(f"The arguments are not a JSON object: {call.malformed[:500]}")
        if call.name == TRANSFER and self.transfers:
            return self._transfer(step, call)
        if call.name == ASK and self.retains:
            return await ask_retained(self.host, step, call, self.retains)

        tool = self.tools.get(call.name)
        if tool is None:
            offered = [spec.name for spec in self.specs()]
            return Failed(f"There is no tool {call.name!r}. {suggest(call.name, offered)}")
        tool.check(call.args)
        if tool is EXIT_LOOP:
            return self._exit_loop(step, call)
        if tool is ASK_USER:
            return await self._ask_user(step, call)
        return await self._run(step, call, tool)

    def _transfer(self, step: StepId, call: ToolCall) -> Outcome:
        target: Json = call.args.get("agent_name")
        if target not in self.transfers:
            hint = suggest(str(target), self.transfers)
            return Failed(f"agent_name {target!r} is not one of your agents. {hint}")
        if self.ends_turn:
            return Failed("The turn has already been handed over.")
        self.ends_turn = True
        origin = self.host.origin(step)
        self.host.emit(ev.Directed(**origin, action="transfer", target=target, call_id=call.id))
        note = call.args.get("note")
        if note:
            text = f"[{self.host.name}] handed over to {target} with this note:\n{as_text(note)}"
            said = Message(short_id(f"{step} note"), "user", self.host.name, text)
            self._note = self.host.as_edited(said)
        return Returned(f"Transferred to {target}.")

    def _exit_loop(self, step: StepId, call: ToolCall) -> Outcome:
        self.ends_turn = True
        self.host.emit(ev.Directed(**self.host.origin(step), action="exit_loop", call_id=call.id))
        return Returned("The loop is over.")

    async def _ask_user(self, step: StepId, call: ToolCall) -> Outcome:
        question = Question("question", call.args["question"], call_id=call.id)
        answer = await self.host.ask(step, question)
        if not answer.approve:
            return Failed(f"{DECLINED} {answer.text}".strip())
        return Returned(answer.text)

    async def _run(self, step: StepId, call: ToolCall, tool: AnyTool) -> Outcome:
        host = self.host
        args = call.args
        markers = self._our_markers(tool, args)
        is_repeatable = tool in READ_ONLY or _is_among(tool, self.repeatable)
        function = getattr(tool, "function", None)
        reads_state = isinstance(tool, Tool) and tool.takes_context
        precedent = host.precedent(
            step, call.name, dict(sorted(args.items())), function, reads_state=reads_state
        )
        is_repeat = precedent == "repeat" and not is_repeatable
        is_spared = bool(markers) or precedent == "answered"
        if is_repeat or self._asks_first(step, tool, is_spared=is_spared):
            args = await self._approved_args(step, call, tool, is_repeat=is_repeat)
            markers = self._our_markers(tool, args)
        effect = Effect(
            kind="tool",
            name=tool.own_name if isinstance(tool, McpTool) else call.name,
            args=args,
            repeatable=is_repeatable,
            key=key_of_step(host, step),
            server=tool.server if isinstance(tool, McpTool) else None,
        )
        make: Action = partial(tool.call, args)
        if isinstance(tool, Tool):
            effect, make = with_context(host, tool, effect)

        async def make_call(job: StepId) -> Json:
            if markers:
                outcome: Outcome = self._refuse(step, call, markers)
            else:
                outcome = await host.carry_out(job, effect, make)
            if args != call.args:
                outcome = _noting_edit(outcome, args)
            return outcome_to_json(outcome, _TEXT)

        return outcome_from_json(await run_once(host, step, effect, make_call, call.id), _TEXT)

    def _our_markers(self, tool: AnyTool, args: dict[str, Json]) -> list[str]:
        # Every marker is in brackets, and most calls are spared a walk through the history.
        if tool in READ_ONLY or "[" not in as_text(args):
            return []
        return our_markers_in(args, self.instruction, as_sent(self.host.recall().messages))

    def _refuse(self, step: StepId, call: ToolCall, markers: Sequence[str]) -> Failed:
        warning = (
            f"A call of {call.name} was refused, because it would have used "
            f"{', '.join(markers)} in the place of a secret."
        )
        self.host.broadcast(ev.Warned(**self.host.origin(step), warning=warning))
        return Failed(refusal_of(markers))

    def _asks_first(self, step: StepId, tool: AnyTool, *, is_spared: bool) -> bool:
        """A call `is_spared` if it will not be made: it is refused, or a record answers it."""
        # A call keeps to what was recorded, even if the team's `confirm` has changed since.
        if self.host.is_recorded(step.approval(0)):
            return True
        if self.host.is_recorded(step) or is_spared:
            return False
        return tool in ALWAYS_ASK or _is_among(tool, self.confirm)

    async def _approved_args(
        self, step: StepId, call: ToolCall, tool: AnyTool, *, is_repeat: bool
    ) -> dict[str, Json]:
        """The arguments as the user approves or edits them. Raises DeclinedError."""
        text = repeat_question(call.name) if is_repeat else f"Run {call.name}?"
        # Allowing a tool does not cover doing again what a fork's origin has done.
        allowable = None if is_repeat else call.name
        preview = partial(preview_of, tool, call.args)
        number = 0
        while True:
            question = Question(
                "approval", text, call.args, call.id, tool=allowable, preview=preview
            )
            answer = await self.host.ask(step.approval(number), question)
            if not answer.approve:
                raise DeclinedError(f"{DENIED} {answer.text}".strip())
            if answer.args is None:
                return call.args
            try:
                tool.check(answer.args)
            except ToolError as error:
                text = f"Your edit cannot be used. {error} Run {call.name}?"
                allowable = None
                number += 1
            else:
                return answer.args


def _is_among(tool: AnyTool, names: Collection[str]) -> bool:
    """A server's own name for a tool counts too, so that a renamed tool still asks first."""
    return tool.spec.name in names or (isinstance(tool, McpTool) and tool.own_name in names)


def _noting_edit(outcome: Outcome, args: dict[str, Json]) -> Outcome:
    note = without_secrets(f"[The user changed the arguments to {as_text(args)}]\n")
    if isinstance(outcome, Failed):
        return replace(outcome, error=note + outcome.error)
    return replace(outcome, value=note + outcome.value)
