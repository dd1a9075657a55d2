"""Whole states and nodes' writes: who wrote each message, and which have left the conversation."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, Removal, Role
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping
from agent_cockpit.core.sources.langgraph.graphs import Graph
from agent_cockpit.core.sources.langgraph.messages import with_ids
from agent_cockpit.core.sources.langgraph.outbox import Outbox
from agent_cockpit.core.sources.langgraph.replies import Replies
from agent_cockpit.core.sources.langgraph.state import (
    GraphState,
    MessageCache,
    split_state,
    split_update,
)
from agent_cockpit.core.sources.langgraph.tool_calls import ToolCalls


@dataclass(slots=True)
class _Conversation:
    """What is known of the messages of one branch."""

    standing: dict[str, Role] = field(default_factory=dict)
    """The ids of those in its state, in order."""
    seen: set[str] = field(default_factory=set)
    unsettled: set[str] = field(default_factory=set)
    """Written in a superstep that has not ended. Until it does, a state may lack them."""
    synced_in_run: int = -1
    """The run in which a state of it last came."""
    last_writer: str = ""
    has_new_summary: bool = False
    """Whether a summary has been written since that state."""


class StateSyncs:
    """This turns states and updates into events, and compares each conversation with its last."""

    def __init__(self, outbox: Outbox, calls: ToolCalls, replies: Replies) -> None:
        self.has_synced = False
        """Whether this run has sent the parent's whole state."""
        self._outbox = outbox
        self._calls = calls
        self._replies = replies
        self._conversations: defaultdict[Branch, _Conversation] = defaultdict(_Conversation)
        self._writers: dict[str, str | None] = {}
        """By id, for each message of the thread, the node that wrote it. None if none did."""
        self._writers_by_text: dict[tuple[Role, str], str] = {}
        """For the messages that will have an id only in the next state."""
        self._cache = MessageCache()
        self._run = 0
        self._ids_made_up = 0

    def begin_run(self) -> None:
        self.has_synced = False
        self._run += 1
        self._cache = MessageCache()
        self._writers_by_text.clear()

    def split(self, update: Json) -> GraphState:
        return split_update(update, self._cache.read)

    # Whole states

    def whole_state(self, graph: Graph, data: JsonObject, caller: str, *, is_paused: bool) -> None:
        """`caller` names the code that wrote whatever a child starts with."""
        state = split_state(data, self._cache.read)
        conversation = self._conversations[graph.branch]
        is_first = conversation.synced_in_run != self._run
        writer = self._caller_of_child(graph, caller)
        if not is_first:  # A node may write bare text, which only the state shows as a message.
            writer = conversation.last_writer or writer
        messages = self._take_state(graph, with_ids(state.messages), writer)
        standing = {message.id: message.role for message in messages}
        if not is_first and not is_paused:
            conversation.unsettled.clear()
        missing = [id for id in conversation.standing if id not in standing]
        gone = [id for id in missing if id not in conversation.unsettled]
        origin = self._outbox.origin(graph.branch)
        if graph.has_entrypoint or not state.has_messages:
            gone = []
        elif is_first and gone:
            gone = self._gone_between_runs(graph, gone, standing)
        for id in conversation.unsettled.intersection(missing):
            standing[id] = conversation.standing[id]
        self._outbox.add(ev.StateSynced(**origin, values=state.values, messages=messages))
        self._remove(graph.branch, gone)
        conversation.standing = standing
        conversation.synced_in_run = self._run
        conversation.has_new_summary = False
        conversation.last_writer = ""
        if graph.outer is None:
            self.has_synced = True

    def recap(self, graph: Graph, data: Json, caller: str) -> None:
        """The messages that a node or a graph was given, or returned. It may not be all of them."""
        state = split_state(mapping(data), self._cache.read)
        named = [message for message in state.messages if message.id]
        if not named:
            return
        messages = self._take_state(graph, named, self._caller_of_child(graph, caller))
        conversation = self._conversations[graph.branch]
        conversation.standing |= {message.id: message.role for message in messages}
        conversation.synced_in_run = self._run
        self._outbox.add(ev.Recapped(**self._outbox.origin(graph.branch), messages=messages))

    def _caller_of_child(self, graph: Graph, caller: str) -> str:
        """Once the parent's state is known, a message that only a child has is not the user's."""
        return caller if graph.outer and self._is_known(ROOT) else ""

    def _take_state(
        self, graph: Graph, messages: Iterable[Message], likely_writer: str
    ) -> tuple[Message, ...]:
        taken = []
        for message in messages:
            if message.id not in self._writers:
                writer = self._writers_by_text.pop((message.role, message.text), None)
                if writer is None and message.role == "user":
                    writer = likely_writer or None
                self._writers[message.id] = writer
            taken.append(self._take(graph.branch, message))
        return tuple(taken)

    def _gone_between_runs(
        self, graph: Graph, gone: list[str], standing: dict[str, Role]
    ) -> list[str]:
        """Tell of a fork, if the run begins without the end of the last state. Return the rest."""
        before = self._conversations[graph.branch].standing
        if before.keys().isdisjoint(standing):
            return []  # A graph that keeps no checkpoints starts each run afresh.
        # A resumed run may begin without a result that it has yet to take in again.
        if all(before[id] == "tool" for id in gone):
            return []
        ids = list(before)
        last_kept = max(index for index, id in enumerate(ids) if id in standing)
        dropped = ids[last_kept + 1 :]
        if graph.outer or ids[0] not in standing or not dropped:
            return gone
        self._outbox.add(ev.Forked(**self._outbox.origin(ROOT), dropped=tuple(dropped)))
        return [id for id in ids[:last_kept] if id not in standing]

    def remember(self, state: Json) -> None:
        """Note the state after a run that is not retold, by which a later fork is known."""
        messages = _messages_of(state)
        self._conversations[ROOT].standing = {message.id: message.role for message in messages}
        for message in messages:
            self._writers.setdefault(message.id, None)

    def fork_to(self, state: Json, time: float | None) -> ev.Forked:
        """For a fork that the checkpoints show, from one with this state."""
        kept = {message.id for message in _messages_of(state)}
        conversation = self._conversations[ROOT]
        dropped = [id for id in conversation.standing if id not in kept]
        conversation.standing = {}
        conversation.unsettled.clear()
        return ev.Forked(time=time, dropped=tuple(dropped))

    # What nodes write

    def node_update(
        self, graph: Graph, node: str, written: GraphState, *, state_follows: bool
    ) -> None:
        conversation = self._conversations[graph.branch]
        conversation.last_writer = node
        if any("summary" in key.lower() for key in written.values):
            conversation.has_new_summary = True
        messages = []
        for message in written.messages:
            is_by_node = self._is_known(ROOT) or message is written.messages[-1]
            if not message.id and state_follows:  # That brings it, with the id that it gets there.
                self._writers_by_text[message.role, message.text] = node
                continue
            if not message.id:
                self._ids_made_up += 1
                message = replace(message, id=f"update-{self._ids_made_up}")
            if message.id not in conversation.standing and _is_answer(message):
                graph.answer = message.text
            self._writers.setdefault(message.id, node if is_by_node else None)
            messages.append(self._take(graph.branch, message))
        origin = self._outbox.origin(graph.branch, node, node)
        self._outbox.add(ev.StateUpdated(**origin, values=written.values, messages=tuple(messages)))
        added = {message.id: message.role for message in messages}
        gone = list(conversation.standing) if written.replaces_messages else written.removed_ids
        self._remove(graph.branch, [id for id in gone if id not in added])
        conversation.unsettled |= added.keys() - conversation.standing.keys()
        conversation.standing |= added

    def returned(self, branch: Branch, node: str | None, message: Message) -> Message:
        """Note a message that a node or a model has returned whole, and give it as it is shown."""
        self._writers.setdefault(message.id, node)
        return self._take(branch, message)

    def _is_known(self, branch: Branch) -> bool:
        return self._conversations[branch].synced_in_run == self._run

    def _take(self, branch: Branch, message: Message) -> Message:
        conversation = self._conversations[branch]
        writer = self._writers[message.id]
        if message.id not in conversation.seen:
            conversation.seen.add(message.id)
            conversation.has_new_summary |= message.is_summary
            if message.role == "assistant":
                self._calls.replied(
                    branch, message.id, message.author or writer, message.tool_calls
                )
            elif message.role == "tool":
                self._calls.answered(branch, message)
        if message.role == "user" and not message.author:
            author = writer or ("summarization" if message.is_summary else None)
            return replace(message, author=author) if author else message
        return self._replies.with_known_model(message)

    def _remove(self, branch: Branch, ids: list[str]) -> None:
        if not ids:
            return
        conversation = self._conversations[branch]
        for id in ids:
            conversation.standing.pop(id, None)
        why: Removal = "removed"
        if conversation.has_new_summary or "summar" in conversation.last_writer.lower():
            why = "summarized"
        origin = self._outbox.origin(branch)
        self._outbox.add(ev.MessagesRemoved(**origin, message_ids=tuple(ids), why=why))


def _is_answer(message: Message) -> bool:
    return message.role == "assistant" and bool(message.text) and not message.tool_calls


def _messages_of(state: Json) -> tuple[Message, ...]:
    return with_ids(split_state(mapping(state)).messages)
