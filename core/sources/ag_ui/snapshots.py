"""Reads a snapshot of the messages, which restates the whole conversation."""

from collections import defaultdict
from collections.abc import Collection

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.ag_ui.calls import Calls
from agent_cockpit.core.sources.ag_ui.messages import read_message
from agent_cockpit.core.sources.ag_ui.owners import Owners
from agent_cockpit.core.sources.ag_ui.shown import Shown
from agent_cockpit.core.sources.decoding.decoder import Events, on_branch
from agent_cockpit.core.sources.decoding.loose_json import JsonObject


class Snapshots:
    """This turns a snapshot into what it changes in view."""

    def __init__(self, owners: Owners, calls: Calls) -> None:
        self._owners = owners
        self._calls = calls
        self._shown: defaultdict[Branch, Shown] = defaultdict(Shown)

    def note(self, event: ev.Event) -> None:
        """It must be told of every event of the thread, its own too."""
        self._shown[event.branch].apply(event)

    def read(
        self, listed: list[JsonObject], under_way: Collection[str], origin: ev.Origin
    ) -> Events:
        """Servers leave out the messages of past children, so only the parent's are removed."""
        for branch, of_branch in self._by_owner(listed).items():
            shown = self._shown[branch]
            of_owner = on_branch(origin, branch)
            messages = []
            for message in shown.as_shown(of_branch):
                if message.id not in under_way and not self._is_resent_call(message, shown):
                    messages.append(message)
            self._calls.learn(messages, branch)
            events = list(shown.additions(messages, of_owner))
            if not branch:
                events[:0] = shown.removals(messages, under_way, of_owner)
            yield from events

    def _is_resent_call(self, message: Message, shown: Shown) -> bool:
        """A server may keep a call that it has sent again as a message, under the call's own id."""
        known = self._calls.get(message.id)
        if known is None or message.text or message.id in shown.messages:
            return False
        return message.tool_calls == (known.call,) and known.message_id in shown.messages

    def _by_owner(self, listed: list[JsonObject]) -> dict[Branch, list[Message]]:
        by_owner: dict[Branch, list[Message]] = {ROOT: []}
        owner_of_call: dict[str | None, Branch] = {}
        for raw in listed:
            message = read_message(raw)
            if message is None:
                continue
            branch = self._owners.tagged(raw)
            if not branch and message.tool_call_id in owner_of_call:
                branch = owner_of_call[message.tool_call_id]
            elif not branch and (answered := self._calls.get(message.tool_call_id)):
                branch = answered.branch
            branch = self._owners.of_message.setdefault(message.id, branch)
            owner_of_call |= {call.id: branch for call in message.tool_calls}
            by_owner.setdefault(branch, []).append(message)
        return by_owner
