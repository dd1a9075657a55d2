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
    has_handed_over: bool = False


@dataclass(frozen=True, slots=True)
class _Goto:
    """A command has named the next node."""

    giver: str | None
    call_id: str | None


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
        self._gotos: dict[tuple[Branch, str], _Goto] = {}
        """By the branch of a graph, and the node of it that was named."""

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
        if not call.has_handed_over and (is_elsewhere or _SOUNDS_LIKE_HAND_OVER.search(name)):
            self._possible_hand_overs.append(call)

    def may_hand_over(self) -> bool:
        return bool(self._possible_hand_overs)

    def goes_to(
        self, branch: Branch, target: str, giver: str | None, call_id: str | None = None
    ) -> None:
        self._gotos[branch, target] = _Goto(giver, call_id)

    def node_started(self, branch: Branch, node: str) -> None:
        goto = self._gotos.pop((branch, node), None)
        call = self._call_that_names(node)
        if call:
            self._possible_hand_overs.remove(call)
            goto = _Goto(call.author, call.request.id)
        elif goto and goto.call_id:
            call = self.find(branch, goto.call_id)
        if goto is None or goto.giver == node:
            return
        if call:
            call.has_handed_over = True
        origin = self._outbox.origin(branch, author=goto.giver)
        self._outbox.add(
            ev.Directed(**origin, action="transfer", target=node, call_id=goto.call_id)
        )

    def _call_that_names(self, node: str) -> MadeCall | None:
        for call in self._possible_hand_overs:
            if call.author != node and _names(call, node):
                return call
        return None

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
    if node in call.request.args.values():
        return True
    return _as_words(call.request.name).endswith(f"_{_as_words(node)}")


def _as_words(name: str) -> str:
    return _NOT_A_WORD.sub("_", name.lower())
