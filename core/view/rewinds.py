"""When a thread goes on from an earlier point, what it leaves behind becomes a branch."""

from agent_cockpit.core.branch import ROOT, Segment
from agent_cockpit.core.events import Forked
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.messages import Messages
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, FanOut, Item, Transcript

_LEFT_BEHIND = "The thread forked here, and went on without this."


def set_aside(
    children: Children, messages: Messages, changes: Changes, owner: Stream, event: Forked
) -> None:
    """Move the first dropped message and all after it, with their children, to a new child."""
    transcript = owner.transcript
    start = _first_position_of(transcript, event.dropped)
    end = len(transcript.items)  # Making the child adds its mark after this, and that stays.
    above = owner.node.branch if isinstance(owner, Child) else ROOT
    segment = Segment("branch", "earlier fork", str(len(children.all)))
    (aside,) = children.create((*above, segment), event)
    for item in transcript.split_off(start, end, into=aside.transcript):
        for child in _children_begun_at(item):
            if children.can_move(child, aside):
                children.move(child, aside)
    _mark_as_rewound(messages, aside)
    owner.latest_fan_out = None
    aside.state = dict(owner.state)
    children.settle(aside, "complete", _LEFT_BEHIND, why="The thread went on from an earlier point")
    changes.states[owner] = None


def _mark_as_rewound(messages: Messages, aside: Child) -> None:
    """A child that went with them may also hold earlier turns, and those still stand."""
    first = min((entry.began.number for entry in aside.transcript.entries), default=None)
    if first is None:
        return
    for node in aside.node.walk():
        if node.child is None:
            continue
        for entry in node.child.transcript.entries:
            if entry.began.number >= first:
                messages.remove(node.child, entry, "rewound")


def _first_position_of(transcript: Transcript, ids: tuple[str, ...]) -> int:
    """The end, if none of these messages is shown."""
    entries = {transcript.by_id.get(id) for id in ids}
    for position, item in enumerate(transcript.items):
        if item in entries:
            return position
    return len(transcript.items)


def _children_begun_at(item: Item) -> list[Child]:
    if isinstance(item, FanOut):
        return [child for child in item.endings if child.fan_out is item]
    begun = []
    if isinstance(item, Entry):
        for call in item.calls:
            begun.extend(call.children)
    return begun
