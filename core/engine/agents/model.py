"""An agent that is a model with an instruction, tools and other agents to turn to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.delegation import ASK, TASK, TRANSFER
from agent_cockpit.core.engine.agents.mcp_tools import mcp_tools
from agent_cockpit.core.engine.agents.model_call import Asking, ModelStep, call_model
from agent_cockpit.core.engine.agents.node import Member, Node, Problem, names_of
from agent_cockpit.core.engine.agents.state import Instruction, fill, keys_in, likely_typos
from agent_cockpit.core.engine.agents.tool_calls import AnyTool, ToolCalls
from agent_cockpit.core.engine.history import COCKPIT
from agent_cockpit.core.engine.host import Host
from agent_cockpit.core.engine.limits import LimitError
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.step_ids import short_id
from agent_cockpit.core.engine.tools.builtin import make_tool
from agent_cockpit.core.engine.tools.function import problems_in
from agent_cockpit.core.errors import AgentError, InputError, suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Handback, Message
from agent_cockpit.core.models.choices import Choice
from agent_cockpit.core.models.settings import settings_problems

_TRIES_AT_TYPE = 3


@dataclass(frozen=True)
class Agent(Node):
    """An Agent is a model that follows `instruction`, calling tools and agents until it answers."""

    instruction: str
    _: KW_ONLY
    tools: Sequence[Callable[..., Any] | str] = ()
    """Functions, the names of built-in tools, or `module:function`."""
    mcp: Sequence[str] = ()
    delegates: Sequence[Node | str] = ()
    transfers: Sequence[Node | str] = ()
    retains: Sequence[Node | str] = ()
    guard: Callable[..., Any] | None = None
    confirm: Sequence[str] = ()
    repeatable: Sequence[str] = ()
    model: Choice | None = None
    settings: Mapping[str, Any] | None = None
    output_type: type[BaseModel] | None = None

    def members(self) -> Iterator[Member]:
        yield from self._listed("delegates", certain=False)
        yield from self._listed("transfers", certain=False)
        yield from self._listed("retains", certain=False)

    def keys_read(self) -> list[str]:
        return keys_in(self.instruction)

    def check(self) -> Iterator[Problem]:
        yield from self._tool_problems()
        if self.settings is not None:
            for where, text in settings_problems(self.settings):
                yield Problem(("settings", *where), text)
        kind = self.output_type
        is_pydantic = isinstance(kind, type) and issubclass(kind, BaseModel)
        if kind is not None and not is_pydantic:
            text = f"{kind!r} is not a pydantic model. Subclass BaseModel."
            yield Problem(("output_type",), text)

    def _tool_problems(self) -> Iterator[Problem]:
        names: list[str] = []
        for number, listed in enumerate(self.tools):
            where = ("tools", number)
            try:
                name = make_tool(listed).spec.name
            except InputError as error:
                yield Problem(where, str(error))
                return
            if name in names or self._is_reserved(name):
                yield Problem(where, f"{self.name!r} has two tools named {name!r}. Rename one.")
            names.append(name)
        # A server's tools are known only once it runs.
        if not self.mcp:
            yield from self._unknown_tools(names)

    def _is_reserved(self, tool_name: str) -> bool:
        """Whether a tool of that name is how this agent turns to others."""
        agents_by_tool = {TASK: self.delegates, TRANSFER: self.transfers, ASK: self.retains}
        return bool(agents_by_tool.get(tool_name))

    def _unknown_tools(self, names: list[str]) -> Iterator[Problem]:
        for key in ("confirm", "repeatable"):
            for number, name in enumerate(getattr(self, key)):
                if name not in names:
                    hint = suggest(str(name), names) or "List it under 'tools'."
                    text = f"{key!r} names {name!r}, which is not a tool here. {hint}"
                    yield Problem((key, number), text)

    async def run(self, host: Host) -> Result:
        tools = await self._gather_tools(host)
        schema = self.output_type.model_json_schema() if self.output_type else None
        instruction = self._full_instruction(host, schema)
        calls = ToolCalls(
            host=host,
            instruction=instruction.sent,
            tools=tools,
            delegates=names_of(self.delegates),
            transfers=names_of(self.transfers),
            retains=names_of(self.retains),
            confirm=self.confirm,
            repeatable=self.repeatable,
        )
        specs = calls.specs()
        misfits = 0
        for number in range(1, host.limits.steps + 1):
            must_answer = number == host.limits.steps and bool(specs)
            asking = Asking(instruction, specs, schema, dict(self.settings or {}), must_answer)
            step = await call_model(host, asking)
            reply = step.reply
            said = (Handback(reply.id, self.name, reply.text),)
            if reply.tool_calls:
                await calls.carry_out(reply.tool_calls)
                if calls.ends_turn:
                    return Result(said if reply.text else (), reply.text)
            elif not step.user_spoke:
                try:
                    return Result(said, self._output_of(step))
                except ValidationError as invalid:
                    misfits += 1
                    self._ask_to_mend(host, reply, problems_in(invalid), misfits)
        raise LimitError(
            f"{self.name!r} made {host.limits.steps} model calls without answering. "
            "Raise 'steps' under 'limits' if it needs more, then resume."
        )

    def _full_instruction(self, host: Host, schema: Json) -> Instruction:
        for warning in likely_typos(self.instruction, host.state, host.state_keys):
            host.emit(ev.Warned(**host.origin(), warning=f"{self.name}: {warning}"))
        instruction = fill(self.instruction, host.state, host.state_keys)
        if not schema:
            return instruction
        ask_for_json = f"Give your final answer as JSON alone, to this schema: {as_text(schema)}"
        return instruction.followed_by(f"\n\n{ask_for_json}")

    def _output_of(self, step: ModelStep) -> Json:
        """Raises ValidationError if the answer does not fit `output_type`."""
        if self.output_type is None:
            return step.reply.text
        return self.output_type.model_validate_json(step.answer_json).model_dump(mode="json")

    def _ask_to_mend(self, host: Host, reply: Message, problems: str, misfits: int) -> None:
        if misfits >= _TRIES_AT_TYPE:
            raise AgentError(
                f"{self.name!r} gave {misfits} answers that do not fit its output_type "
                f"({problems}). Simplify the type, or use a stronger model."
            )
        text = f"That does not fit the schema: {problems}. Answer again with JSON alone."
        correction = Message(short_id(f"{reply.id} mend"), "user", COCKPIT, text)
        host.emit(ev.MessageDone(**host.origin(), message=correction))

    async def _gather_tools(self, host: Host) -> dict[str, AnyTool]:
        """Its own tools and those of its MCP servers, by name."""
        tools: dict[str, AnyTool] = {tool.spec.name: tool for tool in map(make_tool, self.tools)}
        known = list(tools)
        reserved = [name for name in (TASK, TRANSFER, ASK) if self._is_reserved(name)]
        for tool in await mcp_tools(host, self.mcp, [*tools, *reserved]):
            tools[tool.spec.name] = tool
            known += [tool.spec.name, tool.own_name]
        problem = next(self._unknown_tools(list(dict.fromkeys(known))), None)
        if problem is not None:
            raise AgentError(problem.text)
        return tools
