"""What each model call saw, worked out from ADK's rules, for when there is no trace to tell."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.sources.adk.event import AdkEvent, Speaker
from agent_cockpit.core.sources.adk.log import Logged, SessionLog, is_in_tool
from agent_cockpit.core.sources.adk.subtrees import lineage


@dataclass(frozen=True, slots=True)
class _LastRequest:
    """A speaker's next request from the same branch and scope only adds to this one."""

    branch: Branch
    scope: str
    revision: int
    log_length: int = 0
    message_count: int = 0


class _Outputs:
    """These are the outputs of one workflow's nodes in one invocation."""

    def __init__(self) -> None:
        self.on: defaultdict[Branch, list[Logged]] = defaultdict(list)
        self.within: defaultdict[Branch, list[Logged]] = defaultdict(list)

    def add(self, output: Logged) -> None:
        self.on[output.speaker.branch].append(output)
        for branch in lineage(output.speaker.branch):
            self.within[branch].append(output)

    def upstream_of(self, branch: Branch, end: int) -> list[Logged]:
        """Those on this branch and above it, oldest first."""
        found = [each for above in lineage(branch) for each in _between(self.on[above], 0, end)]
        return sorted(found, key=_position)


class Sight:
    """This files each message by who may read it, so that a request costs only what it holds."""

    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self._by_place: defaultdict[tuple[Branch, str], list[Logged]] = defaultdict(list)
        """By branch and scope."""
        self._for_root: defaultdict[str, list[Logged]] = defaultdict(list)
        """By scope."""
        self._by_turn: defaultdict[tuple[str, Speaker, str], list[Logged]] = defaultdict(list)
        """By invocation, speaker and node path."""
        self._outputs: defaultdict[tuple[str, str], _Outputs] = defaultdict(_Outputs)
        """By invocation and workflow."""
        self._last_requests: dict[Speaker, _LastRequest] = {}
        self._model_agents: set[str] = set()

    def add(self, logged: Logged) -> None:
        branch = logged.speaker.branch
        self._by_place[branch, logged.scope].append(logged)
        self._by_turn[logged.invocation, logged.speaker, logged.node_path].append(logged)
        if not is_in_tool(branch):
            self._for_root[logged.scope].append(logged)
        if logged.is_node_output:
            self._outputs[logged.invocation, _workflow_of(logged.node_path)].add(logged)

    def request(
        self, event: AdkEvent, reply_id: str, origin: ev.Origin, ran_on: Branch, end: int
    ) -> ev.ModelCalled:
        """The request to which this event is the reply. It went out when the log was `end` long."""
        speaker = Speaker.of(origin)
        self._model_agents.add(speaker.author)
        called = ev.ModelCalled(
            **origin, message_id=reply_id, model=event.model, basis="rules", kept=0, added=()
        )
        if not event.scope and self._gets_no_history(event, speaker):
            self._last_requests.pop(speaker, None)
            called.basis = "input"
            called.added = _ids(self._input(event, speaker, end))
            return called
        last = self._last_request(speaker, ran_on, event.scope)
        called.kept = last.message_count
        called.added = _ids(self._history(ran_on, event.scope, last.log_length, end))
        self._last_requests[speaker] = _LastRequest(
            branch=ran_on,
            scope=event.scope,
            revision=last.revision,
            log_length=max(last.log_length, end),
            message_count=called.kept + len(called.added),
        )
        return called

    def node_input(self, event: AdkEvent, branch: Branch) -> str | None:
        """What the outermost workflow handed to the node of this event, if that is certain."""
        outputs = self._outputs[event.invocation, _workflow_of(event.node_path)]
        upstream = outputs.upstream_of(branch, len(self._log.all))
        below = outputs.within[branch]
        follows_arms = bool(below) and below[-1].speaker.branch != branch
        if follows_arms or not upstream:
            return None
        return upstream[-1].message.text

    def _last_request(self, speaker: Speaker, branch: Branch, scope: str) -> _LastRequest:
        """An empty one, unless the next begins as the last did."""
        revision = self._log.revision
        last = self._last_requests.get(speaker)
        if last and last.branch == branch and last.scope == scope and last.revision == revision:
            return last
        return _LastRequest(branch, scope, revision)

    def _history(self, reader: Branch, scope: str, start: int, end: int) -> list[Logged]:
        if reader == ROOT:
            readable = [self._for_root[scope]]
        else:
            readable = [self._by_place[branch, scope] for branch in lineage(reader)]
        found = [each for messages in readable for each in _between(messages, start, end)]
        return sorted(found, key=lambda each: (not each.message.is_summary, each.position))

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

    def _input(self, event: AdkEvent, speaker: Speaker, end: int) -> list[Logged]:
        """What it was handed, and then its own tool traffic."""
        if not event.invocation:
            return []
        own = self._by_turn[event.invocation, speaker, event.node_path]
        return self._handed_to(event, speaker.branch, end) + _between(own, 0, end)

    def _handed_to(self, event: AdkEvent, branch: Branch, end: int) -> list[Logged]:
        """A node gets its predecessor's output, with the replies that this holds."""
        workflow = _workflow_of(event.node_path)
        outputs = self._outputs[event.invocation, workflow]
        upstream = outputs.upstream_of(branch, end)
        if upstream:
            handed = upstream[-1]
            joined = _between(outputs.within[handed.speaker.branch], 0, handed.position)
            sources = sorted({*upstream, *joined}, key=_position)
            return [each for each in sources if _holds(handed, each)]
        is_nested = "/" in workflow or is_in_tool(branch)
        prompt = self._log.prompt_of(event.invocation)
        # The first node of the outermost workflow gets the user's message.
        return [prompt] if prompt and not is_nested else []


def _between(messages: list[Logged], start: int, end: int) -> list[Logged]:
    """Those that stand, from one position of the log up to another."""
    first = bisect_left(messages, start, key=_position)
    last = bisect_left(messages, end, key=_position)
    return [each for each in messages[first:last] if each.left_at is None]


def _position(logged: Logged) -> int:
    return logged.position


def _ids(messages: list[Logged]) -> tuple[str, ...]:
    return tuple(each.message.id for each in messages)


def _holds(whole: Logged, part: Logged) -> bool:
    return bool(part.message.text) and part.message.text in whole.message.text


def _workflow_of(node_path: str) -> str:
    return node_path.rpartition("/")[0]
