"""Works out, from a thread's events, what its model calls were sent."""

from collections.abc import Collection, Iterable, Iterator

from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.history import COCKPIT, History
from agent_cockpit.core.engine.host import Sent
from agent_cockpit.core.messages import Message
from agent_cockpit.core.models.base import ModelRequest, ToolSpec


def requests_in(
    events: Iterable[ev.Event], steps: Collection[str]
) -> Iterator[tuple[str, ModelRequest]]:
    """Each attempt at one of these steps, with its request. Of a tool, only the name is known."""
    history = History()
    last_sent: dict[tuple[Branch, str | None], Sent] = {}
    given: dict[str, Message] = {}
    for event in events:
        if event.mark:
            history.apply(event)
        if not isinstance(event, ev.ModelCalled):
            continue
        sent = last_sent.get((event.branch, event.author), Sent()).followed_by(event)
        last_sent[event.branch, event.author] = sent
        given |= {message.id: message for message in event.messages}
        if event.step and event.author and event.step in steps:
            heard = history.recall(event.author, event.branch, {}).messages
            messages = tuple(_those_sent(sent.ids, heard, given))
            tools = tuple(ToolSpec(name, "", {}) for name in sent.tools)
            yield event.step, ModelRequest(event.author, sent.instruction, messages, tools)


def _those_sent(
    ids: Iterable[str], heard: Iterable[Message], given: dict[str, Message]
) -> Iterator[Message]:
    """A reply and its handback have the same id, so each message is used once, in order."""
    by_id: dict[str, list[Message]] = {}
    for message in heard:
        by_id.setdefault(message.id, []).append(message)
    for id in ids:
        if id in given:
            yield given[id]
        elif by_id.get(id):
            yield by_id[id].pop(0)
        elif id.endswith("-continue"):  # The first release did not store this one.
            yield Message(id, "user", COCKPIT, "Continue.")
        else:
            yield Message(id, "user", COCKPIT, "[This message is not on record.]")
