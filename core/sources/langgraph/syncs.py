"""The `values` and `updates` modes: whole states, nodes' writes, and the forks that they show."""

from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.decoder import Events
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping
from agent_cockpit.core.sources.langgraph.messages import with_ids
from agent_cockpit.core.sources.langgraph.state import MessageCache, split_state, split_update


class StateSyncs:
    """This turns states and updates into events, and remembers the parent's last messages."""

    def __init__(self) -> None:
        self.has_synced = False
        """Whether this run has sent the parent's whole state."""
        self._last_messages: tuple[Message, ...] = ()
        self._cache = MessageCache()
        self._ids_made_up = 0

    def begin_run(self) -> None:
        self.has_synced = False
        self._cache = MessageCache()

    def whole_state(self, data: JsonObject, origin: ev.Origin) -> Events:
        state = split_state(data, self._cache.read)
        messages = with_ids(state.messages)
        if not origin["branch"]:
            if not self.has_synced:
                yield from self._fork_if_any(messages, origin)
            self._last_messages = messages
            self.has_synced = True
        yield ev.StateSynced(**origin, values=state.values, messages=messages)

    def node_update(
        self, node: str, update: Json, origin: ev.Origin, *, values_follow: bool
    ) -> ev.StateUpdated:
        written = split_update(update, self._cache.read)
        messages = []
        for message in written.messages:
            if message.id:
                messages.append(message)
            elif not values_follow:  # Otherwise `values` brings it, with the id that it gets there.
                self._ids_made_up += 1
                messages.append(replace(message, id=f"update-{self._ids_made_up}"))
        by_node = origin | ev.Origin(node=node, author=node)
        return ev.StateUpdated(**by_node, values=written.values, messages=tuple(messages))

    def remember(self, state: Json) -> None:
        """Note the state after a run that is not retold, by which a later fork is known."""
        self._last_messages = _messages_of(state)

    def fork_to(self, state: Json, time: float | None) -> ev.Forked:
        """For a fork that the checkpoints show, from one with this state."""
        kept = {message.id for message in _messages_of(state)}
        dropped = [message.id for message in self._last_messages if message.id not in kept]
        self._last_messages = ()
        return ev.Forked(time=time, dropped=tuple(dropped))

    def _fork_if_any(self, messages: tuple[Message, ...], origin: ev.Origin) -> Events:
        """A run that begins with the start of the last state, and none of its end, has forked."""
        before = self._last_messages
        if not before or not messages or before[0].id != messages[0].id:
            return
        kept = {message.id for message in messages}
        last_kept = max(index for index, message in enumerate(before) if message.id in kept)
        dropped = before[last_kept + 1 :]
        # A resumed run may begin without a result that it has yet to take in again.
        if any(message.role != "tool" for message in dropped):
            yield ev.Forked(**origin, dropped=tuple(message.id for message in dropped))


def _messages_of(state: Json) -> tuple[Message, ...]:
    return with_ids(split_state(mapping(state)).messages)
