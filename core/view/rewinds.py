"""When a thread goes on from an earlier point, what it leaves behind becomes a branch."""

from agent_cockpit.core.branch import ROOT, Segment
from agent_cockpit.core.events import Forked
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry, FanOut

_LEFT_BEHIND = "The thread forked here, and went on without this."


def set_aside(children: Children, changes: Changes, owner: Stream, event: Forked) -> None:
    """Move the first dropped message and all after it, with their children, to a new child."""
    transcript = owner.transcript
    gone = {transcript.by_id.get(id) for id in event.dropped}
    items = transcript.items
    start = next((n for n, item in enumerate(items) if item in gone), len(items))
    mark = len(items)
    above = owner.node.branch if isinstance(owner, Child) else ROOT
    (fork,) = children.create(
        (*above, Segment("branch", "earlier fork", str(len(children.all)))), event
    )
    marks = items[mark:]
    del items[mark:]
    for item in transcript.split_off(start, fork.transcript):
        if isinstance(item, FanOut):
            begun = [child for child in item.endings if child.fork is item]
        else:
            calls = item.calls if isinstance(item, Entry) else []
            begun = [child for call in calls for child in call.children]
        for child in begun:
            children.move(child, fork)
    items += marks
    owner.latest_fork, fork.state = None, dict(owner.state)
    children.settle(fork, "complete", _LEFT_BEHIND, why="The thread went on from an earlier point")
    changes.states[owner] = None
