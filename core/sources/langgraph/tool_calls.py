"""Follows each tool call to its result, which may come on another branch, and to any hand-over."""

import re
from dataclasses import dataclass

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.langgraph.outbox import Outbox

_SOUNDS_LIKE_HAND_OVER = re.compile(r"transfer|hand_?(off|over)|delegate|(^|_)to_")
_NOT_A_WORD = re.compile(r"[\W_]+")


@dataclass(slots=True, eq=False)
class MadeCall:
    """A MadeCall is a tool call, with who made it and what has become of it."""

    request: ToolCall
    branch: Branch
    author: str | None
    is_answered: bool = False
    goes_to: str = ""
    """The node that its tool's command named, where the stream shows that."""


class ToolCalls:
    """ToolCalls knows the calls of a thread. An id may be reused, so the latest is meant."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._of_reply: dict[str, dict[str, MadeCall]] = {}
        """By the ids of the reply and the call. A state may copy a reply to other branches."""
        self._on_branch: dict[tuple[Branch, str], MadeCall] = {}
        self._latest: dict[str, MadeCall] = {}
        self._last_batch: dict[Branch, list[MadeCall]] = {}
        self._possible_hand_overs: list[MadeCall] = []
        """One is certain once the node that it names starts, before any model speaks again."""
        self._gotos: dict[tuple[Branch, str], str] = {}
        """By the graph's branch and the node that a command has named, the node that gave it."""

    def replied(
        self, branch: Branch, reply_id: str, author: str | None, requests: tuple[ToolCall, ...]
    ) -> None:
        if reply_id not in self._of_reply:
            self._of_reply[reply_id] = {}
            self._possible_hand_overs.clear()
        made = self._of_reply[reply_id]
        for request in requests:
            if request.id not in made:
                made[request.id] = MadeCall(request, branch, author)
                self._latest[request.id] = made[request.id]
            self._on_branch[branch, request.id] = made[request.id]
        self._last_batch[branch] = list(made.values())

    def answered(self, branch: Branch, result: Message) -> None:
        call = self.find(branch, result.tool_call_id or "")
        if call is None or call.is_answered:
            return
        call.is_answered = True
        is_elsewhere = call.branch != branch
        if is_elsewhere:  # A tool that leaves its graph gives its result only to the outer one.
            self._outbox.add(ev.Recapped(**self._outbox.origin(call.branch), messages=(result,)))
        name = _as_words(call.request.name)
        if is_elsewhere or call.goes_to or _SOUNDS_LIKE_HAND_OVER.search(name):
            self._possible_hand_overs.append(call)

    def may_hand_over(self) -> bool:
        return bool(self._possible_hand_overs)

    def node_goes_to(self, branch: Branch, node: str, target: str) -> None:
        self._gotos[branch, target] = node

    def node_started(self, branch: Branch, node: str) -> None:
        giver = self._gotos.pop((branch, node), node)
        for call in self._possible_hand_overs:
            if call.author != node and _names(call, node):
                self._possible_hand_overs.remove(call)
                origin = self._outbox.origin(branch, author=call.author)
                self._outbox.add(
                    ev.Directed(**origin, action="transfer", target=node, call_id=call.request.id)
                )
                return
        if giver != node:
            origin = self._outbox.origin(branch, author=giver)
            self._outbox.add(ev.Directed(**origin, action="transfer", target=node))

    def find(self, branch: Branch, call_id: str) -> MadeCall | None:
        return self._on_branch.get((branch, call_id)) or self._latest.get(call_id)

    def is_open(self, branch: Branch, call_id: str) -> bool:
        call = self.find(branch, call_id)
        return call is not None and not call.is_answered

    def open_calls(self, branch: Branch) -> list[MadeCall]:
        """Those of the branch's last reply."""
        return [call for call in self._last_batch.get(branch, []) if not call.is_answered]

    def id_of_open(self, branch: Branch, name: Json, args: Json) -> str:
        """For a tool that a node has run by hand, with a call's arguments and not its id."""
        for call in self.open_calls(branch):
            if call.request.name == name and call.request.args == args:
                return call.request.id
        return ""

    def name_of(self, branch: Branch, call_id: str) -> str | None:
        """The sub-agent that a call asks for, or else its tool."""
        call = self.find(branch, call_id)
        if call is None:
            return None
        asked_for = call.request.args.get("subagent_type")
        if asked_for and isinstance(asked_for, str):
            return asked_for
        return call.request.name


def _names(call: MadeCall, node: str) -> bool:
    if call.goes_to:
        return call.goes_to == node
    if node in call.request.args.values():
        return True
    return _as_words(call.request.name).endswith(f"_{_as_words(node)}")


def _as_words(name: str) -> str:
    return _NOT_A_WORD.sub("_", name.lower())
