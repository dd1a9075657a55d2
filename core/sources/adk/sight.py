"""What each model call saw, worked out from ADK's rules, as its server does not send requests."""

from typing import NamedTuple

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch, is_within
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.adk.fields import node_path, pick
from agent_cockpit.core.sources.decoding.loose_json import string


class _Stored(NamedTuple):
    message: Message
    branch: Branch
    author: str
    scope: str
    invocation: str
    node: str
    is_output: bool


class Sight:
    def __init__(self) -> None:
        self._log: list[_Stored] = []
        self._began: dict[tuple[Branch, str], int] = {}
        """How long the log was when each reply under way began."""
        self._last: dict[tuple[Branch, str], tuple[object, int, int]] = {}
        """Of each reader's last request: its viewpoint, the log's length, and its own."""
        self._models: set[str] = set()

    def store(self, message: Message, event: dict[str, Json], origin: ev.Origin) -> None:
        self._log.append(
            _Stored(
                message,
                origin["branch"],
                origin["author"] or "",
                string(pick(event, "isolationScope")),
                string(pick(event, "invocationId")),
                string(pick(event, "nodeInfo", "path")),
                bool(pick(event, "nodeInfo", "outputFor")),
            )
        )

    def begin_reply(self, speaker: tuple[Branch, str]) -> None:
        self._began[speaker] = len(self._log)

    def rewind(self, invocation: str) -> tuple[str, ...]:
        """Forget this invocation and all after it. Gives the ids that the parent loses."""
        log = self._log
        start = next((n for n, each in enumerate(log) if each.invocation == invocation), len(log))
        self._log, self._last, self._began = log[:start], {}, {}
        return tuple(each.message.id for each in log[start:] if not each.branch)

    def request(
        self, event: dict[str, Json], id: str, origin: ev.Origin, ran_on: Branch
    ) -> ev.ModelCalled:
        speaker = origin["branch"], origin["author"] or ""
        end, scope = self._began.pop(speaker, len(self._log)), string(pick(event, "isolationScope"))
        self._models.add(speaker[1])
        if not scope and self._is_single_turn(event, speaker):
            self._last.pop(speaker, None)
            given = self._input(event, speaker, end)
            return ev.ModelCalled(**origin, message_id=id, basis="input", kept=0, added=given)
        viewpoint, start, kept = self._last.get(speaker, (None, 0, 0))
        if viewpoint != (ran_on, scope):
            start = kept = 0
        added = tuple(
            each.message.id
            for each in self._log[start:end]
            if each.scope == scope and _is_visible(each.branch, ran_on)
        )
        self._last[speaker] = (ran_on, scope), max(start, end), kept + len(added)
        return ev.ModelCalled(**origin, message_id=id, basis="rules", kept=kept, added=added)

    def _is_single_turn(self, event: dict[str, Json], speaker: tuple[Branch, str]) -> bool:
        """A workflow's own node, or an agent called as a tool, gets no history."""
        (branch, author), path = speaker, node_path(event)
        is_tool = bool(branch) and (branch[-1].kind, branch[-1].name) == ("tool", author)
        # After a transfer too the path ends with the author, but below another model.
        is_node = len(path) > 1 and path[-1] == author and path[-2] not in self._models
        return is_tool or is_node or bool(pick(event, "nodeInfo", "messageAsOutput"))

    def _input(
        self, event: dict[str, Json], speaker: tuple[Branch, str], end: int
    ) -> tuple[str, ...]:
        """Its predecessor's output with the replies that this holds, and its own tool traffic."""
        node, invocation = string(pick(event, "nodeInfo", "path")), pick(event, "invocationId")
        workflow = node.rpartition("/")[0]
        turn = [each for each in self._log[:end] if each.invocation == invocation]
        own = [each for each in turn if (each.branch, each.author, each.node) == (*speaker, node)]
        outputs = [e for e in turn if e.is_output and e.node.rpartition("/")[0] == workflow]
        given = [each for each in outputs if is_within(speaker[0], each.branch)][-1:]
        if given:
            text = given[0].message.text
            given = [each for each in outputs if each.message.text and each.message.text in text]
        elif "/" not in workflow and not _is_in_tool(speaker[0]):
            given = [each for each in turn if each.author == "user"][:1]
        return tuple(each.message.id for each in (*given, *own))


def _is_visible(written_on: Branch, reader: Branch) -> bool:
    """A reader sees its own branch and its ancestors'. The root sees all but tools' insides."""
    return is_within(reader, written_on) if reader else not _is_in_tool(written_on)


def _is_in_tool(branch: Branch) -> bool:
    return any(segment.kind == "tool" for segment in branch)
