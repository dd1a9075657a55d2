"""What each model call saw, worked out from ADK's rules, as its server does not send requests."""

from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.adk.event import AdkEvent, Speaker


@dataclass(frozen=True, slots=True)
class _LoggedMessage:
    message: Message
    speaker: Speaker
    scope: str
    invocation: str
    node_path: str
    is_node_output: bool


@dataclass(frozen=True, slots=True)
class _LastRequest:
    """A speaker's next request from the same branch and scope only adds to this one."""

    branch: Branch
    scope: str
    log_length: int
    message_count: int


class SessionLog:
    """This holds a session's messages as ADK does, to tell which of them each request held."""

    def __init__(self) -> None:
        self._log: list[_LoggedMessage] = []
        self._reply_began_at: dict[Speaker, int] = {}
        """How long the log was when each reply under way began."""
        self._last_requests: dict[Speaker, _LastRequest] = {}
        self._model_agents: set[str] = set()

    def add(self, message: Message, event: AdkEvent, origin: ev.Origin) -> None:
        logged = _LoggedMessage(
            message=message,
            speaker=Speaker.of(origin),
            scope=event.scope,
            invocation=event.invocation,
            node_path=event.node_path,
            is_node_output=event.is_node_output,
        )
        self._log.append(logged)

    def begin_reply(self, speaker: Speaker) -> None:
        self._reply_began_at[speaker] = len(self._log)

    def rewind(self, invocation: str) -> tuple[str, ...]:
        """Forget this invocation and all after it. Gives the ids that the parent loses."""
        invocations = [each.invocation for each in self._log]
        start = invocations.index(invocation) if invocation in invocations else len(self._log)
        dropped = self._log[start:]
        del self._log[start:]
        self._last_requests.clear()
        self._reply_began_at.clear()
        return tuple(each.message.id for each in dropped if not each.speaker.branch)

    def request(
        self, event: AdkEvent, reply_id: str, origin: ev.Origin, ran_on: Branch
    ) -> ev.ModelCalled:
        """The request to which this event is the reply."""
        speaker = Speaker.of(origin)
        scope = event.scope
        end = self._reply_began_at.pop(speaker, len(self._log))
        self._model_agents.add(speaker.author)
        if not scope and self._gets_no_history(event, speaker):
            self._last_requests.pop(speaker, None)
            given = self._input(event, speaker, end)
            return ev.ModelCalled(**origin, message_id=reply_id, basis="input", kept=0, added=given)
        last = self._last_requests.get(speaker)
        if last is None or last.branch != ran_on or last.scope != scope:
            last = _LastRequest(ran_on, scope, log_length=0, message_count=0)
        added = tuple(
            each.message.id
            for each in self._log[last.log_length : end]
            if each.scope == scope and _is_visible(each.speaker.branch, ran_on)
        )
        kept = last.message_count
        self._last_requests[speaker] = _LastRequest(
            ran_on, scope, log_length=max(last.log_length, end), message_count=kept + len(added)
        )
        return ev.ModelCalled(**origin, message_id=reply_id, basis="rules", kept=kept, added=added)

    def _gets_no_history(self, event: AdkEvent, speaker: Speaker) -> bool:
        """An agent called as a tool gets only its input, and so does a workflow's own node."""
        if event.message_is_output:
            return True
        branch = speaker.branch
        if branch and branch[-1].kind == "tool" and branch[-1].name == speaker.author:
            return True
        nodes = event.node_names
        if len(nodes) < 2 or nodes[-1] != speaker.author:
            return False
        # After a transfer too the path ends with the author, but below another model.
        return nodes[-2] not in self._model_agents

    def _input(self, event: AdkEvent, speaker: Speaker, end: int) -> tuple[str, ...]:
        """What it was handed, and then its own tool traffic."""
        if not event.invocation:
            return ()
        node_path = event.node_path
        run = [each for each in self._log[:end] if each.invocation == event.invocation]
        handed = _handed_to(speaker.branch, _workflow_of(node_path), run)
        own = [each for each in run if each.speaker == speaker and each.node_path == node_path]
        return tuple(each.message.id for each in handed + own)


def _handed_to(branch: Branch, workflow: str, run: list[_LoggedMessage]) -> list[_LoggedMessage]:
    """A node gets its predecessor's output, with the replies that this holds."""
    of_workflow = [each for each in run if _workflow_of(each.node_path) == workflow]
    outputs = [each for each in of_workflow if each.is_node_output]
    upstream = [each for each in outputs if is_within(branch, each.speaker.branch)]
    if upstream:
        handed = upstream[-1].message.text
        return [each for each in outputs if each.message.text and each.message.text in handed]
    is_nested = "/" in workflow or _is_in_tool(branch)
    if is_nested:
        return []
    # The first node of the outermost workflow gets the user's message.
    from_user = [each for each in run if each.speaker.author == "user"]
    return from_user[:1]


def _workflow_of(node_path: str) -> str:
    return node_path.rpartition("/")[0]


def _is_visible(written_on: Branch, reader: Branch) -> bool:
    """A reader sees its own branch and its ancestors'. The root sees all but tools' insides."""
    if reader:
        return is_within(reader, written_on)
    return not _is_in_tool(written_on)


def _is_in_tool(branch: Branch) -> bool:
    return any(segment.kind == "tool" for segment in branch)
