"""An agent that is a model with an instruction, tools and other agents to turn to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from functools import partial
from itertools import chain
from typing import Any

from pydantic import BaseModel, ValidationError

from agent_cockpit.core import events as ev
from agent_cockpit.core.engine.agents.delegation import ASK, TASK, TRANSFER
from agent_cockpit.core.engine.agents.model_call import call_model
from agent_cockpit.core.engine.agents.node import Member, Node, Problem, name_of
from agent_cockpit.core.engine.agents.state import fill, json_in
from agent_cockpit.core.engine.agents.tool_calls import ToolUse, Usable
from agent_cockpit.core.engine.host import Host, short_id
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.engine.tools.function import problems_in
from agent_cockpit.core.engine.tools.mcp import McpTool
from agent_cockpit.core.engine.tools.toolbox import make_tool
from agent_cockpit.core.errors import AgentError, InputError, suggest
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Handback, Message
from agent_cockpit.core.models.base import Model, ToolSpec
from agent_cockpit.core.models.spec import split_spec

_TRIES_AT_TYPE = 3


@dataclass(frozen=True)
class Agent(Node):
    """A model that follows `instruction`, calling tools and other agents until it answers."""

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
    model: str | Model | None = None
    output_type: type[BaseModel] | None = None

    def members(self) -> Iterable[Member]:
        return chain(
            *(self._listed(key, certain=False) for key in ("delegates", "transfers", "retains"))
        )

    def check(self) -> Iterator[Problem]:
        names: list[str] = []
        reserved = [TASK] * bool(self.delegates) + [TRANSFER] * bool(self.transfers)
        reserved += [ASK] * bool(self.retains)
        for number, listed in enumerate(self.tools):
            try:
                name = make_tool(listed).spec.name
            except InputError as error:
                yield ("tools", number), str(error)
                return
            if name in names + reserved:
                yield ("tools", number), f"{self.name!r} has two tools named {name!r}. Rename one."
            names.append(name)
        if not self.mcp:
            yield from self._unknown_tools(names)
        if isinstance(self.model, str):
            try:
                split_spec(self.model)
            except InputError as error:
                yield ("model",), str(error)
        kind = self.output_type
        if kind is not None and not (isinstance(kind, type) and issubclass(kind, BaseModel)):
            yield ("output_type",), f"{kind!r} is not a pydantic model. Subclass BaseModel."

    def _unknown_tools(self, names: list[str]) -> Iterator[Problem]:
        for key in ("confirm", "repeatable"):
            for number, name in enumerate(getattr(self, key)):
                if name not in names:
                    hint = suggest(str(name), names) or "List it under 'tools'."
                    yield (key, number), f"{key!r} names {name!r}, which is not a tool here. {hint}"

    async def run(self, host: Host) -> Result:
        use = ToolUse(
            host,
            await self._gather_tools(host),
            [name_of(member) for member in self.delegates],
            [name_of(member) for member in self.transfers],
            [name_of(member) for member in self.retains],
            self.confirm,
            self.repeatable,
        )
        instruction, specs = fill(self.instruction, host.state, host.team.state_keys), use.specs()
        schema = self.output_type.model_json_schema() if self.output_type else None
        if schema:
            instruction += (
                f"\n\nGive your final answer as JSON alone, to this schema: {as_text(schema)}"
            )
        tries = 0
        for _ in range(host.limits.steps):
            reply, user_spoke = await call_model(host, instruction, specs, schema)
            said = (Handback(reply.id, self.name, reply.text),)
            if reply.tool_calls:
                await use.carry_out(reply.tool_calls)
                if use.ends_turn:
                    return Result(said if reply.text else (), reply.text)
            elif not user_spoke:
                try:
                    return Result(said, self._typed(reply.text))
                except ValidationError as invalid:
                    tries += 1
                    self._ask_to_mend(host, reply, problems_in(invalid), tries)
        raise AgentError(
            f"{self.name!r} made {host.limits.steps} model calls without answering. "
            "Raise 'steps' under 'limits' if it needs more."
        )

    def _typed(self, text: str) -> Json:
        if self.output_type is None:
            return text
        return self.output_type.model_validate_json(json_in(text)).model_dump(mode="json")

    def _ask_to_mend(self, host: Host, reply: Message, problems: str, tries: int) -> None:
        if tries >= _TRIES_AT_TYPE:
            raise AgentError(
                f"{self.name!r} gave {tries} answers that do not fit its output_type ({problems}). "
                "Simplify the type, or use a stronger model."
            )
        text = f"That does not fit the schema: {problems}. Answer again with JSON alone."
        correction = Message(short_id(f"{reply.id} mend"), "user", "cockpit", text)
        host.emit(ev.MessageDone(**host.origin(), message=correction))

    async def _gather_tools(self, host: Host) -> dict[str, Usable]:
        tools: dict[str, Usable] = {t.spec.name: t for t in map(make_tool, self.tools)}
        for server in self.mcp:
            listing = partial(_list_tools, host, server)
            for spec in await host.step(host.next_step(), {"server": server}, listing, note=True):
                if spec["name"] in tools:
                    raise AgentError(
                        f"{server!r} has a second tool named {spec['name']!r}. Drop one."
                    )
                tools[spec["name"]] = McpTool(host.mcp(), server, ToolSpec(**spec))
        for _, problem in self._unknown_tools(list(tools)):
            raise AgentError(problem)
        return tools


async def _list_tools(host: Host, server: str) -> Json:
    return [asdict(spec) for spec in await host.mcp().list_tools(server)]
