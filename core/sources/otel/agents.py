"""The agents of one trace, and their calls."""

from dataclasses import dataclass, field

from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.otel.content import Content
from agent_cockpit.core.sources.otel.conventions import Work

_HANDOFF_TOOLS = ("transfer_to_", "handoff_to_")


@dataclass(slots=True, eq=False)
class Call:
    """A call is a request for a tool, with all that the trace shows to have come of it."""

    request: ToolCall
    reply: "Reply"
    tool: Work | None = None
    result: Message | None = None
    """As a later request gave it to a model."""
    children: "list[Agent]" = field(default_factory=list)

    @property
    def handoff_target(self) -> str:
        """Empty unless it is one of the tools by which frameworks hand over the turn."""
        name = self.request.name
        if not name.startswith(_HANDOFF_TOOLS):
            return ""
        return str(self.request.args.get("agent_name") or name.split("_to_", 1)[1])


@dataclass(slots=True, eq=False)
class Reply:
    """A reply is one model call. One with no `work` only holds a tool that code ran."""

    id: str
    agent: "Agent"
    start: int
    end: int
    content: Content
    work: Work | None = None
    error: str | None = None
    calls: list[Call] = field(default_factory=list)

    @property
    def prompt(self) -> str:
        """What its request says last in the user's role, if no model has answered that yet."""
        for message in reversed(self.content.request):
            if message.role == "assistant":
                break
            if message.role == "user" and message.text:
                return message.text
        return ""


@dataclass(slots=True, eq=False)
class Agent:
    """An agent is one invocation that calls a model or a tool, or fails before it can."""

    id: str
    name: str
    start: int
    end: int
    work: Work | None = None
    """Its own span. That may be yet to come, and a program need not make one."""
    work_error: str | None = None
    is_open: bool = False
    """Its span has not come, so its calls were put together by what they hold."""
    is_provisional: bool = False
    """The spans that would say where it belongs have not come."""
    replies: list[Reply] = field(default_factory=list)
    owner: "Agent | None" = None
    call: Call | None = None
    children: "list[Agent]" = field(default_factory=list)
    """Those that belong to none of its calls."""
    is_arm: bool = False

    @property
    def error(self) -> str | None:
        if self.work:
            return self.work_error
        if self.replies and not self.is_open:
            return self.replies[-1].error
        return None

    @property
    def brief(self) -> str:
        return self.replies[0].prompt if self.replies else ""

    @property
    def is_node(self) -> bool:
        return self.work is not None and self.work.kind == "node"

    def open_calls(self, at: int) -> list[Call]:
        """Those of its latest reply before that time for which no tool's span has come."""
        for reply in reversed(self.replies):
            if reply.start <= at and reply.work:
                return [call for call in reply.calls if call.tool is None]
        return []
