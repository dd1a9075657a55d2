"""Forks a LangGraph thread from a checkpoint, on a copy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.decoding.loose_json import (
    JsonObject,
    mapping,
    nested,
    new_id,
    string,
)
from agent_cockpit.core.sources.langgraph.copies import Copies, Copy, Start, messages_of
from agent_cockpit.core.sources.langgraph.directory import ServerDirectory
from agent_cockpit.core.sources.langgraph.history import Checkpoint, ThreadHistory
from agent_cockpit.core.sources.langgraph.messages import read_message
from agent_cockpit.core.sources.langgraph.task_payloads import START
from agent_cockpit.core.sources.live.forking import ForkPoint
from agent_cockpit.core.sources.live.paths import path

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server

_KEPT_BY_AN_EDIT = ("type", "id", "name", "tool_call_id")


@dataclass(frozen=True, slots=True)
class ForkedThread:
    copy: Copy
    kept: list[Checkpoint]
    """The origin's checkpoints that lead up to the fork, the oldest first."""
    run_id: str
    """Of the origin's run that held the message."""
    input: Json = None
    edited: JsonObject | None = None


class ThreadForker:
    """A ThreadForker only reads the origin. All that it writes goes to a new thread."""

    def __init__(
        self, server: "Server", directory: ServerDirectory, origin: str, graph: str
    ) -> None:
        is_javascript = directory.is_javascript
        self._history = ThreadHistory(server, path("threads", origin), is_javascript=is_javascript)
        self._copies = Copies(server, origin, graph, is_javascript=is_javascript)
        self._checkpoints: dict[str, Checkpoint] = {}

    async def fork(self, point: ForkPoint) -> ForkedThread:
        if point.is_in_child:
            raise point.refusal(
                "It is a child's, and LangGraph goes on only from the top graph's checkpoints. "
                "Edit or redo the result that the child handed back."
            )
        self._checkpoints = {each.id: each for each in await self._history.checkpoints()}
        first, message = self._first_holder(point)
        before = self._checkpoints.get(first.parent_id)
        if before is None:
            raise point.refusal(
                "The server has no checkpoint from before it. If this thread is a fork, fork its "
                "origin there."
            )
        if point.new_text is None:
            same = await self._copies.at(self._start(before))
            return ForkedThread(same, self._lineage(before), first.run_id)
        if nested(before.metadata, "source") == "input":
            return await self._send_again(before, first, message, point.new_text)
        edited = {key: message[key] for key in _KEPT_BY_AN_EDIT if message.get(key)}
        edited["content"] = point.new_text
        copy = await self._copies.edited(self._start(first, message), edited)
        if copy is None:
            raise point.refusal(
                "The graph does not replace a message by its id, as add_messages does. "
                "Redo it, or edit your own message."
            )
        return ForkedThread(copy, self._lineage(first), first.run_id, edited=edited)

    def _first_holder(self, point: ForkPoint) -> tuple[Checkpoint, JsonObject]:
        """By its id, or else by its likeness in the conversation as it now stands."""
        oldest_first = list(self._checkpoints.values())
        ids = {point.message.id, *point.other_ids}
        for checkpoint in oldest_first:
            for raw in messages_of(checkpoint.values):
                if raw.get("id") in ids:
                    return checkpoint, raw
        for checkpoint in self._lineage(oldest_first[-1]) if oldest_first else []:
            raws = [raw for raw in messages_of(checkpoint.values) if read_message(raw)]
            place = point.find_in([held for raw in raws if (held := read_message(raw))])
            if place is not None:
                return checkpoint, raws[place]
        raise point.refusal(
            "No checkpoint has it under the state's key 'messages', so the graph would not see "
            "a change. Choose a message that the state keeps."
        )

    async def _send_again(
        self, began: Checkpoint, first: Checkpoint, message: JsonObject, text: str
    ) -> ForkedThread:
        """The message came with a run's input, so that run is started anew."""
        edited = {"type": message.get("type", "human"), "content": text, "id": new_id()}
        earlier = {string(each.get("id")) for each in messages_of(began.values)}
        messages = []
        for each in messages_of(first.values):
            if each is message:
                messages.append(edited)
            elif string(each.get("id")) not in earlier:
                messages.append(each)
        given = began.input | {"messages": messages}
        last = self._checkpoints.get(began.parent_id)
        if last is None:
            return ForkedThread(await self._copies.empty(), [], first.run_id, given, edited)
        copy = await self._copies.at(self._start(last), gets_input=True)
        return ForkedThread(copy, self._lineage(last), first.run_id, given, edited)

    def _start(self, checkpoint: Checkpoint, message: JsonObject | None = None) -> Start:
        *earlier, _ = self._lineage(checkpoint)
        may_await_join = False
        for each in earlier:
            if nested(each.metadata, "source") == "input":
                may_await_join = False
            elif len({task.get("name") for task in each.tasks}) > 1:
                may_await_join = True
        writer = _writer_after(earlier, message or {})
        return Start(checkpoint, writer, may_await_join)

    def _lineage(self, last: Checkpoint) -> list[Checkpoint]:
        others = dict(self._checkpoints)
        lineage = []
        id = last.id
        while id in others:
            lineage.append(others.pop(id))
            id = lineage[-1].parent_id
        return lineage[::-1]


def as_the_fork_has_them(kept: list[Checkpoint], edits: list[JsonObject]) -> list[Checkpoint]:
    """With the edited messages, and without the tasks that ran only in the origin."""
    edits_by_id = {string(edit.get("id")): edit for edit in edits}
    ids = {checkpoint.id for checkpoint in kept}
    held_before: set[str] = set()
    for place, checkpoint in enumerate(kept):
        has_gone_elsewhere = checkpoint.successor and checkpoint.successor.id not in ids
        if has_gone_elsewhere or checkpoint is kept[-1]:
            checkpoint.tasks = []
        messages = messages_of(checkpoint.values)
        held = {string(each.get("id")) for each in messages} & edits_by_id.keys()
        if held:
            edited = [edits_by_id.get(string(each.get("id")), each) for each in messages]
            checkpoint.values = mapping(checkpoint.values) | {"messages": edited}
        if place and held - held_before:
            # The state tells what these wrote, with the edit.
            kept[place - 1].tasks = [task | {"result": None} for task in kept[place - 1].tasks]
        held_before = held
    return kept


def _writer_after(earlier: list[Checkpoint], message: JsonObject) -> str:
    """The node that led on from these. Of several, it is the one whose writes hold the message."""
    if not earlier:
        return ""
    before = earlier[-1]
    if nested(before.metadata, "source") == "input":
        return START
    writers = [task for task in before.tasks if nested(task, "result", "messages")]
    for task in writers:
        if message.get("id") in [each.get("id") for each in messages_of(task["result"])]:
            return string(task.get("name"))
    candidates = writers or before.tasks
    return string(candidates[0].get("name")) if candidates else ""
